"""Through a running Sayso: the stakes reach people, records and agents."""

import asyncio
import csv
import io

import pytest

from sayso import Client, Denied
from tests.support.agents.mcp_wire import request, text
from tests.support.kubeconfigs import kubeconfig, write_kubeconfig
from tests.support.machine import payload

pytestmark = pytest.mark.slow

DELETE = "kubectl delete pod web-0"


async def test_people_the_log_and_the_agent_are_told_the_same_stakes(machine, slack):
    write_kubeconfig(machine.folder, kubeconfig("prod"))
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    hook = await machine.hook(payload(DELETE))
    ask = await machine.pending()
    [stake] = ask["stakes"]
    assert "api.prod.example.org" in stake
    assert ask["fields"] == {}
    assert f"At stake: {stake}\n{DELETE}" in (await slack.shows(ana, DELETE)).text
    assert (await machine.cli("queue")).out.splitlines()[1] == f"  At stake: {stake}"
    assert (await machine.cli("check", DELETE)).out.splitlines()[1] == f"  At stake   {stake}"

    await machine.answer(ask, "deny")
    assert f"At stake: {stake}. Find a safer way" in (await hook.done()).decision[1]
    respelt = await (await machine.hook(payload("kubectl delete pods/web-0"))).done()
    assert f"has just denied this call ({ask['code']})" in respelt.decision[1]
    assert f"At stake: {stake}." in respelt.decision[1]

    rows = csv.DictReader(io.StringIO((await machine.cli("log", "--csv")).out))
    assert [row["event"] for row in rows if row["stakes"] == stake] == ["ask.opened", "ask.closed", "call"]


async def test_run_and_the_client_tell_the_stakes_of_what_is_refused(running, monkeypatch):
    write_kubeconfig(running.folder, kubeconfig("prod"))
    run = await running.start("run", "--", *DELETE.split())
    ask = await running.pending()
    await running.answer(ask, "deny")
    assert f"At stake: {ask['stakes'][0]}. Find a safer way" in (await run.done()).err

    monkeypatch.setenv("SAYSO_HOME", str(running.home.path))
    place = {"cwd": str(running.folder), "home": str(running.folder), "session": "s1"}
    asked = asyncio.create_task(asyncio.to_thread(Client().require, "Bash", {"command": DELETE}, **place))
    await running.answer(await running.pending(), "deny")
    with pytest.raises(Denied, match="At stake") as by_a_person:
        await asked
    with pytest.raises(Denied, match="At stake") as at_once:
        await asyncio.to_thread(Client().require, "Bash", {"command": DELETE}, **place)
    assert list(by_a_person.value.answer.stakes) == ask["stakes"]
    assert list(at_once.value.stakes) == ask["stakes"]


async def test_an_agent_behind_the_proxy_is_told_the_stakes(running, proxy):
    wire = await proxy()
    delete = request(1, "tools/call", name="risky", arguments={"command": "curl -X DELETE https://api.example.com/7"})
    wire.send(delete)
    ask = await running.pending()
    await running.answer(ask, "deny")
    assert f"At stake: {ask['stakes'][0]}. Find a safer way" in text(await wire.next())
    assert f"At stake: {ask['stakes'][0]}. Find a safer way" in text(await wire.ask(delete | {"id": 2}))
