"""The archive through real processes."""

import asyncio
import csv
import io
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from channel_contracts.waiting import until
from sayso.audit.filters import Filter, parse_moment
from sayso.audit.formats import COLUMNS, line, row
from sayso.config.config import Config
from sayso_approvals.archive.folder import Folder
from sayso_approvals.archive.signatures import Checkpoint, PublicKey
from sayso_approvals.archive.verifier import verify
from sayso_approvals.redis.store import Store
from sayso_base.errors import BadInput
from sayso_base.times import DAY
from tests.support.archives import KEY, add, archive, on_disk, prove, story, write
from tests.support.checkout import FIXTURES, SUPPORT
from tests.support.machine import SAYSO, payload, table

pytestmark = pytest.mark.slow

FORMAT_1 = FIXTURES / "format-1" / "archive"


@pytest.fixture
def fleet(machine, approvals, redis_url):
    """Configures the machine for the test's own namespace."""

    def configure(listen="off", **audit):
        redis = table("redis", {"url": redis_url, "namespace": approvals.store.keys.namespace})
        machine.configure(redis, table("secrets", {"key": KEY}), table("audit", audit), listen=listen)

    return configure


def numbers(done):
    assert done.code == 0, done.err
    return [record["number"] for record in map(json.loads, done.out.splitlines()) if "number" in record]


async def test_killed_100_times_under_load_the_archive_has_every_event_exactly_once(machine, fleet, approvals):
    fleet(window=20)
    store = approvals.store
    sent = 0
    killer = await machine.spawn(sys.executable, str(SUPPORT / "doomed_archivers.py"), "100", "6")
    while killer.alive:
        await add(store, range(sent, sent + 5))
        sent += 5
        await asyncio.sleep(0.004)
    done = await killer.done()
    assert done.code == 0, done.out + done.err
    assert done.json["torn"] >= 20, done.out
    assert done.json["worked"] >= 20, done.out
    await archive(store, machine.home.audit, window=20)
    assert story(machine.home.audit) == list(range(sent))
    assert prove(machine.home.audit, store.keys.namespace).records == sent
    assert await store.call("XLEN", store.keys.audit()) == 20


