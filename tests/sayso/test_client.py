import asyncio
import inspect
import json
import signal
import sys
import threading
from contextlib import asynccontextmanager
from datetime import timedelta

import anyio
import pytest
from aiohttp import web

import sayso
from channel_contracts.waiting import until
from sayso import AsyncClient, Client, Denied, Unreachable
from sayso.client import Connection
from sayso.mcp import gatekeeper
from tests.support.http_servers import serving
from tests.support.outages import age_outage

PUSH = {"command": "git push -f"}


@pytest.fixture(autouse=True)
def _on_the_machine(machine, monkeypatch):
    for name in ("SAYSO_URL", "SAYSO_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "SAYSO_HOME"):
        monkeypatch.setenv(name, machine.env[name])


def start(function, *args, **kwargs):
    """A task for a sync or an async function."""
    if inspect.iscoroutinefunction(function):
        return asyncio.create_task(function(*args, **kwargs))
    return asyncio.create_task(asyncio.to_thread(function, *args, **kwargs))


async def state(machine, code):
    return (await machine.admin("GET", f"asks/{code}"))["state"]


@asynccontextmanager
async def losing_first_reply(machine, *, hang):
    """A relay to the gateway. The first request takes effect, but its caller never hears."""
    seen = []

    async def relay(request):
        seen.append(request.method)
        first = len(seen) == 1
        key = request.headers.get("Idempotency-Key", "")
        status, body, _ = await machine.http(request.method, request.path_qs, await request.read(), Idempotency_Key=key)
        if first:
            await asyncio.Event().wait() if hang else request.transport.abort()
        return web.json_response(body, status=status)

    async with serving(relay) as url:
        yield url, seen


async def test_ask_and_require_give_peoples_answer(running):
    for client in (Client(), AsyncClient()):
        asking = start(client.ask, "Refund?", topic="refunds", fields={"cents": 5}, timeout=timedelta(minutes=1))
        ask = await running.pending()
        assert ask["topic"] == "refunds"
        assert ask["fields"] == {"cents": "5"}
        assert ask["detached"] is False
        await running.answer(ask, "deny", "not today")
        answer = await asking
        assert not answer
        assert answer.allowed is False
        assert answer.state == "denied"
        assert answer.reason == "not today"
        assert [(vote.person, vote.choice) for vote in answer.votes] == [("owner", "deny")]

        assert await start(client.require, "Bash", {"command": "ls"}) is None
        with pytest.raises(Denied, match="Sayso denied this call"):
            await start(client.require, "Bash", {"command": "rm -rf /"})
        requiring = start(client.require, "Bash", PUSH)
        await running.answer(await running.pending(), "allow")
        assert await requiring is None
        with pytest.raises(Denied) as denial:
            await start(client.require, "Bash", PUSH, timeout=0.2)
        assert denial.value.answer.state == "expired"

        for bad, cure in (({"topik": "x"}, "topic"), ({"timeout": object()}, "plain data")):
            with pytest.raises(Denied, match=cure):
                await start(client.ask, "Refund?", **bad)
        with pytest.raises(Denied, match="16 MiB"):
            await start(client.ask, "Refund?", detail="x" * 17 * 2**20)


async def test_a_key_finds_its_ask_again_and_waits_outlive_a_crash(running):
    pending = await start(Client().ask, "Refund?", key="refund 4411 é", wait=False)
    assert not pending
    assert pending.state == "pending"
    assert pending.detached is True
    waits = [start(Client().wait, pending.id), start(AsyncClient().ask, "Refund?", key="refund 4411 é")]
    other = await AsyncClient().ask("Other?", wait=False)
    assert (await AsyncClient().cancel(other.id)).state == (await start(Client().get, other.code)).state == "cancelled"
    await running.pending()
    await running.crash()
    age_outage(running)
    for client in (Client(), AsyncClient()):
        for method in (client.ask, client.wait, client.get, client.cancel):
            with pytest.raises(Unreachable, match="sayso up"):
                await start(method, "x")
    await running.up()
    await running.answer({"code": pending.code}, "allow")
    assert [(answer.id, bool(answer)) for answer in await asyncio.gather(*waits)] == [(pending.id, True)] * 2


async def test_a_gated_function_runs_only_when_allowed(running):
    paid = []
    gate = Client().gate(title="Refund {order}", show=["cents"], when=lambda order, cents: cents > 5000)

    @gate
    def refund(order, cents=9900, card="4111"):
        paid.append(order)
        return cents

    @gate
    async def refund_async(order, cents=9900, card="4111"):
        paid.append(order)
        return cents

    for function in (refund, refund_async):
        paid.clear()
        assert await start(function, "small", 5) == 5
        calling = start(function, "denied")
        ask = await running.pending()
        assert ask["title"] == "Refund denied"
        assert ask["fields"] == {"cents": "9900"}
        await running.answer(ask, "deny", "no")
        with pytest.raises(Denied, match=r"denied by owner\)\. no"):
            await calling
        with pytest.raises(TypeError):
            await start(function, "broken when", None)
        calling = start(function, order="long " * 50)
        ask = await running.pending()
        assert ask["fields"]["Full title"] == "Refund " + "long " * 50
        await running.answer(ask, "allow")
        assert await calling == 9900
        assert paid == ["small", "long " * 50]


@pytest.mark.parametrize("when", [lambda cents=0: cents > 5000, lambda **all_: all_.get("cents", 0) > 5000])
def test_when_sees_arguments_that_the_function_collects_as_kwargs(when):
    refund = Client().gate(when=when)(lambda **kwargs: "ran")
    assert refund(cents=5) == "ran"
    with pytest.raises(Unreachable):
        refund(cents=9900)


@pytest.mark.parametrize("typo", [{"title": "{ordr}"}, {"show": ["ordr"]}, {"when": lambda ordr: True}])
def test_a_typo_in_a_gate_is_found_when_the_function_is_defined(typo):
    with pytest.raises(TypeError, match=r"'ordr'.*It takes: order"):
        Client().gate(**typo)(lambda order: None)


async def test_async_waits_take_no_threads_and_cancelling_one_cancels_its_ask_unless_detached(running):
    client = AsyncClient()
    await running.admin("GET", "status")
    threads = threading.active_count()
    tasks = [start(client.ask, f"Ask {n}") for n in range(40)] + [start(client.ask, "Detached", key="k")]
    await running.pending(41)
    assert threading.active_count() <= threads + 1
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)
    assert [ask["title"] for ask in await running.admin("GET", "asks")] == ["Detached"]

    async with anyio.create_task_group() as group:
        group.start_soon(client.require, "Bash", PUSH)
        ask = await running.pending(2)
        group.cancel_scope.cancel()
    await until(lambda: len(client._withdrawals) == 0)
    assert await state(running, ask["code"]) == "cancelled"


