"""What format 1 stored in Redis opens in this release. The snapshot is never made again.

It was saved by Redis 7.0, with every key's expiry taken off, and with a deadline and a grant that lie far ahead.
"""

import json
import shutil
import subprocess
import tempfile

import pytest

from channel_contracts.waiting import until
from sayso.agents.registry import GUARDED
from sayso.server.engine_store import RedisEngineStore
from sayso_approvals.model.asks import Choice
from sayso_approvals.model.records import ask_view
from sayso_approvals.redis.store import Store
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.audit_stream import START
from sayso_approvals.stores.channel_state import ChannelState
from sayso_approvals.stores.tokens import token_id
from sayso_base.errors import StoreDown
from sayso_base.keyring import Keyring
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.rules.catalog import Catalog
from tests.support.checkout import FIXTURES
from tests.support.enrolled import account, vote

FIXTURE = FIXTURES / "format-1"
EXPECTED = json.loads((FIXTURE / "redis.json").read_text())


@pytest.fixture
async def restored(redis_program):
    with tempfile.TemporaryDirectory(prefix="sayso-", dir="/tmp") as folder:
        shutil.copy(FIXTURE / "redis.rdb", f"{folder}/dump.rdb")
        command = [redis_program, "--port", "0", "--unixsocket", f"{folder}/redis.sock", "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                async with Store(f"unix://{folder}/redis.sock", "sayso", Keyring(EXPECTED["key"])) as store:

                    async def joined():
                        try:
                            return await store.join() is None
                        except StoreDown:
                            return False

                    await until(joined)
                    yield Approvals(store)
            finally:
                server.terminate()


async def test_everything_in_the_snapshot_reads_as_it_did(restored):
    for was in EXPECTED["asks"]:
        now = json.loads(json.dumps(ask_view(await restored.ledger.get(await restored.ledger.id_for(was["code"])))))
        assert {key: now[key] for key in was} == was
    roster = await restored.people.roster()
    ana = roster.holder(account("ana"))
    assert ana.groups == ("sre",)
    assert roster.known_as("github:ana") == ana
    assert roster.tokens[token_id(EXPECTED["token"])].person_id == ana.id
    assert ana.id in await restored.people.last_answers()
    assert [each.ref for each in await ChannelState(restored.store, "chat").copies(EXPECTED["asks"][0]["id"])] == ["1"]
    assert [each["event"] async for page in restored.audit.after(START) for each in page] == EXPECTED["events"]


async def test_what_was_under_way_in_the_snapshot_can_go_on(restored, tmp_path):
    [pending] = await restored.ledger.pending()
    assert [each.person for each in (await vote(restored, pending, "bo", Choice.ALLOW)).ask.votes] == ["ana", "bo"]
    assert (await restored.pairing.redeem(EXPECTED["pairing_code"], account("cy")))[1].name == "cy"
    catalog = Catalog(GUARDED)
    gate = Gate(Intake(RedisEngineStore(restored), PolicyFile(tmp_path / "policy.toml", catalog), []), Judge(catalog))

    async def verdict(command, **more):
        call = Call(tool="Bash", input={"command": command}, cwd="/home/dev/project", home="/home/dev", session="s1")
        return await gate.submit(call, Caller("local", "local"), **more)

    assert (await verdict("git push --force"))[0].by_person
    assert "session.download_then_run" in (await verdict("sh get.sh"))[0].rules
    assert (await verdict("git reset --hard", key="retried"))[1].state == "denied"
