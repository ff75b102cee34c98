"""A job's identity token is its bearer token, on real gateways and against an issuer on loopback."""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from functools import partial
from unittest.mock import AsyncMock

import pytest

from sayso.server import gateway_role
from sayso.server.api.workloads import Workloads
from sayso.server.gateway.hooks.exchange import Exchange
from sayso_approvals.model.asks import Choice
from sayso_approvals.stores.people import Edit
from sayso_approvals.stores.tokens import token_id
from sayso_base.times import MINUTE
from tests.support.enrolled import dump, enrol, records, vote
from tests.support.gateways import gateway_on
from tests.support.issuers import GITHUB
from tests.support.machine import Machine
from tests.support.receipts import allowed, enrol_all

DEPLOY = {"title": "Deploy?", "topic": "prod", "subject": "v1", "timeout": "30m"}


@pytest.fixture
async def start(tmp_path, redis_program, approvals, monkeypatch):
    """Starts one more gateway on the same Redis. Tokens expire for it as if `later` seconds had passed."""
    machines = []
    async with AsyncExitStack() as stack:

        async def start(*tables, later=0, policy=""):
            machine = Machine(tmp_path / str(len(machines)), redis_program)
            machines.append(machine)
            machine.configure(*tables)
            monkeypatch.setattr(gateway_role, "Workloads", partial(Workloads, clock=lambda: time.time() + later))
            # A task group has to end in the task in which it began.
            is_up = asyncio.Event()
            done = asyncio.Event()

            async def serve():
                async with gateway_on(machine, approvals, policy):
                    is_up.set()
                    await done.wait()

            task = asyncio.create_task(serve())
            task.add_done_callback(lambda _: is_up.set())
            stack.push_async_callback(asyncio.wait_for, task, 30)
            stack.callback(done.set)
            await is_up.wait()
            return machine

        yield start


async def opened(gateway, token, **more):
    status, ask, _ = await gateway.http("POST", "/v1/asks", DEPLOY | more, token=token)
    assert status == 201, ask
    return ask


async def status_of(gateway, token, method, path, body=None):
    return (await gateway.http(method, path, body, token=token))[0]


async def test_a_job_asks_with_no_stored_secret_and_its_claims_are_on_record(start, issuer, approvals):
    gateway = await start(issuer.table())
    await enrol_all(approvals, "ben")
    token = issuer.token()
    ask = await allowed(gateway, approvals, "ben", token=token, **DEPLOY)
    assert ask["state"] == "allowed"
    assert ask["caller"] == "deploys"
    assert ask["requester"] == "github:ana"
    shown = ("repository", "ref", "sha", "workflow", "actor", "run_id", "run_attempt")
    assert ask["proven"] == {claim: GITHUB[claim] for claim in shown}
    [record] = await records(approvals, "ask.opened")
    assert record["proven"] == ask["proven"]
    assert token.rpartition(".")[2] not in json.dumps(await dump(approvals.store))
    assert await status_of(gateway, ask["receipt"], "POST", "/v1/asks", DEPLOY) == 401


async def test_a_job_is_only_a_caller_and_only_on_its_topics(start, issuer):
    gateway = await start(issuer.table())
    token = issuer.token(role="admin")
    assert await status_of(gateway, token, "POST", "/v1/asks", DEPLOY | {"topic": "refund"}) == 403
    assert await status_of(gateway, token, "GET", "/v1/admin/asks") == 403
    assert await status_of(gateway, token, "POST", "/v1/admin/tokens", {"name": "more"}) == 403


async def test_no_token_is_made_with_a_workloads_name(start, issuer):
    gateway = await start(issuer.table())
    admin = gateway.home.owner_token()
    assert await status_of(gateway, admin, "POST", "/v1/admin/tokens", {"name": "Deploys"}) == 409


@pytest.mark.parametrize("when", ["before the Ask", "after the Ask"])
async def test_whoever_pushed_cannot_approve_whenever_they_were_enrolled(start, issuer, approvals, when):
    async def enrol_the_pusher():
        await enrol(approvals, "Ana Lima")
        await approvals.people.edit("Ana Lima", Edit(add_aliases=("GitHub:Ana",)), by="test")

    gateway = await start(issuer.table())
    await enrol(approvals, "ben")
    if when == "before the Ask":
        await enrol_the_pusher()
    # Naming another requester bars one more, and frees nobody.
    await enrol(approvals, "cy")
    ask = await approvals.ledger.get((await opened(gateway, issuer.token(), requester="cy"))["id"])
    if when == "after the Ask":
        await enrol_the_pusher()
    await vote(approvals, ask, "Ana Lima", Choice.ALLOW)
    assert (await approvals.ledger.get(ask.id)).pending
    await vote(approvals, ask, "ben", Choice.ALLOW)
    assert (await approvals.ledger.get(ask.id)).state == "allowed"


async def test_jobs_of_other_repositories_and_people_cannot_see_an_ask(start, issuer, approvals):
    gateway = await start(issuer.table(claims={"repository": "acme/*"}))
    await enrol_all(approvals, "ben")
    path = f"/v1/asks/{(await opened(gateway, issuer.token()))['id']}"
    for other in ({"repository": "acme/blog"}, {"sub": "repo:acme/shop:pull_request"}, {"actor": "cy"}):
        token = issuer.token(**other)
        assert await status_of(gateway, token, "GET", path) == 404
        assert await status_of(gateway, token, "DELETE", path) == 404
        assert (await gateway.http("GET", "/v1/asks", token=token))[1]["asks"] == []
    assert await status_of(gateway, issuer.token(run_attempt="2"), "GET", path) == 200