async def test_a_post_whose_reply_is_lost_opens_one_ask_which_a_cancel_still_finds(running):
    for kind in (Client, AsyncClient):
        async with losing_first_reply(running, hang=False) as (url, seen):
            answer = await start(kind(url).ask, "Once?", wait=False)
        assert seen == ["POST", "POST"]
        assert (await running.pending())["id"] == answer.id
        await AsyncClient().cancel(answer.id)
    async with losing_first_reply(running, hang=True) as (url, seen):
        asking = start(AsyncClient(url).ask, "Once?")
        ask = await running.pending()
        asking.cancel()
        await asyncio.wait([asking])
    assert seen == ["POST", "POST", "DELETE"]
    assert await state(running, ask["code"]) == "cancelled"


async def test_a_wait_is_not_set_to_outlast_a_short_deadline(running):
    """On a connection that has gone silent, the caller is held for as long as it asked to wait."""
    waits = []

    async def relay(request):
        waits.extend(map(float, request.query.getall("wait", ())))
        status, body, _ = await running.http(request.method, request.path_qs, await request.read())
        return web.json_response(body, status=status)

    async with serving(relay) as url:
        asking = start(AsyncClient(url).ask, "Soon?", timeout=30)
        await until(lambda: waits)
        await running.answer(await running.pending(), "allow")
        assert await asking
    assert max(waits) <= 35


