"""A deploy proves that it was approved, over real processes: plan, ask, two approvals in Slack, and verify."""

import asyncio
import base64
import hashlib
import json
import time
from contextlib import AsyncExitStack

import jwt
import pytest

from channel_contracts.servers import free_port
from channel_contracts.waiting import until
from sayso_approvals.model.receipt_keys import ReceiptSigner
from sayso_base.keyring import Keyring
from sayso_channels import Action
from tests.support.machine import Machine
from tests.support.receipts import altered, unsigned

pytestmark = pytest.mark.slow

POLICY = """
unrouted = "deny"

[[route]]
match = ["topic:prod-*"]
require = { sre = 1, security = 1 }

[[route]]
match = ["topic:staging"]

[[route]]
match = ["topic:brief"]
receipt_ttl = "1s"
"""
PLAN = """\
  # aws_db_instance.orders will be destroyed
  - resource "aws_db_instance" "orders" {
      - password = "hunter2-hunter2"
    }

Plan: 0 to add, 0 to change, 1 to destroy.
"""
STRICT = ("--file", "plan.txt", "--topic", "prod-*", "--min-approvers", "2", "--shown")


class Pipeline:
    """A CI runner with no home of Sayso's, and the fleet's two gateways."""

    def __init__(self, runner, urls, token, slack, people):
        self.runner = runner
        self.urls = urls
        self.token = token
        self._slack = slack
        self._people = people

    async def job(self, *words, gateway=0):
        return await self.runner.start(*words, SAYSO_URL=self.urls[gateway], SAYSO_TOKEN=self.token)

    async def approved(self, topic, *voters):
        """The receipt for plan.txt, once these people have read it in Slack and allowed it."""
        asking = await self.job("ask", f"Apply to {topic}?", "--topic", topic, "--file", "plan.txt", "--json")
        for name in voters:
            card = await self._slack.shows(self._people[name], f"Apply to {topic}?", "1 to destroy")
            assert "hunter2" not in card.text
            await self._slack.tap(self._people[name], card, Action.ALLOW)
        done = await asking.done()
        assert done.code == 0, done.err
        return done.json["receipt"]

    async def offline(self, receipt, *demands, keys="jwks.json"):
        return await self.runner.cli("verify", receipt, "--jwks", keys, *demands)


@pytest.fixture
async def pipeline(machine, slack, approvals, redis_url, redis_program, tmp_path_factory):
    async with AsyncExitStack() as stack:
        second, runner = [Machine(tmp_path_factory.mktemp(name), redis_program) for name in ("second", "runner")]
        for each in (second, runner):
            stack.callback(each.assert_no_traceback)
            stack.push_async_callback(each.close)
        second.home.config.write_text(machine.home.config.read_text())
        for each in (machine, second):
            each.home.policy.write_text(POLICY)
            each.env["SAYSO_REDIS__URL"] = redis_url
            each.env["SAYSO_REDIS__NAMESPACE"] = approvals.store.keys.namespace
            each.env["SAYSO_SECRETS__KEY"] = "k" * 32
        addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        await asyncio.gather(
            machine.serve("serve", "gateway", SAYSO_GATEWAY__LISTEN=addresses[0]),
            second.serve("serve", "gateway", SAYSO_GATEWAY__LISTEN=addresses[1]),
            machine.serve("serve", "channel", "team"),
        )
        people = {}
        for name, group in (("ana", "sre"), ("bo", "security")):
            people[name] = await slack.user(name)
            minted = await approvals.pairing.mint(name, groups=[group], by="test")
            await slack.say(people[name], f"pair {minted.code}")
            await slack.shows(people[name], "Paired")
        token, _ = await approvals.tokens.create("deploys", by="test")
        yield Pipeline(runner, [f"http://{each}" for each in addresses], token, slack, people)


