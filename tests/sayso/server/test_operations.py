"""Metrics, logs, readiness, TLS, draining, and changes that a running Sayso picks up."""

import asyncio
import json
import re
import signal
import ssl

import aiohttp
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from channel_contracts.rigs.webhook import WebhookRig
from channel_contracts.servers import free_port
from channel_contracts.stage import Stage
from channel_contracts.waiting import until
from sayso_approvals.jobs.health_alerts import HealthAlerts
from sayso_approvals.stores.presence import Health
from sayso_channels import Action
from tests.support.engine.decision_model import DecisionModel
from tests.support.enrolled import records
from tests.support.machine import payload, table
from tests.support.redises import Redis

pytestmark = pytest.mark.slow

KEY = {"SAYSO_SECRETS__KEY": "k" * 32}


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as reply:
        return reply.status, await reply.text()


async def samples(port):
    families = text_string_to_metric_families((await get(port, "/metrics"))[1])
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def is_status(port, wanted):
    return (await get(port, "/readyz"))[0] == wanted


async def test_every_role_reports_itself_and_rides_out_an_outage(machine, slack, redis_program):
    redis = Redis(redis_program, machine.folder / "redis", "appendonly yes")
    try:
        env = KEY | {"SAYSO_REDIS__URL": f"redis://127.0.0.1:{redis.port}", "SAYSO_LOG__FORMAT": "json"}
        ports = {role: free_port() for role in ("gateway", "sweeper", "archiver", "channel team")}
        starts = (machine.serve("serve", *r.split(), SAYSO_METRICS__LISTEN=str(p), **env) for r, p in ports.items())
        roles = await asyncio.gather(*starts)
        for command in ("ls", "git push -f"):
            await machine.http("POST", "/v1/calls", {"tool": "Bash", "input": {"command": command}})
        counted = await samples(ports["gateway"])
        assert [counted["sayso_calls_total", each] for each in ("allow", "ask", "deny")] == [1, 1, 0]
        assert counted["sayso_asks_closed_total", "undeliverable"] == 1

        redis.kill()
        for role, port in ports.items():
            seen = await samples(port)
            assert seen["sayso_redis_up",] == 0
            assert seen["sayso_role", role.split()[0]] == 1
            assert [(await get(port, path))[0] for path in ("/healthz", "/readyz")] == [200, 503]
        redis.start()
        for port in ports.values():
            await until(lambda port=port: is_status(port, 200))

        await slack.revoke()
        await slack.disconnect()
        await until(lambda: is_status(ports["channel team"], 503))
        assert (await samples(ports["channel team"]))["sayso_channel_healthy", "team"] == 0
        for role in roles:
            role.signal(signal.SIGTERM)
            assert (await role.done()).code == 0
            assert all(
                json.loads(line).keys() == {"at", "level", "logger", "message"} for line in role.err.splitlines()
            )
    finally:
        redis.kill()


async def test_calls_that_a_full_redis_refuses_are_counted(machine, redis_program):
    redis = Redis(redis_program, machine.folder / "redis")
    port = free_port()
    try:
        env = KEY | {"SAYSO_REDIS__URL": f"redis://127.0.0.1:{redis.port}", "SAYSO_METRICS__LISTEN": str(port)}
        await machine.serve("serve", "gateway", **env)
        call = "POST", "/v1/calls", {"tool": "Bash", "input": {"command": "ls"}}
        assert (await machine.http(*call))[0] == 200
        assert (await samples(port))["sayso_commits_failed_total",] == 0
        admin = (
            await machine.cli("token", "create", "root", "--role", "admin", "--person", "ana", "--json", **env)
        ).json
        redis.send("CONFIG SET maxmemory 1")
        status = await machine.cli("status", SAYSO_TOKEN=admin["token"])
        assert status.code != 0
        assert "maxmemory" in status.out + status.err
        assert (await machine.http(*call))[0] == 503
        assert (await samples(port))["sayso_commits_failed_total",] == 1
    finally:
        redis.kill()


