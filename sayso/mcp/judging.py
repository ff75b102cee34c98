"""Puts one call before the gateway, and sees its Ask through."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from sayso import ask_text
from sayso.client import Connection, Denied, Json, Unreachable, seconds_left
from sayso.mcp import messages

_POLL = 5
"""Seconds between signs of life to the client, at most."""
_LATE = 5
_RETRY = 0.25
_LONGEST_CALL_ID = 200


class Judge:
    """Its methods raise `Denied`, with the text for the model, unless the call may go ahead."""

    def __init__(self, connection: Connection, server: str, origin: Json) -> None:
        self._connection = connection
        self._server = server
        self._origin = origin | {"session": f"mcp-{uuid.uuid4().hex}", "agent": "sayso mcp", "proxied": True}

    async def submit(self, message: Json) -> Json | None:
        """The Ask to wait for, or None if the call is allowed as it is."""
        params, meta = message["params"], messages.meta(message)
        call = self._origin | {"tool": f"mcp__{self._server}__{params['name']}", "input": params.get("arguments") or {}}
        call_id = meta.get("claudecode/toolUseId") or meta.get("callId")
        if isinstance(call_id, str) and len(call_id) <= _LONGEST_CALL_ID:
            call["call_id"] = call_id
        try:
            verdict: Json = await self._request("POST", "/v1/calls", call)
        except Denied as error:
            raise Denied(f"Sayso could not judge this call, so it was not run. {error}") from None
        if "ask" in verdict:
            return dict(verdict["ask"])
        if verdict["verdict"] == "allow" or verdict.get("observed") is True:
            return None
        raise Denied(f"Sayso denied this call ({', '.join(verdict['rules'])}). {_explained(verdict)}")

    async def wait(self, ask: Json, on_waiting: Callable[[str], None]) -> None:
        """A lost gateway is sought again until the deadline."""
        code, clock = ask["code"], asyncio.get_running_loop().time
        next_sign = clock()
        while ask["state"] == "pending":
            if clock() >= next_sign:
                on_waiting(f"Waiting for a person to answer Ask {code} ({ask_text.time_left(ask)} left).")
                next_sign = clock() + _POLL
            try:
                ask = await self._request("GET", f"/v1/asks/{ask['id']}", query={"wait": _POLL})
            except Denied as error:
                if not isinstance(error, Unreachable) or seconds_left(ask) < -_LATE:
                    raise Denied(f"Sayso got no answer to Ask {code}, so the call was not run. {error}") from None
                await asyncio.sleep(_RETRY)
        if ask["allowed"] is not True:
            raise Denied(
                f"Sayso asked about this call ({code}). {ask_text.outcome(ask)}\n{_explained(ask)}\n"
                "Do not try to get the same effect another way."
            )

    async def withdraw(self, ask: Json) -> None:
        # A gateway that misses this cancels the Ask by itself, once nobody has waited on it for a while.
        with suppress(Denied):
            await self._request("DELETE", f"/v1/asks/{ask['id']}")

    async def _request(
        self, method: str, path: str, body: object = None, query: Mapping[str, object] | None = None
    ) -> Any:
        """On a thread of its own: long polls would fill a pool, and would keep the process from ending."""
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                outcome.set_result(self._connection.request(method, path, body, query=query))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return await asyncio.wrap_future(outcome)


def _explained(judged: Json) -> str:
    explanation = judged["explanation"]
    return "{summary}. {what} {why_risky} {suggested_action}".format(**explanation) if explanation else ""