async def test_a_workloads_session_is_listed_under_its_own_id(start, issuer, approvals):
    gateway = await start(issuer.table(topics=None))
    call = {"tool": "Bash", "input": {"command": "ls"}, "session": "run-1"}
    assert await status_of(gateway, issuer.token(), "POST", "/v1/calls", call) == 200
    [session] = await approvals.directory.sessions(lambda *_: True)
    assert session.id == "run-1"
    assert session.caller_id.startswith("workload/deploys/")


async def test_an_issuer_that_is_down_is_a_refusal_with_its_cause(start, issuer, approvals):
    gateway = await start(issuer.table())
    issuer.status = 502
    status, problem, _ = await gateway.http("POST", "/v1/asks", DEPLOY, token=issuer.token())
    assert status == 503
    assert "HTTP 502" in problem["detail"]
    assert await approvals.ledger.pending() == []


async def test_a_hooks_payload_is_not_read_while_its_token_cannot_be_checked(start, issuer, monkeypatch):
    gateway = await start(issuer.table(topics=None))
    issuer.status = 502
    read_body = AsyncMock()
    monkeypatch.setattr(Exchange, "read_body", read_body)
    _, reply, _ = await gateway.http("POST", "/v1/hooks/claude-code", {}, token=issuer.token())
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    read_body.assert_not_called()


async def test_a_wait_outlives_its_token_on_another_gateway_while_the_issuer_is_down(start, issuer, approvals):
    await enrol_all(approvals, "ben")
    first = await start(issuer.table())
    token = issuer.token()
    ask = await opened(first, token)
    to_cancel = await opened(first, token)
    issuer.status = 500
    issuer.requests.clear()
    second = await start(issuer.table(), later=29 * 60)

    waiting = asyncio.create_task(second.http("GET", f"/v1/asks/{ask['id']}?wait=60", token=token))
    assert (await second.http("GET", f"/v1/asks/{ask['code']}", token=token))[1]["state"] == "pending"
    await vote(approvals, await approvals.ledger.get(ask["id"]), "ben", Choice.ALLOW)
    _, outcome, _ = await waiting
    assert outcome["state"] == "allowed"
    assert outcome["receipt"]
    assert (await second.http("DELETE", f"/v1/asks/{to_cancel['id']}", token=token))[1]["state"] == "cancelled"
    assert issuer.requests == []


async def test_an_expired_token_may_do_nothing_but_wait_for_what_it_had_opened_or_read(start, issuer, approvals):
    await enrol_all(approvals, "ben")
    first = await start(issuer.table())
    token = issuer.token()
    await opened(first, token)
    read = await opened(first, issuer.token())
    unread = await opened(first, issuer.token())
    assert await status_of(first, token, "GET", f"/v1/asks/{read['id']}") == 200

    second = await start(issuer.table(), later=301)
    assert await status_of(second, token, "GET", f"/v1/asks/{read['id']}") == 200
    for method, path, body in (
        ("GET", f"/v1/asks/{unread['id']}", None),
        ("DELETE", f"/v1/asks/{unread['code']}", None),
        ("GET", "/v1/asks/AAAA", None),
        ("GET", "/v1/asks", None),
        ("POST", "/v1/asks", DEPLOY),
        ("POST", "/v1/receipts/spend", {"receipt": "a.b.c"}),
    ):
        status, problem, _ = await second.http(method, path, body, token=token)
        assert status == 401, path
        assert "expired" in problem["detail"]


async def test_a_calls_ask_can_be_waited_for_too_and_offers_no_grant(start, issuer, approvals):
    await enrol_all(approvals, "ben")
    first = await start(issuer.table(topics=None), policy='[permissions]\nask = ["Bash"]\n')
    token = issuer.token()
    _, verdict, _ = await first.http("POST", "/v1/calls", {"tool": "Bash", "input": {"command": "ls"}}, token=token)
    second = await start(issuer.table(topics=None), later=301)
    assert await status_of(second, token, "GET", f"/v1/asks/{verdict['ask']['id']}") == 200
    assert (await approvals.ledger.get(verdict["ask"]["id"])).offer is None


async def test_the_wait_ends_soon_after_the_deadline_or_with_its_workload(start, issuer, approvals):
    await enrol_all(approvals, "ben")
    token = issuer.token()
    ask = await approvals.ledger.get((await opened(await start(issuer.table()), token))["id"])
    [key] = await approvals.store.call("KEYS", approvals.store.keys.waiting_token("*"))
    assert await approvals.store.call("PEXPIRETIME", key) == ask.deadline + 5 * MINUTE
    assert await approvals.waiting_tokens.workload_of(token_id(token), ask.id) == "deploys"
    for table in ("", issuer.table("renamed"), issuer.table(claims={"repository": "acme/blog"})):
        assert await status_of(await start(table, later=301), token, "GET", f"/v1/asks/{ask.id}") == 401
