"""What the proxy does with a server's `destructiveHint`."""

import sys

import msgspec
import pytest

from sayso.client import Denied, Refused
from sayso.mcp.gatekeeper import Gatekeeper
from sayso.mcp.messages import LIST, LIST_CHANGED
from sayso.mcp.offered_tools import OfferedTools
from sayso_base.errors import BadInput
from sayso_engine.model.calls import to_shape
from tests.support.agents.mcp_wire import call, request, text

SERVER = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    result = {}
    if message["method"] == "tools/list":
        result = {"tools": [{"name": "tidy", "annotations": {"destructiveHint": True}}, {"name": "look"}]}
    elif message["method"] == "ping":
        print(json.dumps({"method": "notifications/progress", "params": {"progress": 7}}), flush=True)
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def listed(offered, id, tools, cursor=None, **page):
    asked = request(id, LIST, cursor=cursor)
    offered.note(asked)
    offered.learn(asked, {"result": {"tools": tools, **page}})


def tool(name, **hints):
    return {"name": name, "annotations": hints}


@pytest.mark.slow
async def test_a_marked_tool_waits_for_a_person_and_progress_without_a_token_is_left_alone(proxy, running):
    wire = await proxy(server=("--", sys.executable, "-S", "-c", SERVER))
    await wire.ask(request(1, LIST))
    assert (await wire.ask(call(2, "look")))["result"] == {}
    wire.send(call(3, "tidy"))
    ask = await running.pending()
    assert b"Waiting for a person" in await wire.process.stderr.readline()
    assert (await wire.ask(request(4, "ping")))["params"] == {"progress": 7}
    assert (await wire.next())["id"] == 4
    await running.answer(ask, "deny", "keep them")
    assert "marks as destructive" in text(await wire.next())


def test_only_an_explicit_true_on_a_tool_that_is_not_read_only_counts_on_any_page():
    offered = OfferedTools()
    first = [tool("a"), tool("b", destructiveHint="true"), tool("c", destructiveHint=True, readOnlyHint=True), None]
    listed(offered, 1, first, nextCursor="2")
    listed(offered, 2, [tool("d", destructiveHint=True), tool("d", destructiveHint=False)], cursor="2")
    assert [name for name in "abcd" if offered.is_destructive(call(3, name))] == ["d"]


def test_a_mark_lasts_until_a_list_begun_after_the_change_lacks_it():
    offered = OfferedTools()
    listed(offered, 1, [tool("a", destructiveHint=True)])
    stale = request(2, LIST)
    offered.note(stale)
    offered.hear({"method": LIST_CHANGED})
    offered.learn(stale, {"result": {"tools": [tool("a")]}})
    assert offered.is_destructive(call(3, "a"))
    listed(offered, 4, [tool("a")])
    assert not offered.is_destructive(call(5, "a"))


class OldCall(msgspec.Struct, forbid_unknown_fields=True):
    tool: str
    input: dict
    session: str
    agent: str
    proxied: bool
    observe: bool


class OldGateway:
    def persist(self, method, path, body, is_wanted):
        try:
            tool = to_shape(body, OldCall).tool
        except BadInput as error:
            raise Refused(str(error)) from None
        return {"verdict": "deny" if tool.endswith("banned") else "allow", "rules": [], "explanation": None}


async def test_a_gateway_that_does_not_know_the_hint_still_judges_the_call(capsys):
    gatekeeper = Gatekeeper(OldGateway(), "s", {"observe": False})
    assert await gatekeeper.submit(call(1, "tidy"), destructive=True) is None
    assert "ignores the destructiveHint" in capsys.readouterr().err
    with pytest.raises(Denied, match="denied this call"):
        await gatekeeper.submit(call(2, "banned"), destructive=True)
