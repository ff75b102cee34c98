"""git's own ways to lose work, in a real repository."""

import subprocess

import pytest


def test_on_a_clean_tree_there_is_nothing_to_lose(shop):
    shop.git("tag", "v1")
    lines = """
        git reset --hard
        git reset --har origin/main
        git -C ../shop-fix reset -q --hard HEAD
        cd src && git checkout -- .
        git checkout .
        git checkout -f merged
        git switch --discard-changes merged
        git checkout -B merged origin/main
        git clean -fd
        git clean -fdX build
        git clean -fdx -e .env -e data -e '*.sqlite3'
        git rm -rf .
        git stash clear
        git branch -D merged
        git branch -D never-there
        git tag -d v1
        git update-ref -d refs/heads/merged
        git worktree remove --force ../shop-fix
        git status && git reset --hard && git clean -fd && npm test
        git checkout main && git branch -D merged
        git reset --hard 2>&1 | tail -1; npm test
        bash -c 'git restore .'
        git checkout -- $(git diff --name-only)
    """
    assert shop.misjudged("allow", lines) == {}


def test_uncommitted_work_is_asked_about(busy):
    lines = """
        git checkout HEAD src/a.ts
        git checkout merged -- src
        git checkout -- 'src/*.ts'
        cd src && git restore a.ts
        git -C src restore :/
        git restore -s HEAD~0 -SW src
        git checkout -f
        git reset --hard
        git rm -f src/a.ts
        git clean -f notes
        git clean -fd
        cd notes && git clean -f
        git clean -fdX
        git diff | git apply -R
        git diff | patch -R -p1
        git ls-files -m | xargs git checkout --
    """
    assert busy.misjudged("ask", lines) == {}


def test_other_files_than_the_busy_ones_may_be_discarded(busy):
    lines = """
        git checkout -- src/b.ts k8s
        cd k8s && git checkout .
        git restore --staged .
        git checkout merged
        git checkout -b topic
        git reset HEAD src/a.ts
        git rm --cached -f src/a.ts
        git clean -f
        git clean -fd src
        git stash
    """
    assert busy.misjudged("allow", lines) == {}


def test_a_staged_edit_survives_a_checkout_from_the_index_but_not_a_reset(busy):
    busy.git("add", "-A")

    assert busy.judge("git checkout -- .").level == "allow"
    assert busy.judge("git reset --hard").stakes == ("Loses uncommitted edits to 2 files: notes/plan.md, src/a.ts",)


@pytest.mark.parametrize(
    "line",
    [
        "git checkout fix && git reset --hard merged",
        "git fetch && git reset --hard origin/main",
        "git stash pop; git reset --hard",
        "rm .gitignore; git clean -fd",
        "echo > .gitignore && git clean -fd",
        "git reset --hard & git stash pop",
        "git reset --hard | git stash pop",
        "for i in 1 2; do git reset --hard; git stash pop; done",
        "trap 'git reset --hard' EXIT; git stash pop",
        "test -d ../shop-fix && cd ../shop-fix; git reset --hard",
        "cd missing; cd ..; git reset --hard",
        'cd "$DIR" && git reset --hard',
        "git reset --hard $REV",
        "git reset --hard no-such-commit",
        "git reset --hard --recurse-submodules",
        "git -c core.excludesFile=x clean -fd",
        "GIT_DIR=../other/.git git reset --hard",
        "git --work-tree=/srv/app reset --hard",
        "git submodule foreach git reset --hard",
        "sudo git reset --hard",
        "ssh web git reset --hard",
        "cd ~ && git reset --hard",
    ],
)
def test_nothing_is_quieted_that_could_act_on_something_else_than_was_seen(shop, line):
    assert shop.judge(line).level == "ask"


def test_an_agent_that_hides_its_folder_is_quieted_only_when_the_line_names_one(shop):
    assert shop.judge("git reset --hard", agent="codex").level == "ask"
    assert shop.judge(f"cd {shop.folder} && git reset --hard", agent="codex").level == "allow"
    assert shop.judge(f"git -C {shop.folder} reset --hard", agent="codex").level == "allow"


def test_commits_that_no_other_ref_has_are_counted(shop):
    shop.git("switch", "-c", "topic")
    shop.commit("One", {"one": "1"})
    shop.commit("Two", {"two": "2"})

    assert shop.judge("git reset --hard HEAD~1").stakes == ("Loses 1 commit that only topic has",)
    assert shop.judge("git reset --keep main").stakes == ("Loses 2 commits that only topic has",)
    assert shop.judge("git reset --soft main").level == "allow"
    shop.git("switch", "main")
    lines = "git branch -D topic\ngit branch -f topic\ngit branch -M merged topic\ngit switch -C topic"
    assert shop.misjudged("ask", lines) == {}
    shop.git("push", "origin", "topic")
    assert shop.misjudged("allow", lines) == {}


def test_two_branches_do_not_vouch_for_each_other(shop):
    shop.git("switch", "-c", "topic")
    shop.commit("One", {"one": "1"})
    shop.git("branch", "backup")
    shop.git("switch", "main")

    assert shop.judge("git branch -D topic").level == "allow"
    assert shop.misjudged("ask", "git branch -D topic backup\ngit branch -D topic; git branch -D backup") == {}


def test_leaving_a_detached_head_loses_its_commits(shop):
    shop.git("switch", "--detach")
    assert shop.judge("git switch main").level == "allow"

    shop.commit("One", {"one": "1"})

    assert shop.judge("git checkout main").stakes == ("Loses 1 commit that only the detached HEAD has",)
    assert shop.misjudged("allow", "git switch -c keep\ngit checkout one") == {}


