"""Puts one call, or one piece of a server's text, before the gateway, and sees its Ask through."""

import asyncio
import sys
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from sayso import ask_text
from sayso.client import Connection, Denied, Json, Unreachable, seconds_left
from sayso.mcp import messages

_POLL = 5
"""Seconds between signs of life to the client, at most."""
_LATE = 5
_RETRY = 0.25
_LONGEST_CALL_ID = 200
_LONGEST_ORIGIN = 1000


class Aborted(Denied):
    """The session is to end."""


class Judge:
    """Its methods raise `Denied`, with the text for the model, unless the call or the text may go ahead."""

    def __init__(self, connection: Connection, server: str, origin: Json, session: str = "") -> None:
        self._connection = connection
        self._server = server
        self._origin = origin | {"session": session or f"mcp-{uuid.uuid4().hex}", "agent": "sayso mcp"}
        self.waits_for_restart = not origin["observe"]
        """Whether a request that finds the gateway restarting is repeated."""

    async def submit(
        self, message: Json, *, unoffered: bool = False, is_wanted: Callable[[], bool] = lambda: True
    ) -> Json | None:
        """The Ask to wait for, or None if the call is allowed as it is. `is_wanted` can end the wait for a restart."""
        params, meta = message["params"], messages.meta(message)
        call = self._origin | {"tool": f"mcp__{self._server}__{params['name']}", "input": params.get("arguments") or {}}
        call |= {"proxied": True} | ({"unoffered": True} if unoffered else {})
        call_id = meta.get("claudecode/toolUseId") or meta.get("callId")
        if isinstance(call_id, str) and len(call_id) <= _LONGEST_CALL_ID:
            call["call_id"] = call_id
        try:
            verdict: Json = await self._post("/v1/calls", call, is_wanted)
        except Denied as error:
            raise Denied(f"Sayso could not judge this call, so it was not run. {error}") from None
        _show_warnings(verdict)
        if "ask" in verdict:
            return dict(verdict["ask"])
        if verdict["verdict"] == "allow" or verdict.get("observed") is True:
            return None
        refusal = Aborted if "mcp.unoffered_abort" in verdict["rules"] else Denied
        raise refusal(f"Sayso denied this call ({', '.join(verdict['rules'])}). {_explained(verdict)}")

    async def screen(self, data: object, request: Json) -> Json:
        """The gateway's reply, which has `ask` if that is to be waited for first."""
        params = messages.part(request, "params")
        about = params.get("name") or params.get("uri") or ""
        origin = f"__{about}" if request["method"] == messages.CALL else f" {request['method']} {about}".rstrip()
        content = {key: value for key, value in self._origin.items() if key != "home"}
        content |= {"source": "mcp", "origin": f"mcp__{self._server}{origin}"[:_LONGEST_ORIGIN], "data": data}
        try:
            screened: Json = await self._post("/v1/content", content)
        except Denied as error:
            raise Denied(f"Sayso could not screen what the server sent, so it is withheld. {error}") from None
        _show_warnings(screened)
        if screened["verdict"] == "allow" or "ask" in screened or self._origin["observe"]:
            return screened
        raise Denied(f"Sayso withheld what the server sent ({', '.join(screened['rules'])}). {_explained(screened)}")

    async def seal(self, text: str) -> str:
        block = {"kind": "tool_result", "text": text, "session": self._origin["session"], "trusted": False}
        try:
            return str((await self._post("/v1/seals", block))["block"])
        except Denied as error:
            raise Denied(f"Sayso could not seal what the server sent, so it is withheld. {error}") from None

    async def wait(self, ask: Json, on_waiting: Callable[[str], None], *, is_call: bool = True) -> None:
        """A lost gateway is sought again until the deadline."""
        code, clock = ask["code"], asyncio.get_running_loop().time
        subject, fate = ("this call", "the call was not run") if is_call else ("what the server sent", "it is withheld")
        next_sign = clock()
        path = f"/v1/asks/{ask['id']}"
        while ask["state"] == "pending":
            if clock() >= next_sign:
                on_waiting(f"Waiting for a person to answer Ask {code} ({ask_text.time_left(ask)} left).")
                next_sign = clock() + _POLL
            try:
                ask = await _in_thread(partial(self._connection.request, "GET", path, query={"wait": _POLL}))
            except Denied as error:
                if not isinstance(error, Unreachable) or seconds_left(ask) < -_LATE:
                    raise Denied(f"Sayso got no answer to Ask {code}, so {fate}. {error}") from None
                await asyncio.sleep(_RETRY)
        if ask["allowed"] is not True:
            raise Denied(
                f"Sayso asked about {subject} ({code}). {ask_text.outcome(ask)}\n{_explained(ask)}\n"
                "Do not try to get the same effect another way."
            )

    async def withdraw(self, ask: Json) -> None:
        # A gateway that misses this cancels the Ask by itself, once nobody has waited on it for a while.
        with suppress(Denied):
            await _in_thread(partial(self._connection.request, "DELETE", f"/v1/asks/{ask['id']}"))

    async def _post(self, path: str, body: Json, is_wanted: Callable[[], bool] = lambda: True) -> Any:
        def should_repeat() -> bool:
            return self.waits_for_restart and is_wanted()

        return await _in_thread(partial(self._connection.persist, "POST", path, body, is_wanted=should_repeat))


async def _in_thread(request: Callable[[], Any]) -> Any:
    """On a thread of its own: long polls would fill a pool, and would keep the process from ending."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _show_warnings(judged: Json) -> None:
    for warning in judged.get("warnings") or ():
        print(f"sayso: warning: {warning['summary']} ({warning['rule']}).", file=sys.stderr)


def _explained(judged: Json) -> str:
    explanation = judged["explanation"]
    return "{summary}. {what} {why_risky} {suggested_action}".format(**explanation) if explanation else ""