async def test_sigterm_lets_a_call_finish_and_abandons_no_waiter(machine):
    with DecisionModel() as model:
        machine.configure(model.toml)
        up = await machine.up()
        hook = await machine.hook(payload("git push -f"))
        ask = await machine.pending()
        stopping = asyncio.Event()
        loop = asyncio.get_running_loop()
        model.score = lambda _: asyncio.run_coroutine_threadsafe(stopping.wait(), loop).result() and 0
        slow = asyncio.create_task(machine.http("POST", "/v1/calls", {"tool": "Bash", "input": {"command": "ls"}}))
        await until(lambda: "'ls'" in repr(model.requests[-1].state))
        up.signal(signal.SIGTERM)

        async def unready():
            return (await machine.http("GET", "/readyz"))[0] == 503

        await until(unready)
        stopping.set()
        assert (await slow)[1]["verdict"] == "allow"
        assert (await up.done()).code == 0
        await machine.up()
        await machine.answer(ask, "allow")
        assert (await hook.done()).decision[0] == "allow"


async def test_the_gateway_speaks_tls_and_takes_up_a_renewed_certificate(machine):
    old = trustme.CA()
    new = trustme.CA()

    def issue(authority):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(machine.home.path / "tls.pem")

    async def verifies(authority):
        context = ssl.create_default_context()
        authority.configure_trust(context)
        try:
            async with aiohttp.ClientSession() as session, session.get(f"{url}/healthz", ssl=context) as reply:
                return reply.status == 200
        except aiohttp.ClientConnectorCertificateError:
            return False

    machine.home.config.write_text(table("gateway", {"listen": 0, "tls_cert": "tls.pem", "tls_key": "tls.pem"}))
    assert "gateway.tls_cert" in (await machine.cli("up")).err
    issue(old)
    url = re.search(r"https://\S+", (await machine.up()).err)[0]
    assert [await verifies(old), await verifies(new)] == [True, False]
    issue(new)
    assert [await verifies(old), await verifies(new)] == [False, True]
    (machine.home.path / "tls.pem").write_text("half a file")
    assert await verifies(new)


async def test_up_takes_up_channels_and_secrets_without_dropping_an_ask(machine, slack):
    machine.configure()
    up = await machine.up()
    asking = await machine.start("ask", "Still there?")
    code = (await machine.pending())["code"]
    token = machine.home.path / "token"
    token.write_text("xoxb-0000-not-the-token")
    keys = {key: value for key, value in slack.config().items() if key != "bot_token"}
    team = table("channels.team", keys) + 'bot_token = { file = "token" }\n'

    async def channels():
        return {each["name"]: each["problem"] for each in (await machine.admin("GET", "status"))["channels"]}

    async def healthy():
        return await channels() == {"team": ""}

    machine.configure(team)
    await up.says("Channel team: .*bot_token")
    token.write_text(slack.config()["bot_token"])
    await until(healthy)
    ana = await slack.enrol(machine, "ana")
    card = await slack.shows(ana, code)

    machine.configure(team, '[channels.other]\ntype = "slak"\n')
    await up.says("Did you mean 'slack'.*stay as they were")
    await slack.tap(ana, card, Action.ALLOW)
    assert (await asking.done()).code == 0
    machine.configure()

    async def gone():
        return not await channels()

    await until(gone)


async def test_an_unhealthy_channel_is_announced_once_on_the_others_and_so_is_its_return(approvals, tmp_path):
    problem = ["The token was revoked."]
    beat = approvals.presence.announce("w", lambda: Health(role="channel", channel="team", problem=problem[0]))
    async with Stage(WebhookRig(), approvals, tmp_path) as stage, asyncio.TaskGroup() as tasks:
        beating = tasks.create_task(beat)
        await stage.start()
        alerts = [HealthAlerts(approvals, ["team", stage.name], grace=0) for _ in range(2)]

        async def announced(event):
            await asyncio.gather(*(each.look() for each in alerts))
            return [each["channel"] for each in await records(approvals, event)]

        assert await until(lambda: announced("channel.unhealthy")) == ["team"]
        await stage.told("", "Channel team is not working", "revoked")
        problem[0] = ""
        assert await until(lambda: announced("channel.healthy")) == ["team"]
        await stage.told("", "Channel team is working again")
        assert await announced("channel.unhealthy") == ["team"]
        beating.cancel()
