"""`ask` and `wait` with a subject, a file and a receipt, and `asks`."""

import asyncio
import hashlib
import signal
import stat

import jwt

from sayso_approvals.model.asks import Choice
from tests.support.consoles import ask
from tests.support.enrolled import enrol, vote
from tests.support.gateways import cli, gateway_on
from tests.support.older_gateways import older_gateway


async def answered(machine, *words, choice="allow"):
    asking = asyncio.create_task(cli("ask", "Ship?", *map(str, words)))
    shown = await machine.pending()
    await machine.answer(shown, choice)
    return shown, await asking


def subject_of(receipt):
    return jwt.decode(receipt.strip(), options={"verify_signature": False})["sub"]


async def test_stdout_has_only_the_receipt_and_only_if_allowed(served):
    more = ("--field", "Pull request=a=b, $HOME", "--link", "https://example.org/7", "--metadata", "order=007")
    shown, done = await answered(served, "--subject", "v1", *more)
    assert shown["fields"]["Pull request"] == "a=b, $HOME"
    assert shown["link"] == "https://example.org/7"
    assert done.code == 0
    assert subject_of(done.out) == "v1"
    assert done.err.endswith("Allowed by owner.\n")
    assert (await cli("wait", shown["code"])).out == done.out
    in_full = (await cli("wait", shown["code"], "--json")).json
    assert in_full["receipt"] == done.out.strip()
    assert in_full["metadata"] == {"order": "007"}

    _, done = await answered(served, "--subject", "v2", choice="deny")
    assert done.code == 1
    assert done.out == ""
    _, done = await answered(served)
    assert done.out == "Allowed by owner.\n"


async def test_a_saved_receipt_is_private_unprinted_and_never_stale(served, tmp_path):
    plan = tmp_path / "plan.txt"
    plan.write_bytes(b"\xef\xbb\xbf+ one bucket\r\n")
    saved = tmp_path / "receipt.jwt"
    saved.touch()
    allowed, done = await answered(served, "--file", plan, "--receipt", saved)
    assert "+ one bucket" in allowed["detail"]
    assert subject_of(saved.read_text()) == f"sha256:{hashlib.sha256(plan.read_bytes()).hexdigest()}"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert "eyJ" not in done.out + done.err
    assert "warning" not in done.err

    denied, _ = await answered(served, "--file", plan, "--receipt", saved, choice="deny")
    assert not saved.exists()
    for words in (("wait", denied["code"]), ("wait", "NOSUCH"), ("ask", "Ship?", "--subject", "")):
        assert (await cli("wait", allowed["code"], "--receipt", str(saved))).code == 0
        assert saved.exists()
        assert (await cli(*words, "--receipt", str(saved))).code != 0
        assert not saved.exists(), words


async def test_a_file_that_people_cannot_read_is_warned_of(served, tmp_path):
    (tmp_path / "tfplan").write_bytes(b"PK\3\4\0\0")
    done = await cli("ask", "Ship?", "--file", str(tmp_path / "tfplan"), "--detach")
    assert "the file is not text" in done.err


async def test_a_key_does_not_find_the_ask_of_a_file_that_has_changed(served, tmp_path):
    plan = tmp_path / "plan.txt"
    plan.write_text("one")
    await answered(served, "--file", plan, "--key", "run-7")
    plan.write_text("two")
    done = await cli("ask", "Ship?", "--file", str(plan), "--key", "run-7")
    assert done.code != 0
    assert done.out == ""


