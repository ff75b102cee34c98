"""Puts on record the calls and content that are denied because they got no verdict at all."""

import time
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from sayso_approvals.model.records import Record
from sayso_base.errors import OverLimit, SaysoError, StoreDown
from sayso_base.text.masking import mask
from sayso_engine.intake.late_records import LateRecords
from sayso_engine.intake.requests import Received
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level

_LONGEST_REASON = 1000
_STRANGERS_A_MINUTE = 10
_UNKNOWN = dict.fromkeys(("detail", "agent", "host", "cwd", "session", "caller", "requester", "digest", "policy"), "")
_UNKNOWN_OF: dict[str, dict[str, object]] = {"call": {"tool": "", "cut": False}, "content": {"source": ""}}


@dataclass
class Attempt:
    """As much as has been learnt of a request."""

    event: str
    about: dict[str, object] = field(default_factory=dict)
    caller: Caller | None = None

    def learn(self, received: Received[Any]) -> None:
        """Takes up what the parsed body says."""
        if isinstance(received.head, Call):
            self.event = "call"
        else:
            self.event = "content"
        self.about |= received.about
        self.about |= {"session": received.head.session, "digest": received.digest}

    def record(self, error: Exception) -> Record:
        """The audit record of the Deny that `error` amounts to."""
        said = {
            "verdict": Level.DENY,
            "rules": ["error.gateway"],
            "title": f"Sayso could not clear this {self.event}",
            "reason": mask(cause_of(error)[: 2 * _LONGEST_REASON])[:_LONGEST_REASON],
        }
        fields = {**said, "observed": False, **_UNKNOWN_OF[self.event], **_UNKNOWN, **self.about}
        if self.caller:
            fields["caller"] = self.caller.name
            fields["requester"] = self.caller.person or self.caller.requester
        return Record(self.event, fields)


class Denials:
    """Writes an audit record for each request that fails before it has a verdict."""

    def __init__(self, records: LateRecords) -> None:
        self._records = records
        self._strangers: deque[float] = deque(maxlen=_STRANGERS_A_MINUTE)

    @asynccontextmanager
    async def recorded(self, request: web.Request, attempt: Attempt) -> AsyncIterator[Attempt]:
        """Around the handling of a request whose caller takes any error for a Deny."""
        retry_key = _retry_key(request)
        self._records.withdraw(retry_key)
        try:
            yield attempt
        except (ConnectionError, OverLimit):
            # The caller has gone, or the refusal has a record of its own.
            raise
        except StoreDown as error:
            self._records.keep(attempt.record(error), retry_key)
            raise
        except Exception as error:
            if attempt.caller or self._has_room_for_a_stranger():
                await self._records.write(attempt.record(error), retry_key)
            else:
                self._records.count()
            raise

    def _has_room_for_a_stranger(self) -> bool:
        """Whoever can reach the port must not be able to fill the audit log."""
        now = time.monotonic()
        if len(self._strangers) == _STRANGERS_A_MINUTE and now - self._strangers[0] < 60:
            return False
        self._strangers.append(now)
        return True


def cause_of(error: Exception) -> str:
    """What a caller may be told of an error."""
    if isinstance(error, SaysoError):
        return str(error)
    return f"Sayso failed ({type(error).__name__})."


def _retry_key(request: web.Request) -> Hashable | None:
    key = request.headers.get("Idempotency-Key")
    if not key:
        return None
    return request.headers.get("Authorization"), key
