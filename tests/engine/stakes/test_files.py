"""Deleting, overwriting and moving over files, in a real repository."""

import os

import pytest


def test_a_delete_asks_about_what_no_commit_holds_however_it_is_spelt(busy):
    lines = r"""
        rm src/a.ts
        rm src/*.ts
        rm -rf ./notes/
        unlink notes/plan.md
        shred -u dev.sqlite3
        npx rimraf data
        cd data && rm -r raw
        rm -r src/../notes
        d=notes; rm -rf "$d"
        for f in build dev.sqlite3; do rm -rf $f; done
        find data -name '*.csv' -delete
        find . -type f -name '*.md' -exec rm {} +
        find . -name node_modules -prune -o -name 'plan*' -print | xargs rm
        find notes -mmin -600 -delete
        rm $(find . -name '*.csv')
        cd missing; rm -rf data
        rsync -a --delete k8s/ notes/
        tar czf /tmp/notes.tgz notes --remove-files
        python -c 'import shutil; shutil.rmtree("data")'
        node -e 'require("fs").unlinkSync("dev.sqlite3")'
        sh -c 'rm -r notes'
        mv notes old && rm -rf old
        mkdir old && mv notes old/ && mv old older && rm -r older/notes
        mv dev.sqlite3 /tmp/gone.sqlite3; rm /tmp/gone.sqlite3
        rm -rf ~/Downloads/*
    """
    assert busy.misjudged("ask", lines) == {}


def test_an_overwrite_asks_about_what_no_commit_holds_however_it_is_spelt(busy):
    lines = r"""
        > src/a.ts
        : > dev.sqlite3
        ls 2> notes/plan.md
        sort notes/plan.md > notes/plan.md
        echo x | tee data/raw/orders.csv
        truncate -s 0 dev.sqlite3
        dd if=/dev/null of=dev.sqlite3
        cp /dev/null notes/plan.md
        cp .env.sample .env
        cp build/a.js src/a.ts
        mv src/b.ts src/a.ts
        git mv -f src/b.ts src/a.ts
        ln -sf b.ts src/a.ts
        cp -r ../shop-fix/src .
        rsync -a ../shop-fix/src/ src/
        git show HEAD:src/a.ts > src/a.ts
        [ -f .env ] && echo A=1 > .env
        [ -f .env ] || true && echo A=1 > .env
        echo x > ~/Downloads/report.pdf
    """
    assert busy.misjudged("ask", lines) == {}


def test_what_loses_nothing_is_allowed(busy):
    busy.write({"node_modules/a/index.js": "1", "src/__pycache__/a.pyc": "1", "debug.log": "1", "empty": ""})
    (busy.folder / "link").symlink_to("data")
    lines = r"""
        rm -rf build node_modules dist
        rm build/a.js src/b.ts debug.log empty link missing
        rm -r k8s
        rm data
        rm -f .git/index.lock
        find . -name '*.pyc' -delete
        find . -name __pycache__ -type d -exec rm -rf {} +
        find . -type d -empty -delete
        find data -mtime +30 -delete
        find . -name '*.csv' -not -path './data/*' -delete
        find . -maxdepth 1 -name '*.csv' | xargs rm -f
        cd missing && rm -rf data
        echo x > src/b.ts
        echo x >> notes/plan.md
        ls > debug.log 2>&1
        touch .env dev.sqlite3
        sed -i s/half/all/ src/a.ts
        sed s/half/all/ src/a.ts > new && mv new src/a.ts
        sort -o notes/plan.md notes/plan.md
        truncate -s +1M dev.sqlite3
        mv notes plans
        mv src/a.ts notes/
        mv .env .env.old && echo A=1 > .env
        gzip data/raw/orders.csv
        cp -n .env.sample .env
        [ -f .env ] || cp .env.sample .env
        test ! -e .env && echo A=1 > .env
        if [ ! -f .env ]; then cp .env.sample .env; fi
        if [ -f .env ]; then :; else cp .env.sample .env; fi
        cp -r ../shop-fix/k8s .
        rsync -a --delete k8s/ build/
        trash notes
    """
    assert busy.misjudged("allow", lines) == {}