async def test_bad_input_is_told_before_anyone_is_asked(served, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan").write_text("kept")
    (tmp_path / "huge").write_bytes(b"x" * (8 * 1024 * 1024 + 1))
    cases = {
        ("--subject", ""): "subject is empty",
        ("--subject", "", "--file", "plan"): "subject is empty",
        ("--file", ""): "path is empty",
        ("--file", "missing"): "missing cannot be read",
        ("--file", "huge"): "8 MiB",
        ("--receipt", "r"): "needs --subject or --file",
        ("--subject", "v1", "--receipt", ""): "--receipt is empty",
        ("--subject", "v1", "--receipt", "no/folder"): "cannot be saved as no/folder",
        ("--subject", "v1", "--receipt", "."): "plain file",
        ("--subject", "v1", "--receipt", "r", "--detach"): "sayso wait",
        ("--file", "plan", "--receipt", "./plan"): "would overwrite",
        ("--receipt", "plan"): "would overwrite",
        ("--subject", "v1", "--option", "eu"): "A question takes no subject",
        ("--field", "Region"): "equals sign",
        ("--metadata", "a=1", "--metadata", "a=2"): "twice",
        ("--link", "ftp://example.org"): "https://",
    }
    for words, cause in cases.items():
        done = await cli("ask", "Ship?", *words)
        assert done.code == 2, words
        assert cause in done.err, words
    assert await served.admin("GET", "asks") == []
    assert (tmp_path / "plan").read_text() == "kept"
    plain = await ask(served, "Go?")
    assert "no subject" in (await cli("wait", plain["code"], "--receipt", "r")).err


async def test_an_older_gateway_is_named_and_its_allow_is_no_success(served, monkeypatch, tmp_path):
    async with older_gateway(served) as older:
        monkeypatch.setenv("SAYSO_URL", older.url)
        for flag, value in (("--subject", "v1"), ("--file", __file__), ("--metadata", "a=1")):
            assert f"older Sayso, which takes no {flag[2:]}" in (await cli("ask", "Ship?", flag, value)).err
        assert "older Sayso" in (await cli("asks")).err
        _, done = await answered(served, "--field", "a=1")
        assert done.code == 0

        older.serves = {"GET"}
        _, done = await answered(served, "--subject", "v1", "--receipt", tmp_path / "r")
        assert done.code == 5
        assert "gave no receipt" in done.err
        assert not (tmp_path / "r").exists()


async def test_asks_lists_the_callers_own(served):
    assert (await cli("asks")).out == "This caller has no such Asks.\n"
    allowed, _ = await answered(served, "--subject", "v1", "--topic", "staging")
    pending = await ask(served, "Go\x1b[2J?")
    _, newer, older = (await cli("asks")).out.splitlines()
    assert newer.startswith(pending["code"])
    assert "\x1b" not in newer
    assert older.split()[3:] == ["allowed", "staging", "Ship?", "v1"]
    for words, wanted in ((("--state", "allowed"), allowed), (("--topic", "st*"), allowed), (("--limit=1",), pending)):
        assert [each["id"] for each in (await cli("asks", *words, "--json")).json] == [wanted["id"]]
    assert (await cli("asks", "--state", "open")).code == 2


async def test_progress_counts_filled_places_and_a_detached_ask_outlives_sigterm(machine, approvals):
    for name, group in (("ana", "sre"), ("al", "sre"), ("bo", "security")):
        await enrol(approvals, name, groups=[group])
    policy = '[[route]]\nmatch = ["topic:prod"]\nrequire = { sre = 1, security = 1 }\n'
    async with gateway_on(machine, approvals, policy):
        opened = await approvals.ledger.get((await ask(machine, "Ship?", topic="prod", detached=True))["id"])
        for name in ("ana", "al"):
            await vote(approvals, opened, name, Choice.ALLOW)
        waiting = await machine.start("wait", opened.id)
        await waiting.says(r"allowed it \(1 of 2\)\.\n  Still wanted: security\.")
        waiting.signal(signal.SIGTERM)
        await waiting.done()
        assert (await machine.pending())["id"] == opened.id


async def test_sigterm_cancels_the_ask_and_still_ends_the_process(served):
    asking = await served.start("ask", "Ship?", "--subject", "v1")
    await asking.says("Ctrl-C cancels it")
    asking.signal(signal.SIGTERM)
    assert (await asking.done()).code == -signal.SIGTERM
    [record] = await served.records("ask.closed")
    assert record["state"] == "cancelled"
