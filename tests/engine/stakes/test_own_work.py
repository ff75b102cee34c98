"""A session may undo its own work, and nobody else's."""

from sayso_engine.facts.losses import listing


def test_a_session_may_undo_what_it_made_and_edited(shop):
    shop.run("echo 1 > scratch.py && mkdir -p ~/trial && sed -i s/1/9/ src/a.ts && cp .env.sample ../shop-fix/.env")
    shop.write({"made-by-a-script.csv": "1", "../../trial/out.txt": "1"})
    lines = """
        rm scratch.py made-by-a-script.csv
        echo 2 > scratch.py
        rm -rf ~/trial
        git checkout src/a.ts
        git reset --hard && git clean -fd
        git worktree remove ../shop-fix
    """

    assert shop.misjudged("allow", lines, session="s") == {}
    assert shop.misjudged("ask", lines, session="another") == {}
    assert shop.misjudged("ask", lines) == {}


def test_edits_to_a_file_that_had_someone_elses_are_not_the_sessions(busy):
    busy.run("sed -i s/half/all/ src/a.ts && echo more >> notes/plan.md")

    assert busy.misjudged("ask", "git restore src/a.ts\nrm notes/plan.md", session="s") == {}


def test_a_persons_edit_during_the_session_is_not_the_sessions(shop):
    shop.run("sed -i s/1/9/ src/a.ts && git commit -qam Nine")
    shop.write({"src/a.ts": "a person's", "src/b.ts": "a person's"})

    assert shop.misjudged("ask", "git restore src/a.ts\ngit restore src/b.ts", session="s") == {}


def test_a_moved_file_stays_someone_elses(busy):
    busy.run("mkdir old && mv notes old/ && mv ~/Downloads/report.pdf . && mv dev.sqlite3 build/kept")
    busy.run("mv old older && gzip report.pdf")
    busy.run("echo mine > older/mine.txt && echo more >> older/notes/plan.md")
    (busy.folder / "data/raw/orders.csv").rename(busy.folder / "renamed-by-a-script.csv")
    lines = "rm -r older\nrm report.pdf.gz\nrm -rf build\nrm renamed-by-a-script.csv"

    assert busy.misjudged("ask", lines, session="s") == {}
    assert busy.judge("rm older/mine.txt", session="s").level == "allow"


def test_a_file_that_was_moved_to_a_temp_folder_is_no_scrap(busy):
    busy.run(f"mv notes {busy.root}/aside && echo 1 > {busy.root}/scrap")

    assert busy.judge(f"rm -r {busy.root}/aside", session="s").level == "ask"
    assert busy.judge(f"rm {busy.root}/scrap").level == "allow"


def test_its_own_files_and_committed_ones_may_be_moved_and_then_deleted(shop):
    shop.run("echo 1 > a.txt && mv a.txt b.txt && git mv src/a.ts src/c.ts && mv build build.old")

    assert shop.misjudged("allow", "rm -r b.txt src/c.ts build.old\ngit reset --hard", session="s") == {}


def test_past_ten_files_of_its_own_work_it_is_asked_all_the_same(shop):
    shop.run("mkdir feature; for n in 0 1 2 3 4 5 6 7 8 9; do echo $n > feature/$n.ts; done")
    assert shop.judge("rm -r feature", session="s").level == "allow"

    shop.run("echo 10 > feature/10.ts")

    assert shop.judge("rm -r feature", session="s").stakes[0].startswith("Loses this session's uncommitted work in 11")


def test_it_may_drop_a_stash_of_its_own_edits(shop):
    shop.run("sed -i s/1/9/ src/a.ts && echo 1 > new.ts")
    shop.run("git stash -u")

    assert shop.judge("git stash drop", session="s").level == "allow"


def test_stashing_someone_elses_edits_does_not_make_them_its_own(busy):
    busy.run("git stash")
    busy.run("sed -i s/1/9/ src/a.ts && git checkout src/a.ts")
    assert busy.judge("git stash drop", session="s").level == "ask"

    busy.run("git stash pop")

    assert busy.judge("git checkout src/a.ts", session="s").level == "ask"


def test_it_is_asked_once_about_replacing_someone_elses_file(busy):
    write = {"tool": "Write", "given": {"file_path": "src/a.ts", "content": "new"}, "session": "s"}
    assert busy.judge(**write).level == "ask"
    busy.write({"src/a.ts": "new, with a slip"})

    assert busy.judge(**write).level == "allow"


def test_what_a_bounded_listing_left_out_is_someone_elses(shop, monkeypatch):
    monkeypatch.setattr(listing, "MOST_LISTED", 12)
    shop.run("ls")
    shop.write({"new.txt": "1", "data/raw/new.csv": "1"})

    assert shop.judge("rm new.txt", session="s").level == "allow"
    assert shop.judge("rm data/raw/new.csv", session="s").level == "ask"


def test_marks_hold_no_names(shop):
    shop.run("echo 1 > private-plan.txt && sed -i s/1/9/ src/a.ts")

    assert shop.marks["s"]
    assert "private-plan" not in repr(shop.marks)


def test_a_file_that_it_has_set_back_is_no_longer_its_own(shop):
    shop.run("sed -i s/2/9/ src/b.ts")
    shop.run("git checkout src/b.ts")
    shop.write({"src/b.ts": "a person's"})

    assert shop.judge("git checkout src/b.ts", session="s").level == "ask"


def test_what_comes_out_of_someone_elses_stash_or_commit_is_not_its_own(busy):
    busy.git("stash", "-u")
    busy.commit("Theirs", {"f.txt": "1"}, busy.folder / "../shop-fix")
    busy.run("git merge fix && git stash pop")
    busy.run("git reset HEAD~1")

    assert busy.misjudged("ask", "rm -r notes\nrm f.txt", session="s") == {}


def test_it_may_delete_a_trial_repository_but_not_its_commits_in_a_clone(shop):
    shop.run(f"git clone -b main {shop.root}/origin.git ../mine && git init ../trial")
    shop.commit("Work", {"a": "1"}, shop.folder / "../mine")
    shop.commit("Trial", {"a": "1"}, shop.folder / "../trial")

    assert shop.judge("rm -rf ../mine", session="s").level == "ask"
    assert shop.judge("rm -rf ../trial", session="s").level == "allow"


def test_a_committed_file_that_it_renamed_and_edited_is_its_own(shop):
    shop.run("git mv src/b.ts src/c.ts")
    shop.run("sed -i s/2/9/ src/c.ts")

    assert shop.misjudged("allow", "echo new > src/c.ts\ngit reset --hard", session="s") == {}


def test_it_may_restore_its_backup_of_someone_elses_file_which_stays_theirs(busy):
    busy.run("cp notes/plan.md plan.bak && sed -i s/First/Second/ notes/plan.md")
    busy.run("mv plan.bak notes/plan.md")

    assert busy.judge("rm notes/plan.md", session="s").level == "ask"