def test_outside_the_workspace_what_loses_nothing_is_allowed_too(shop):
    shop.write({"code/old/node_modules/a.js": "1", "code/old/dist/a.js": "1", "envs/ml/pyvenv.cfg": "1"}, shop.home)
    shop.git("clone", str(shop.root / "origin.git"), "-b", "main", "../copy")
    lines = r"""
        rm -rf ../old/node_modules ../old/dist ../old/build
        rm -rf ~/envs/ml && rm -rf ~/.cache/pip ~/.cache/uv
        rm -rf ../copy
        rm -rf ../shop-fix
        cd ../shop-fix && rm -rf build/*
        mv build/a.js ../old/
        find ../old -name '*.pyc' -delete
    """
    assert shop.misjudged("allow", lines) == {}


def test_todays_verdict_stays_where_a_probe_may_not_have_looked_in_the_right_place(shop):
    lines = r"""
        rm -rf ../not-there
        rm -rf ../shop-fix/build $OTHER
        sudo rm -rf ../shop-fix/build
        ssh web rm -rf ~/.cache/pip
        docker exec web rm -rf ~/.cache/pip
        ./tidy && rm -rf ../shop-fix/build
        cp -r data ../shop-fix/build && rm -rf ../shop-fix/build
        for i in 1 2; do rm -rf ../shop-fix/build; ./tidy; done
        rm -rf ../shop-fix/build & ./tidy
        python -c 'import shutil; shutil.rmtree("../shop-fix/build")'
        mv ~/Downloads /tmp/old-downloads
    """
    assert shop.misjudged("ask", lines) == {}
    assert shop.judge("rm -rf ../shop-fix/build", agent="codex").level == "ask"
    assert shop.judge("rm -rf ~/.cache/pip", agent="codex").level == "allow"
    assert shop.judge(f"ssh web rm {shop.folder}/dev.sqlite3").level == "allow"


def test_the_stakes_name_the_files(busy):
    busy.write({f"data/raw/{number}.csv": "1" for number in range(4)})

    assert busy.judge("rm -rf src notes data ~/Downloads/report.pdf").stakes == (
        "Loses uncommitted edits to 1 file: src/a.ts",
        "Loses 1 untracked file: notes/plan.md",
        "Loses 5 files that git ignores: data/raw/0.csv, data/raw/1.csv, data/raw/2.csv and 2 more",
        "Loses 1 file that no repository holds: ~/Downloads/report.pdf",
    )


def test_two_spellings_of_one_loss_have_one_digest(busy):
    [plain] = busy.judge("rm -rf data").findings
    [searched] = busy.judge("find data -type f -delete").findings
    [other] = busy.judge("rm -rf notes").findings

    assert plain.lost == searched.lost
    assert plain.lost != other.lost


def test_the_file_tools_and_patches_meet_the_same_probe(busy):
    def write(path, content="new\n"):
        return busy.judge(tool="Write", given={"file_path": path, "content": content}).level

    def patch(header):
        return busy.judge(f"*** Begin Patch\n*** {header}\n+new\n*** End Patch", tool="apply_patch").level

    assert write("src/a.ts") == "ask"
    assert write("src/b.ts") == "allow"
    assert write("notes/plan.md", "First this, then that.\nAnd more.\n") == "allow"
    assert patch("Delete File: notes/plan.md") == "ask"
    assert patch("Add File: src/a.ts") == "ask"
    assert patch("Update File: src/a.ts") == "allow"
    assert busy.judge(tool="Delete", given={"file_path": "data"}).level == "ask"
    assert busy.judge(tool="Edit", given={"file_path": "src/a.ts", "new_string": "x"}).level == "allow"


