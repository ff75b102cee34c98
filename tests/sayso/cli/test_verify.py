"""`sayso verify` and `sayso jwks`, as a deploy script uses them."""

import hashlib
import io
import sys

import pytest

from tests.support.gateways import cli
from tests.support.receipts import allowed, as_file, enrol_all

PLAN = b"Plan: 1 to add.\n"


@pytest.fixture
async def receipt(served, approvals, monkeypatch):
    """A receipt for plan.txt, which is in the current folder beside jwks.json."""
    monkeypatch.chdir(served.folder)
    await enrol_all(approvals, "ana", "bo")
    (served.folder / "plan.txt").write_bytes(PLAN)
    (served.folder / "jwks.json").write_text((await cli("jwks")).out)
    return (await allowed(served, approvals, "ana", "bo", topic="prod", file=as_file(PLAN)))["receipt"]


async def test_a_receipt_comes_as_text_in_a_file_or_on_stdin(served, receipt, monkeypatch):
    (served.folder / "saved.jwt").write_text(f"{receipt}\r\n", encoding="utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{receipt}\n".encode())))
    for given in (receipt, "saved.jwt", "-"):
        done = await cli("verify", given, "--file", "plan.txt", "--topic", "prod")
        assert done.code == 0, done.err
        assert done.out.startswith("The receipt holds.")
        assert done.err == ""


async def test_only_spending_and_fetching_keys_need_sayso(served, receipt, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(served.folder / "nowhere"))
    verify = ("verify", receipt, "--file", "plan.txt")
    assert (await cli(*verify, "--jwks", "jwks.json")).code == 0
    assert (await cli(*verify, "--jwks", "jwks.json", "--once")).code == 5
    assert (await cli(*verify)).code == 5


async def test_it_warns_of_what_was_not_checked(served, approvals, receipt):
    assert "with no --topic" in (await cli("verify", receipt, "--file", "plan.txt")).err
    word = await allowed(served, approvals, "ana", topic="t", subject=f"sha256:{hashlib.sha256(PLAN).hexdigest()}")
    verify = ("verify", word["receipt"], "--file", "plan.txt", "--topic", "t")
    warned = await cli(*verify)
    assert warned.code == 0
    assert "only this file's hash" in warned.err
    assert (await cli(*verify, "--shown")).code == 1


async def test_what_does_not_hold_exits_1_with_the_cause(receipt):
    causes = {
        "is empty": ("", "--file", "plan.txt"),
        "neither a receipt nor a file": ("receipt.jwt", "--file", "plan.txt"),
        "Only ana, bo allowed it, and 3 must": (receipt, "--file", "plan.txt", "--min-approvers", "3"),
        "not for v2": (receipt, "--subject", "v2"),
    }
    for cause, words in causes.items():
        done = await cli("verify", *words, "--json")
        assert done.code == 1
        assert done.json["valid"] is False
        assert cause in done.json["reason"]


async def test_bad_usage_exits_2_and_spends_nothing(served, receipt):
    for text, name in (("{}", "empty.json"), ('{"keys": [1]}', "odd.json"), ('{"keys": []}', "none.json")):
        (served.folder / name).write_text(text)
    usages = [
        (),
        ("--subject", ""),
        ("--subject", "v1", "--file", "plan.txt"),
        ("--file", "missing.txt"),
        ("--file", "plan.txt", "--topic", ""),
        ("--file", "plan.txt", "--min-approvers", "0"),
    ]
    for keys in ("", "missing.json", "plan.txt", "empty.json", "odd.json", "none.json"):
        usages.append(("--file", "plan.txt", "--jwks", keys))
    for words in usages:
        assert (await cli("verify", receipt, "--once", *words)).code == 2, words
    spent = await cli("verify", receipt, "--once", "--file", "plan.txt", "--json")
    assert spent.json["spent"] is True
    assert spent.json["approvers"] == ["ana", "bo"]
    assert (await cli("verify", receipt, "--once", "--file", "plan.txt")).code == 1
