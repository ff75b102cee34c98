"""The client and the CLI find a job's identity token themselves. The issuer is on loopback."""

import asyncio
import os
import time
from types import SimpleNamespace

import pytest
from aiohttp import web

from channel_contracts.servers import free_port
from sayso import AsyncClient, Client, Denied, Unreachable
from sayso import client as client_module
from tests.support.gateways import cli, gateway_on
from tests.support.http_servers import serving
from tests.support.issuers import TOKEN, issuing

DEPLOY = {"topic": "prod", "wait": False}


@pytest.fixture
async def issuer(machine, approvals, monkeypatch):
    """This process is a GitHub job. Its client's clock is `issuer.later` seconds ahead, and never pauses."""
    address = f"127.0.0.1:{free_port()}"
    for name in list(os.environ):
        if name.startswith("SAYSO_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    async with issuing() as issuer:
        issuer.later = 0
        clock = SimpleNamespace(time=lambda: time.time() + issuer.later, sleep=lambda _: None)
        monkeypatch.setattr(client_module, "time", clock)
        env = {"SAYSO_URL": f"http://{address}", "SAYSO_HOME": str(machine.folder), "GITHUB_ACTIONS": "true"}
        for name, value in (env | issuer.actions_env).items():
            monkeypatch.setenv(name, value)
        machine.configure(issuer.table(), issuer.table("other", audience="a b&c"), listen=address)
        async with gateway_on(machine, approvals):
            yield issuer


async def caller_of_an_ask():
    done = await cli("ask", "Ship?", "--topic", "prod", "--detach", "--json")
    assert done.code == 0, done.err
    return done.json["caller"]


async def test_a_token_is_fetched_once_and_again_near_its_end(issuer):
    client = Client()
    assert issuer.requests == []
    for issuer.later, fetches in ((0, 1), (200, 1), (270, 2)):
        await asyncio.to_thread(client.ask, "Ship?", **DEPLOY)
        assert issuer.requests.count(TOKEN) == fetches


async def test_the_audience_can_be_chosen(issuer, monkeypatch):
    assert await caller_of_an_ask() == "deploys"
    monkeypatch.setenv("SAYSO_AUDIENCE", "a b&c")
    assert await caller_of_an_ask() == "other"


async def test_a_token_that_is_given_or_stored_comes_first_and_the_socket_needs_none(issuer, machine, monkeypatch):
    token = issuer.token()
    await AsyncClient(token=token).ask("Ship?", **DEPLOY)
    (machine.folder / "connection").write_text(f"{os.environ['SAYSO_URL']}\n{token}\n")
    await AsyncClient().ask("Ship?", **DEPLOY)
    monkeypatch.delenv("SAYSO_URL")
    monkeypatch.setenv("SAYSO_HOME", str(machine.home.path))
    assert await caller_of_an_ask() == "local"
    assert TOKEN not in issuer.requests


async def test_a_wait_keeps_its_token_so_it_needs_no_issuer(issuer, machine):
    client = AsyncClient()
    pending = await client.ask("Ship?", subject="v1", timeout="30m", **DEPLOY)
    issuer.status = 503
    issuer.later = 600
    assert (await client.get(pending.id)).state == "pending"
    await machine.answer({"code": pending.code}, "allow")
    assert (await client.wait(pending.id)).receipt
    assert issuer.requests.count(TOKEN) == 1
    with pytest.raises(Unreachable, match=r"no identity token \(HTTP 503\)"):
        await client.ask("Another?", **DEPLOY)


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_a_wait_takes_a_new_token_only_once_its_own_is_refused(issuer, machine, monkeypatch, kind):
    async def call(method, *arguments, **options):
        if kind is Client:
            return await asyncio.to_thread(method, *arguments, **options)
        return await method(*arguments, **options)

    file = machine.folder / "token"
    monkeypatch.setenv("SAYSO_TOKEN_FILE", str(file))
    file.write_text(issuer.token())
    client = kind()
    pending = await call(client.ask, "Ship?", **DEPLOY)
    file.write_text(issuer.token(header={"kid": "not-yet-published"}))
    assert (await call(client.get, pending.id)).state == "pending"
    with pytest.raises(Denied, match="kid"):
        await call(client.ask, "Another?", **DEPLOY)
    file.write_text(issuer.token())
    assert (await call(client.cancel, pending.id)).state == "cancelled"


@pytest.mark.parametrize(("status", "code", "cause"), [(403, 2, "id-token: write"), (500, 5, "500"), (302, 5, "302")])
async def test_a_failed_fetch_is_told_and_no_redirect_is_followed(issuer, status, code, cause):
    issuer.status = status
    done = await cli("ask", "Ship?", "--topic", "prod")
    assert done.code == code
    assert cause in done.err
    assert issuer.request_token not in done.err
    assert set(issuer.requests) == {TOKEN}


async def test_a_job_without_the_permission_is_told_which(issuer, monkeypatch):
    for name in issuer.actions_env:
        monkeypatch.delenv(name)
    assert "`permissions: id-token: write`" in (await cli("ask", "Ship?", "--topic", "prod")).err
    assert (await cli("jwks")).code == 0


async def test_the_fetch_goes_through_a_proxy_and_is_tried_again(issuer, monkeypatch):
    replies = [web.Response(status=502), web.json_response({"value": "a.b"})]
    replies.append(web.json_response({"value": issuer.token()}))

    async def proxy(request):
        assert request.headers["Authorization"] == f"Bearer {issuer.request_token}"
        return replies.pop(0)

    async with serving(proxy) as url:
        monkeypatch.setenv("http_proxy", url)
        assert await caller_of_an_ask() == "deploys"
    assert TOKEN not in issuer.requests


async def test_a_token_file_is_read_again_for_each_ask(issuer, machine, monkeypatch):
    file = machine.folder / "token"
    monkeypatch.setenv("SAYSO_TOKEN_FILE", str(file))
    (machine.folder / "connection").write_text(f"{os.environ['SAYSO_URL']}\nstale\n")
    client = AsyncClient()
    with pytest.raises(Denied, match=r"SAYSO_TOKEN_FILE .* cannot be read"):
        await client.ask("Ship?", **DEPLOY)
    for content, cause in (("\n", "is empty"), (issuer.token(exp=1), "expired")):
        file.write_text(content)
        with pytest.raises(Denied, match=cause):
            await client.ask("Ship?", **DEPLOY)
    file.write_text(f"\ufeff{issuer.token()}\r\n")
    pending = await client.ask("Ship?", **DEPLOY)
    assert await caller_of_an_ask() == "deploys"
    file.unlink()
    assert (await client.cancel(pending.id)).state == "cancelled"
    assert TOKEN not in issuer.requests