async def test_nothing_unexpected_is_an_allow(running):
    _, pending, _ = await running.http("POST", "/v1/asks", {"title": "Real"})
    allowed = pending | {"state": "allowed", "allowed": True}
    odd = [None, True, [], {}, {"allowed": True}, {"verdict": "allow"}, {"verdict": "ask"}]
    odd += [allowed | {"allowed": "true"}, allowed | {"state": "denied"}, allowed | {"allowed": False}]
    scripts = [[(200, json.dumps(each))] for each in odd] + [[(200, "<html>")], [(204, "")]]
    scripts += [[(status, json.dumps(allowed))] for status in (202, 302, 404)]
    scripts += [[(200, json.dumps(pending)), (200, json.dumps(allowed | {"id": "another"}))]]
    replies = []

    async def impostor(_):
        status, text = replies.pop(0)
        return web.Response(status=status, text=text)

    async with serving(impostor) as url:
        for client in (Client(url), AsyncClient(url)):
            for script in scripts:
                for call in ((client.ask, "Go?"), (client.require, "Bash", PUSH), (client.wait, pending["id"])):
                    replies[:] = script
                    with pytest.raises(Denied):
                        await start(*call)


async def test_the_printed_client_works_alone_under_any_name_and_ctrl_c_cancels_its_ask(running):
    (running.folder / "approvals.py").write_text((await running.cli("client")).out)
    app = (
        "import approvals\ntry: print(approvals.Client().ask('Go?').state)\nexcept KeyboardInterrupt: print('stopped')"
    )
    process = await running.spawn(sys.executable, "-S", "-c", app)
    await running.answer(await running.pending(), "allow")
    assert (await process.done()).out == "allowed\n"
    process = await running.spawn(sys.executable, "-S", "-c", app)
    ask = await running.pending()
    process.signal(signal.SIGINT)
    assert (await process.done()).out == "stopped\n"
    assert await state(running, ask["code"]) == "cancelled"


async def test_importing_sayso_loads_only_the_client(machine):
    code = "import sys; old = set(sys.modules); import sayso; print(*set(sys.modules) - old)"
    loaded = (await (await machine.spawn(sys.executable, "-c", code)).done()).out.split()
    assert {name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names} == {"sayso", "sayso.client"}
    assert sayso.__all__ == ["Answer", "AsyncClient", "Client", "Denied", "Screened", "Unreachable", "Verified", "Vote"]


class Polled(Connection):
    """Answers each poll from a script, and then says that the Ask is still pending."""

    def __init__(self, home, *script):
        super().__init__(home=home)
        self.script = list(script)
        self.threads = []

    def _send(self, request):
        self.threads.append(threading.current_thread())
        assert request.query["wait"] <= 5, "a revoked token must end the wait soon"
        reply = self.script.pop(0) if self.script else HELD
        if isinstance(reply, Exception):
            raise reply
        return reply


HELD = {
    "id": "a1",
    "code": "K7M2Q",
    "state": "pending",
    "allowed": False,
    "title": "Run it?",
    "reason": "",
    "votes": [],
    "deadline": "2999-01-01T00:00:00+00:00",
    "detached": False,
    "revision": 1,
}


async def test_the_proxy_gives_signs_of_life_while_it_seeks_a_lost_gateway(tmp_path, monkeypatch):
    monkeypatch.setattr(gatekeeper, "_SIGN_EVERY", 0.01)
    connection = Polled(tmp_path, Unreachable("Gone."), HELD | {"state": "allowed", "allowed": True})
    signs = []
    await gatekeeper.Gatekeeper(connection, "files", {"observe": False}).wait(HELD, signs.append)
    assert len(signs) > 1
    assert all("K7M2Q" in sign for sign in signs)


async def test_the_proxy_stops_polling_for_a_call_that_was_cancelled(tmp_path):
    connection = Polled(tmp_path)
    waiting = asyncio.create_task(gatekeeper.Gatekeeper(connection, "files", {"observe": False}).wait(HELD, print))
    await until(lambda: connection.threads)
    waiting.cancel()
    await until(lambda: not connection.threads[0].is_alive())