async def test_with_the_disk_full_nothing_is_trimmed_and_at_the_limit_calls_are_denied(
    small_disk, machine, fleet, approvals
):
    disk, mounted = small_disk
    store = approvals.store
    if not mounted and not hasattr(resource, "prlimit"):
        pytest.skip("This system can neither mount a small disk nor limit another process's files.")
    fleet(dir=str(disk / "audit"), backlog=300, window=1)
    up = await machine.up()

    async def status(wanted):
        audit = (await machine.admin("GET", "status"))["audit"]
        return wanted(audit) and audit

    await until(lambda: status(lambda audit: audit["archived"] and not audit["backlog"]))
    if mounted:
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(300_000))
    else:
        resource.prlimit(up.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    await add(store, range(299))
    await until(lambda: status(lambda audit: "cannot be written" in audit["problem"]))
    assert (await (await machine.hook(payload("ls"))).done()).json == {}
    decision, reason = (await (await machine.hook(payload("ls"))).done()).decision
    assert decision == "deny"
    assert "limit of 300 records" in reason
    assert await store.call("XLEN", store.keys.audit()) == 301
    assert prove(disk / "audit", store.keys.namespace).ok
    done = await machine.cli("status")
    assert done.code == 1
    for words in ("denies every new call", "300 waiting", "No space left" if mounted else "File too large"):
        assert words in done.out

    if mounted:
        (disk / "filler").unlink()
    else:
        resource.prlimit(up.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    await until(lambda: status(lambda audit: not audit["backlog"] and not audit["problem"]))
    assert story(disk / "audit")[-300:] == [*range(299), "call"]
    assert prove(disk / "audit", store.keys.namespace).ok
    assert (await (await machine.hook(payload("ls"))).done()).json == {}


async def test_the_log_is_whole_beside_the_archive_and_says_where_it_is_not(machine, fleet, approvals):
    fleet(listen="127.0.0.1:0")
    store = approvals.store
    token = (await machine.cli("token", "create", "a", "--role", "auditor", "--json")).json["token"]
    gateway = await machine.serve("serve", "gateway")
    await add(store, range(700))
    await archive(store, machine.home.audit, window=5)
    await add(store, range(700, 1300))

    async def log(*flags, **env):
        return await machine.cli("log", "--json", *flags, SAYSO_TOKEN=token, **env)

    done = await log()
    assert numbers(done) == list(range(1300))
    assert done.err == ""
    assert numbers(await log("--last", "650")) == list(range(650, 1300))
    remote = {"SAYSO_HOME": str(machine.folder / "laptop"), "SAYSO_URL": (await gateway.says(r"http://\S+"))[0]}
    done = await log(**remote)
    assert numbers(done) == list(range(695, 1300))
    assert "Redis holds only the records since" in done.err
    done = await log("--last", "3", **remote)
    assert numbers(done) == [1297, 1298, 1299]
    assert done.err == ""
    audit = (await machine.cli("status", "--json", SAYSO_TOKEN=token)).json["audit"]
    assert audit["backlog"] == 600
    assert audit["limit"] == 100_000
    assert "No archiver runs" in audit["problem"]

    # A follower that the archiver trims past finds the rest in the files.
    following = await machine.start("log", "--json", "-f", "-n", "1", SAYSO_TOKEN=token)
    screen = machine.folder / f"process-{len(machine.started) - 1}.out"
    await until(lambda: "1299" in screen.read_text())
    following.signal(signal.SIGSTOP)
    await add(store, range(1300, 2500))
    await archive(store, machine.home.audit, window=5)
    following.signal(signal.SIGCONT)
    await add(store, [2500])
    await until(lambda: '"number": 2500' in screen.read_text())
    assert [json.loads(each)["number"] for each in screen.read_text().splitlines()] == list(range(1299, 2501))
    assert following.err == ""

    done = await machine.cli("serve", "archiver", SAYSO_AUDIT__DIR="second")
    assert done.code == 1
    assert "is not the archive of" in done.err
    gateway.signal(signal.SIGTERM)
    await gateway.done()
    done = await log()
    assert numbers(done) == list(range(2500))
    assert "Reading only the archive" in done.err


async def test_a_checkpoint_from_chat_finds_a_cut_off_tail(slack, machine):
    config = machine.home.config
    config.write_text(config.read_text() + table("audit", {"notify": "team", "notify_every": "1s"}))
    up = await machine.up()
    message = await slack.shows(await slack.enrol(machine, "ana"), "Audit checkpoint")
    await machine.http("POST", "/v1/calls", {"tool": "Bash", "input": {"command": "echo last words"}})
    up.signal(signal.SIGTERM)
    await up.done()
    assert on_disk(machine.home.audit)[-1]["detail"] == "echo last words"

    key = (await machine.cli("audit", "key")).out.strip()
    copy = machine.folder / "copy"
    shutil.copytree(machine.home.audit, copy, ignore=shutil.ignore_patterns("public.key", "archive.json"))
    config.write_text("no longer = = TOML")
    command = ("audit", "verify", str(copy), "--key", key, "--checkpoint", message.text)
    done = await machine.cli(*command)
    assert done.code == 0
    assert done.out.startswith("Verified")
    [file] = copy.glob("*.jsonl")
    file.write_bytes(file.read_bytes().splitlines(keepends=True)[0])
    done = await machine.cli(*command, "--json")
    assert done.code == 1
    assert done.json["fault"]["kind"] == "cut"
    assert done.json["fault"]["record"] == 2
    done = await machine.cli(*command[:-1], "sayso1.short")
    assert done.code == 2
    assert "not a whole checkpoint" in done.err


async def test_an_archive_of_format_1_verifies_reads_and_can_be_continued(machine, approvals, redis_url):
    """Every later release must pass this. Never make the fixture again."""
    folder = Path(shutil.copytree(FORMAT_1, machine.home.audit))
    key = PublicKey((FORMAT_1 / "public.key").read_text())
    anchor = Checkpoint.parse((FORMAT_1 / "checkpoint.txt").read_text())
    proof = verify(Folder(folder), key, [anchor])
    assert proof.ok is True
    assert proof.first == 2
    assert proof.last == anchor.seq

    done = await machine.cli("log", "--csv", "--verdict", "allow", "--person", "ANA")
    [closed] = csv.DictReader(io.StringIO(done.out.removeprefix("\ufeff")))
    assert done.out.startswith("\ufeffid,at,")
    assert closed["title"] == "Deploy café 1.2?"
    assert closed["approvers"] == "ana"
    assert closed["state"] == "allowed"
    assert "ana: allow on cli at 20" in closed["votes"]
    assert closed["votes"].endswith(": looks good")
    assert (await machine.cli("report", "--json")).json["stopped"] == 1

    async with Store(redis_url, "format-1", approvals.store.keyring) as store:
        await add(store, [1])
        await archive(store, folder, retain=None)
    assert story(folder)[-2:] == [1, "rewound"]
    assert verify(Folder(folder), key, [anchor]).last == anchor.seq + 2


@pytest.mark.parametrize("command", [["audit", "verify"], ["log", "--json"]])
async def test_a_long_read_shows_a_bar_at_a_terminal(machine, command):
    write(machine.home.audit, [[(20_000 * DAY + n, {"text": "x" * 9000}) for n in range(100)]])
    screen, terminal = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        SAYSO, *command, stdout=subprocess.PIPE, stderr=terminal, env=machine.env | {"TERM": "xterm"}
    )
    out, _ = await process.communicate()
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0
    assert "━".encode() in shown
    assert b"\x1b" not in out


def record(event, **fields):
    return {"id": "1000-0", "at": "1970-01-01T00:00:01.000Z", "format": 1, "event": event, **fields}


async def test_every_checkpoint_in_a_file_counts(machine):
    write(machine.home.audit, [[(20_000 * DAY + n, {"text": "x"})] for n in range(2)])
    [file] = machine.home.audit.glob("*.jsonl")
    kept = machine.folder / "kept.txt"
    lines = file.read_text().splitlines(keepends=True)
    kept.write_text("".join(f"{json.loads(each)['chain']['checkpoint']}\n" for each in lines))
    file.write_text(lines[0])
    done = await machine.cli("audit", "verify", "--checkpoint", str(kept), "--json")
    assert done.code == 1
    assert done.json["fault"]["kind"] == "cut"


def test_a_person_is_found_as_a_jobs_requester_and_as_one_of_a_quorum():
    job = record("ask.closed", requester="", barred=["ana"])
    passed = record("call", person="ana, bo")
    assert [Filter(people=[name]).matches(each) for name in ("ana", "cy") for each in (job, passed)] == [1, 1, 0, 0]
    assert dict(zip(COLUMNS, row(job), strict=True))["barred"] == "ana"


def test_filters_pick_what_an_auditor_expects():
    votes = [{"person": "Ana", "choice": "allow"}]
    records = {
        "allow": record("call", verdict="allow", agent="codex", session="s1", rules=[]),
        "granted": record("call", verdict="allow", person="ana", ask="a1", code="K7M2Q"),
        "deny": record("call", verdict="deny", rules=["git.force_push"], requester="bo"),
        "observed": record("call", verdict="ask", observed=True),
        "opened": record("ask.opened", ask="a1", code="K7M2Q", requester="bo"),
        "allowed": record("ask.closed", ask="a1", code="K7M2Q", allowed=True, votes=votes),
        "expired": record("ask.closed", ask="a2", code="23E46", allowed=False, votes=[]),
        "token": record("token.created", by="ana"),
    }

    def picked(**conditions):
        return " ".join(name for name, each in records.items() if Filter(**conditions).matches(each))

    assert picked(verdicts=["allow"]) == "allow granted allowed"
    assert picked(verdicts=["deny"]) == "deny expired"
    assert picked(verdicts=["ask"]) == "observed opened allowed expired"
    assert picked(people=["ana"]) == "granted allowed token"
    assert picked(people=["bo"], verdicts=["deny"]) == picked(rules=["git.*"]) == "deny"
    assert picked(agents=["Codex"]) == picked(sessions=["s1"]) == "allow"
    assert picked(asks=["k7m2q"]) == picked(asks=["a1"]) == "granted opened allowed"
    assert picked(since=1001) == ""
    assert picked(until=1000) == ""
    assert picked(since=1000, until=1001) == picked()


def test_times_are_read_as_people_write_them():
    assert parse_moment("--since", "2026-12-25T10:00Z") == parse_moment("--since", "2026-12-25 11:00+01:00")
    assert parse_moment("--until", "2026-07-25", end_of_day=True) == parse_moment("--since", "2026-07-26T00:00")
    assert parse_moment("--since", "2 days ago") == pytest.approx(time.time() * 1000 - 2 * DAY, abs=60_000)
    assert parse_moment("--since", "yesterday") < parse_moment("--since", "Today")
    assert parse_moment("--since", "999999d") == 0
    for text in ("25/12/2026", "2026", "2026-13-01"):
        with pytest.raises(BadInput, match=r"--since.*Write it like"):
            parse_moment("--since", text)


def test_cells_stay_text_in_a_spreadsheet():
    def cell(text):
        return row(record("call", detail=text))[COLUMNS.index("detail")]

    for text in ("=1+1", " =1", "+1", "-rf", "@SUM(A1)", "\t=1", "23E46", "007", "1/2", "DEC26", "3FEB4", "TRUE", "'a"):
        assert cell(text) == f"'{text}"
    for text in ("K7M2Q", "rm -r a\nls", "café 日本", "2026-12-25T10:00:00.000Z", "May I?"):
        assert cell(text) == text
    assert cell("\r=1\x1b") == "⟨U+000D⟩=1⟨U+001B⟩"
    assert len(cell("x" * 40_000)) == 32_000


def test_unknown_events_and_fields_are_shown():
    future = record("later.thing", person="ana\x1b[2J", steps=[1, {"a": 2}], groups=["sre", "ops"])
    assert line(future).endswith('person: ana⟨U+001B⟩[2J, steps: [1, {"a": 2}], groups: sre, ops')
    assert json.loads(row(future)[COLUMNS.index("other")]) == {"steps": [1, {"a": 2}], "groups": ["sre", "ops"]}
    assert "ask.closed" in line(record("ask.closed", state="allowed"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"retain": 400}, '"400d"'), ({"window": 0}, "at least 1"), ({"notify": "tem"}, "no channel 'tem'")],
)
def test_a_slip_in_the_config_is_named(machine, keys, words):
    machine.configure(table("audit", keys))
    with pytest.raises(BadInput, match=words):
        Config(machine.home, {})