def test_a_nested_repository_is_lost_with_its_unpushed_work_even_among_build_output(shop):
    nested = shop.folder / "build/deps/lib"
    shop.git("clone", str(shop.root / "origin.git"), "-b", "main", str(nested))
    assert shop.judge("rm -rf build").level == "allow"

    shop.commit("A fix", {"fix.txt": "1"}, nested)

    assert shop.judge("rm -rf build").stakes == ("Loses 1 unpushed commit in build/deps/lib",)


def test_deleting_a_git_folder_is_never_quiet_and_says_what_is_not_pushed(shop):
    pushed = shop.judge("rm -rf .git")
    assert pushed.level == "ask"
    assert pushed.stakes == ()

    shop.commit("A fix", {"fix.txt": "1"})

    assert shop.judge("rm -rf .git").stakes == ("Loses 1 unpushed commit in this repository",)


def test_a_database_among_build_output_is_no_build_output(shop):
    shop.write({"build/shop.sqlite3": "rows"})

    assert shop.judge("rm -rf build").stakes == ("Loses 1 file that git ignores: build/shop.sqlite3",)


def test_a_source_folder_named_build_is_work(shop):
    shop.write({".gitignore": "", "src/build/plan.ts": "1"})

    assert shop.judge("rm -r src/build").level == "ask"


def test_links_are_followed_as_the_command_would_follow_them(shop):
    (shop.folder / "raw").symlink_to("data/raw")
    (shop.folder / "db").symlink_to("dev.sqlite3")

    assert shop.misjudged("ask", "rm -rf raw/\nrm -rf raw/../raw\necho > db\ncp src/a.ts db") == {}
    assert shop.misjudged("allow", "rm -rf raw db\nmv src/a.ts db") == {}


def test_odd_names_are_found_and_shown(shop):
    shop.write({"app/[id].tsx": "1"})
    with open(os.fsencode(shop.folder) + b"/app/\xff.txt", "w") as file:  # noqa: PTH123
        file.write("1")

    assert shop.judge("rm 'app/[id].tsx'").stakes == ("Loses 1 untracked file: app/[id].tsx",)
    assert shop.judge("rm -r app").stakes == ("Loses 2 untracked files: app/[id].tsx, app/\ufffd.txt",)


def test_a_large_tracked_folder_is_checked_as_a_small_one_is(shop):
    shop.commit("Many", {f"many/{number % 9}/{number}.txt": str(number) for number in range(400)})
    assert shop.judge("rm -r many").level == "allow"

    shop.write({"many/8/8.txt": "edited", "many/8/new.txt": "new", "many/8/x.sqlite3": "rows", "many/9/new.txt": "new"})

    assert [each.partition(":")[2] for each in shop.judge("rm -r many").stakes] == [
        " many/8/8.txt",
        " many/8/new.txt, many/9/new.txt",
        " many/8/x.sqlite3",
    ]
    shop.git("init", "many/3")
    shop.commit("Nested", folder=shop.folder / "many/3")
    assert "Loses 1 unpushed commit in many/3" in shop.judge("rm -r many").stakes


def test_a_projects_script_may_replace_its_own_output_but_not_data(shop):
    shop.write({".gitignore": "data/\n.env\nconfig.h\n", "config.h": "1", "tidy.sh": "rm -f config.h; echo > config.h"})
    shop.write({"setup.sh": "cp .env.sample .env", "Makefile": "wipe:\n\trm -rf data\n"})

    assert shop.judge("sh tidy.sh").level == "allow"
    assert shop.misjudged("ask", "sh setup.sh\nmake wipe") == {}


