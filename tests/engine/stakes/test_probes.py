"""A probe runs nothing, changes nothing, never hangs, and never loosens a verdict by failing."""

import os
import subprocess

import pytest

from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.losses import probe, tally
from sayso_engine.facts.mounts import SlowMounts
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.policy.policy import Policy

DESTROYERS = "git reset --hard\ngit checkout -- src\ngit clean -fdx\nrm -rf src\necho > src/a.ts\nrm -rf ../shop"


def test_no_probe_runs_a_repositorys_hooks_filters_or_fsmonitor(busy):
    witness = busy.root / "ran"
    script = busy.root / "spy"
    script.write_text(f"#!/bin/sh\necho $0 >> {witness}\ncat\n")
    script.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction", "post-checkout", "fsmonitor-watchman"):
        (busy.folder / ".git/hooks").mkdir(exist_ok=True)
        (busy.folder / ".git/hooks" / hook).symlink_to(script)
    for key in ("core.fsmonitor", "filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "diff.external"):
        busy.git("config", key, str(script))
    busy.write({".git/info/attributes": "* filter=spy diff=spy\n"})
    index = (busy.folder / ".git/index").read_bytes()

    assert busy.misjudged("ask", DESTROYERS, session="s") == {}
    assert busy.judge("git stash", session="s").level == "allow"

    assert not witness.exists()
    assert (busy.folder / ".git/index").read_bytes() == index
    subprocess.run(["git", "status"], cwd=busy.folder, env=busy.environment, capture_output=True, input=b"", check=True)
    assert witness.exists(), "git itself does run them"


@pytest.mark.parametrize("name", ["index", "HEAD", "config", "refs/heads/main"])
def test_a_damaged_repository_loosens_nothing(busy, name):
    (busy.folder / ".git" / name).write_bytes(b"\xff[damaged\0" * 20)

    assert busy.misjudged("ask", DESTROYERS) == {}
    assert busy.judge("rm -rf node_modules").level == "allow"


@pytest.mark.parametrize("name", [".git/index", ".git/HEAD", ".git/config", ".gitignore"])
def test_a_fifo_in_a_repository_hangs_nothing(busy, monkeypatch, name):
    monkeypatch.setattr(probe, "DEADLINE", 0.2)
    (busy.folder / name).unlink()
    os.mkfifo(busy.folder / name)

    assert busy.misjudged("ask", "git reset --hard\nrm -rf src notes") == {}
    assert busy.judge("git checkout merged").level == "allow"


def test_a_fifo_is_not_opened_to_see_what_it_holds(shop):
    os.mkfifo(shop.folder / "src/pipe")

    assert shop.misjudged("allow", "rm -r src\necho 1 > src/pipe\ncp src/a.ts src/pipe", session="s") == {}


def test_a_probe_that_dies_is_an_ask(shop, monkeypatch):
    monkeypatch.setattr(probe, "_look", lambda *_: os._exit(1))

    assert shop.judge("rm -r src").stakes == ("What it would lose could not be checked: looking failed",)
    assert shop.judge("git reset --hard").level == "ask"


@pytest.mark.parametrize("line", ["tar xf ../src.tar", "git checkout main"])
def test_a_failed_look_at_an_archive_or_a_detached_head_is_an_ask(shop, monkeypatch, line):
    shop.git("archive", "--output", "../src.tar", "HEAD")
    shop.git("checkout", "--detach")
    assert shop.judge(line).level == "allow"

    monkeypatch.setattr(probe, "_look", lambda *_: os._exit(1))
    verdict = shop.judge(line)

    assert verdict.level == "ask"
    assert verdict.stakes == ("What it would lose could not be checked: looking failed",)


def test_a_delete_that_is_too_large_to_check_is_an_ask(shop, monkeypatch):
    monkeypatch.setattr(tally, "_MOST_ENTRIES", 2)

    assert shop.judge("rm -r src").stakes == ("What it would lose could not be checked: it is too large",)


def test_only_a_call_that_may_destroy_something_leaves_the_event_loop(shop, engine):
    def judge(line):
        return engine.judge(shop.call(line, session="s"), Policy(), {}, LocalFacts(), budget=Budget(light=True))

    for line in ("ls > new.txt", "rm -f gone", "git checkout merged", "sed -i s/1/2/ src/a.ts", "mv src/a.ts src/c.ts"):
        assert judge(line).level == "allow"
    with pytest.raises(Heavy):
        judge("rm src/a.ts")


@pytest.mark.parametrize(
    "line", ["rm -f /mnt/team\\ share/x", "ls > '/mnt/team share/x'", "git -C /mnt/box reset --hard"]
)
def test_a_path_on_a_network_mount_is_not_looked_at_on_the_event_loop(shop, engine, line):
    table = shop.root / "mounts"
    table.write_text("/dev/a / ext4 rw 0 0\nnas:/ /mnt/team\\040share nfs4 rw 0 0\nbox: /mnt/box fuse.sshfs rw 0 0\n")
    facts = LocalFacts(mounts=SlowMounts(table))

    assert engine.judge(shop.call("rm -f gone"), Policy(), {}, facts, budget=Budget(light=True)).level == "allow"
    with pytest.raises(Heavy):
        engine.judge(shop.call(line), Policy(), {}, facts, budget=Budget(light=True))
