"""The audit records that Redis holds, filtered, and summed up for the charts."""

import statistics
from bisect import bisect_right
from collections import Counter, deque
from contextlib import aclosing
from datetime import datetime
from typing import Any

from aiohttp import web

from sayso.audit.filters import Filter, moment_of, verdict_of
from sayso.server.api.access import ADMINS, Access
from sayso.server.http.wire import number, reply
from sayso_approvals.redis.store import moment
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.audit_stream import Entry
from sayso_base.errors import BadInput
from sayso_base.times import DAY, HOUR, MINUTE, SECOND

_PAGE = 50
_NOISIEST = 7
_SPANS = {"1h": (2 * MINUTE, 30), "24h": (HOUR, 24), "7d": (6 * HOUR, 28), "30d": (DAY, 30)}
"""The length and the number of the bars."""
_WAITS = {"< 10 s": 0, "10–30 s": 10, "30–60 s": 30, "1–5 min": 60, "5–30 min": 300, "> 30 min": 1800}
_FILTERS = ("verdicts", "people", "rules", "agents", "sessions", "asks")


class _Charts:
    def __init__(self, start: int, step: int, count: int) -> None:
        self._start, self._step = start, step
        self._bars = [Counter[str]() for _ in range(count)]
        self._rules = Counter[str]()
        self._waits: list[float] = []
        self._unanswered = 0

    def add(self, record: Entry) -> None:
        if record["event"] in ("call", "ask.opened", "ask.refused"):
            bar = (moment_of(record) - self._start) // self._step
            # One that was made while the clock was ahead belongs to no bar.
            if bar < len(self._bars):
                self._bars[bar][verdict_of(record)] += 1
            self._rules.update(record.get("rules") or () if verdict_of(record) != "allow" else ())
        elif record["event"] == "ask.closed" and record["state"] in ("allowed", "denied") and record["votes"]:
            waited = datetime.fromisoformat(record["closed"]) - datetime.fromisoformat(record["created"])
            self._waits.append(max(0, waited.total_seconds()))
        elif record["event"] == "ask.closed":
            self._unanswered += record["state"] == "expired"

    def view(self) -> dict[str, Any]:
        edges = list(_WAITS.values())
        waits = Counter(bisect_right(edges, wait) - 1 for wait in self._waits)
        return {
            "verdicts": [
                {"at": self._start + at * self._step, **{verdict: bar[verdict] for verdict in ("allow", "ask", "deny")}}
                for at, bar in enumerate(self._bars)
            ],
            "rules": self._rules.most_common(_NOISIEST),
            "waits": [*((label, waits[at]) for at, label in enumerate(_WAITS)), ("Expired", self._unanswered)],
            "median_wait": round(statistics.median(self._waits) * SECOND) if self._waits else None,
        }


class ActivityRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/console/api/activity", self._activity)]

    async def _activity(self, request: web.Request) -> web.Response:
        """The newest page of records before the record `before`. Bars start on the hours of a zone `ahead` of UTC."""
        await self._access.admit(request, ADMINS)
        query, audit = request.query, self._approvals.audit
        if (span := query.get("span", "24h")) not in _SPANS:
            raise BadInput(f"`span` is one of {', '.join(_SPANS)}.")
        step, count = _SPANS[span]
        now = moment(await self._approvals.store.call("TIME"))
        start = now - (now + int(number("ahead", query.get("ahead")) or 0)) % step - (count - 1) * step
        conditions: dict[str, Any] = {name: [query[name].strip()] for name in _FILTERS if query.get(name, "").strip()}
        wanted, charts = Filter(since=start, **conditions), _Charts(start, step, count)
        page, is_past = deque[Entry](maxlen=_PAGE + 1), False
        # No record's id is earlier than its date.
        async with aclosing(audit.after(f"{start}-0")) as batches:
            async for batch in batches:
                for record in batch:
                    is_past |= record["id"] == query.get("before")
                    if wanted.matches(record):
                        charts.add(record)
                        page.extend([] if is_past else [record])
        starts = (await audit.extent()).starts_at
        return reply(
            {
                "records": [{"verdict": verdict_of(record), "record": record} for record in reversed(page)][:_PAGE],
                "has_more": len(page) > _PAGE,
                "archived_before": starts if starts and starts > start else None,
                "charts": charts.view(),
            }
        )