async def test_a_deploy_goes_ahead_only_with_what_two_people_approved(pipeline):
    folder = pipeline.runner.folder
    (folder / "plan.txt").write_text(PLAN)
    (folder / "jwks.json").write_text((await (await pipeline.job("jwks", gateway=1)).done()).out)

    receipt = await pipeline.approved("prod-eu", "ana", "bo")
    holds = await pipeline.offline(receipt, *STRICT)
    assert holds.code == 0, holds.err
    assert "by ana, bo" in holds.out
    assert holds.err == ""

    await a_second_library_verifies_it(pipeline, receipt)
    await each_of_these_fails_offline(pipeline, receipt)
    await a_file_sent_with_another_files_hash_is_refused(pipeline)
    await of_uses_that_race_on_two_gateways_one_wins(pipeline, receipt)


async def a_second_library_verifies_it(pipeline, receipt):
    keys = jwt.PyJWKClient(f"{pipeline.urls[1]}/.well-known/jwks.json")
    key = await asyncio.to_thread(keys.get_signing_key_from_jwt, receipt)
    subject = f"sha256:{hashlib.sha256(PLAN.encode()).hexdigest()}"
    claims = jwt.decode(receipt, key, algorithms=["EdDSA"], subject=subject, options={"require": ["iss", "jti"]})
    assert claims["approvers"] == ["ana", "bo"]
    assert claims["topic"] == "prod-eu"
    assert claims["exp"] - claims["iat"] == 3600


async def each_of_these_fails_offline(pipeline, receipt):
    folder = pipeline.runner.folder
    (folder / "changed.txt").write_text(PLAN.replace("1 to destroy", "9 to destroy"))
    (folder / "theirs.json").write_text(json.dumps(ReceiptSigner(Keyring("x" * 32), "sayso").key_set))
    lax = await pipeline.approved("staging", "ana")
    brief = await pipeline.approved("brief", "ana")
    await until(lambda: time.time() >= jwt.decode(brief, options={"verify_signature": False})["exp"])

    failures = {
        "not for sha256:": pipeline.offline(receipt, "--file", "changed.txt", "--topic", "prod-*"),
        "has been altered": pipeline.offline(altered(lax, topic="prod-eu", approvers=["ana", "bo"]), *STRICT),
        "expired": pipeline.offline(brief, "--file", "plan.txt", "--topic", "brief"),
        "is not signed": pipeline.offline(unsigned(receipt), *STRICT),
        "not in the key set": pipeline.offline(receipt, *STRICT, keys="theirs.json"),
        "on topic staging, not on prod-*": pipeline.offline(lax, "--file", "plan.txt", "--topic", "prod-*"),
    }
    for cause, done in zip(failures, await asyncio.gather(*failures.values()), strict=True):
        assert done.code == 1, cause
        assert cause in done.err
        assert done.out == ""


async def a_file_sent_with_another_files_hash_is_refused(pipeline):
    body = {
        "title": "Apply?",
        "topic": "prod-eu",
        "subject": f"sha256:{hashlib.sha256(PLAN.encode()).hexdigest()}",
        "file": {"name": "plan.txt", "content": base64.b64encode(b"No changes.\n").decode()},
    }
    status, problem, _ = await pipeline.runner.http(
        "POST", "/v1/asks", body, token=pipeline.token, url=pipeline.urls[0]
    )
    assert status == 400
    assert "the subject says otherwise" in problem["detail"]


async def of_uses_that_race_on_two_gateways_one_wins(pipeline, receipt):
    jobs = [await pipeline.job("verify", receipt, *STRICT, "--once", gateway=each) for each in (0, 1)]
    winner, loser = sorted([await each.done() for each in jobs], key=lambda done: done.code)
    assert winner.code == 0, winner.err
    assert loser.code == 1
    assert "was spent by deploys" in loser.err

    # Processes start too far apart to meet within a commit, and requests do not.
    another = await pipeline.approved("prod-us", "bo", "ana")
    body = {"receipt": another, "subject": f"sha256:{hashlib.sha256(PLAN.encode()).hexdigest()}"}
    uses = [
        pipeline.runner.http("POST", "/v1/receipts/spend", body, token=pipeline.token, url=url)
        for url in pipeline.urls * 10
    ]
    assert sorted(status for status, _, _ in await asyncio.gather(*uses)) == [200] + [409] * 19