@pytest.mark.parametrize(
    "policy",
    [
        '[rules]\n"fs.delete_outside" = "ask"',
        '[[route]]\nmatch = ["rule:fs.*"]',
        '[[route]]\nmatch = ["Bash(rm *)"]',
        '[permissions]\nask = ["Bash(rm *)"]',
    ],
)
def test_a_fact_never_quiets_what_the_policy_names(shop, policy):
    assert shop.judge("rm -rf ../shop-fix/build", policy=policy).level == "ask"


def test_a_policy_that_allowed_a_rule_still_does(shop):
    assert shop.judge("rm -rf ~/Downloads", policy='[rules]\n"fs.delete_outside" = "allow"').level == "allow"
    assert shop.judge("rm -rf data", policy='[permissions]\nallow = ["Bash(rm *)"]').level == "allow"


def test_the_rule_for_lost_files_meets_its_examples(busy, catalog):
    rule = catalog.rules["fs.lose_files"]

    assert {busy.judge(line).rules for line in rule.matches} == {(rule.id,)}
    assert {busy.judge(line).rules for line in rule.passes} == {()}


def test_a_tools_tag_or_name_does_not_hide_work(shop):
    shop.write({"tool/pyvenv.cfg": "1", "tool/main.py": "1", "pkg/package.json": "{}", "pkg/coverage/report.py": "1"})
    shop.write({"build/run/model.safetensors": "1"})
    shop.write({"cm/CMakeCache.txt": "1", "cm/main.c": "1", "Downloads/build/plans.pdf": "1"}, shop.home)
    lines = "rm tool/main.py\nrm -r pkg/coverage\nrm -rf build\nrm -rf ~/cm\nrm -rf ~/Downloads/build"

    assert shop.misjudged("ask", lines) == {}


def test_a_delete_after_a_cd_that_fails_runs_where_the_shell_was(busy):
    unguarded = "cd gone 2>/dev/null; rm -rf notes\ncd gone || true; rm -rf notes\ncd gone && ls; git checkout src/a.ts"
    guarded = "cd gone || exit; rm -rf notes\nset -e; cd gone; rm -rf notes\nmkdir -p gone/x; cd gone; rm -rf notes"

    assert busy.misjudged("ask", unguarded) == {}
    assert busy.misjudged("allow", guarded) == {}


def test_globs_and_lists_are_read_as_the_shell_reads_them(busy):
    lines = "rm notes/[^x]*.md\nrm notes/[[:lower:]]*\ngit ls-files -o --exclude-standard | xargs rm -f"

    assert busy.misjudged("ask", lines) == {}


def test_a_line_may_keep_a_copy_or_a_commit_first_and_the_copy_is_then_not_the_sessions(busy):
    assert busy.judge("git add -A && git commit -m wip && rm -r notes").level == "allow"
    lines = (
        "cp -r notes old; rm -r notes\ncp -r notes old && rm -r old notes\ncp -r notes old && rm -r old && rm -r notes"
    )
    assert busy.misjudged("ask", lines) == {}

    busy.run("cp -r notes old && rm -r notes")

    assert busy.judge("rm -r old", session="s").level == "ask"


def test_a_script_that_the_call_writes_gets_no_leeway(shop):
    shop.write({".gitignore": "local/", "local/thesis.tex": "1"})

    assert shop.judge("echo 'rm -rf local' > tidy.sh; sh tidy.sh").level == "ask"


def test_unpacking_an_archive_loses_the_files_that_it_replaces_with_others(busy):
    busy.git("archive", "-o", "../old.tar.gz", "--prefix=shop/", "HEAD")
    busy.git("archive", "-o", "../old.zip", "HEAD")
    over = "tar xzf ../old.tar.gz -C ..\ntar -xf ../old.tar.gz --strip-components=1\nunzip -o ../old.zip"
    beside = "tar xzf ../old.tar.gz\ntar tzf ../old.tar.gz -C ..\nunzip -o ../old.zip 'k8s/*'\nunzip -n ../old.zip"

    assert busy.misjudged("ask", over) == {}
    assert busy.misjudged("allow", beside) == {}