def test_a_reset_to_another_commit_overwrites_untracked_files_of_the_same_name(shop):
    shop.commit("Notes", {"notes/plan.md": "theirs"}, shop.folder / "../shop-fix")
    shop.write({"notes/plan.md": "mine"})

    assert shop.judge("git reset --hard fix").stakes == ("Loses 1 untracked file: notes/plan.md",)


def test_a_stash_is_lost_unless_it_has_been_applied(busy):
    busy.git("stash", "push", "-u", "-m", "half done")
    assert busy.judge("git stash drop").stakes == ("Loses 1 stash: On main: half done",)
    assert busy.judge("git stash clear").level == "ask"

    busy.git("stash", "apply")

    assert busy.judge("git stash drop stash@{0}").level == "allow"


def test_removing_a_worktree_loses_its_ignored_data_even_without_force(shop):
    worktree = shop.folder / "../shop-fix"
    shop.write({"src/a.ts": "edited"}, worktree)
    assert shop.judge("git worktree remove ../shop-fix").level == "allow"
    assert shop.misjudged("ask", "git worktree remove -f ../shop-fix\nrm -rf ../shop-fix") == {}

    shop.write({".env": "A=1"}, worktree)

    assert shop.judge("git worktree remove ../shop-fix").level == "ask"


def test_a_clean_spares_a_nested_repository_unless_it_is_forced_twice(shop):
    shop.git("init", "lib")
    shop.commit("Mine", {"a": "1"}, shop.folder / "lib")

    assert shop.judge("git clean -fd").level == "allow"
    assert shop.judge("git clean -ffd").stakes == ("Loses 1 unpushed commit in lib",)


def test_a_conflict_may_be_settled_either_way(shop):
    shop.commit("Theirs", {"src/a.ts": "theirs"}, shop.folder / "../shop-fix")
    shop.commit("Ours", {"src/a.ts": "ours"})
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("merge", "fix")

    assert shop.misjudged("allow", "git checkout --theirs src/a.ts\necho both > src/a.ts\ngit merge --abort") == {}


def test_a_force_push_says_what_it_takes_off_the_remote_and_is_never_quieted(shop):
    assert shop.judge("git push -f").rules == ("git.force_push",)
    shop.git("commit", "--amend", "-m", "Reworded")

    assert shop.judge("git push -f").stakes == ("Takes 1 commit off origin/main, as last fetched",)


def test_an_edit_that_git_is_told_to_overlook_is_not_overlooked(busy):
    busy.git("update-index", "--assume-unchanged", "src/a.ts")

    assert busy.misjudged("ask", "git reset --hard\nrm -r src") == {}


def test_what_the_line_stashes_first_is_not_lost(busy):
    assert busy.misjudged("allow", "git stash && rm -r src\ngit stash push -u -m aside && rm -r notes") == {}
    lines = "git stash && rm -r notes\ngit stash push k8s && rm -r src\ngit stash && git stash pop && rm -r src"
    assert busy.misjudged("ask", lines) == {}
    assert busy.judge("git stash && git reset --hard").stakes == ()


def test_a_discard_takes_what_stands_in_a_committed_files_place(busy):
    busy.git("rm", "--cached", "-f", "src/a.ts")
    (busy.folder / "src/b.ts").unlink()
    busy.write({"src/b.ts/index.ts": "work"})

    assert [each.partition(": ")[2] for each in busy.judge("git reset --hard").stakes] == [
        "src/a.ts",
        "src/b.ts/index.ts",
    ]


def test_a_conflict_that_someone_has_settled_is_their_work(shop):
    shop.commit("Theirs", {"src/a.ts": "theirs\n"}, shop.folder / "../shop-fix")
    shop.commit("Ours", {"src/a.ts": "ours\n"})
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("merge", "fix")
    assert shop.judge("git reset --hard").level == "allow"

    shop.run("sed -i '/^[<=>]/d' src/a.ts")

    assert shop.judge("git checkout --theirs .").level == "ask"
    assert shop.judge("git checkout --theirs .", session="s").level == "allow"


def test_contents_that_a_commit_holds_are_no_loss(shop):
    shop.commit("Second", {"src/a.ts": "second"})
    shop.git("checkout", "HEAD~1", "--", "src")
    (shop.folder / "src/b.ts").chmod(0o755)

    assert shop.judge("git checkout HEAD -- src").level == "allow"


def test_a_repositorys_history_takes_in_its_tags_and_worktrees(shop):
    worktree = shop.folder / "../shop-fix"
    shop.git("switch", "--detach", folder=worktree)
    shop.commit("Tagged", {"a": "1"}, worktree)
    shop.git("tag", "archive", folder=worktree)
    shop.git("switch", "--detach", "main", folder=worktree)
    shop.commit("Detached", {"b": "1"}, worktree)

    assert shop.judge("rm -rf .git").stakes == ("Loses 2 unpushed commits in this repository",)


def test_two_worktrees_share_their_branches(shop):
    shop.git("branch", "a", shop.git("commit-tree", "-m", "Lone", "HEAD^{tree}"))
    shop.git("branch", "b", "a")

    assert shop.judge("git branch -D a; git -C ../shop-fix branch -D b").level == "ask"


def test_a_submodules_work_is_guarded(shop):
    origin = str(shop.root / "origin.git")
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-b", "main", origin, "libs/lib")
    shop.commit("Add it")
    shop.git("push")
    lines = "git submodule update --init --force\ngit submodule deinit -f --all\ngit rm -rf libs/lib\nrm -r libs"
    assert shop.misjudged("allow", lines) == {}

    shop.write({"libs/lib/src/a.ts": "edited"})
    assert shop.misjudged("ask", lines) == {}

    shop.commit("Unpushed", folder=shop.folder / "libs/lib")
    assert shop.misjudged("ask", "rm -rf .git\nrm -rf .git/modules") == {}
