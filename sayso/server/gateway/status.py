"""How the roles and channels are."""

from collections.abc import Sequence

from aiohttp import web
from msgspec import Struct, to_builtins

from sayso.server.api.access import READERS, Access
from sayso.server.http.wire import reply
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.presence import Health, Heartbeat, channel_problem
from sayso_engine.intake.policy_file import PolicyFile


class _Process(Health, frozen=True, kw_only=True):
    host: str
    pid: int


class _Channel(Struct):
    name: str
    type: str | None
    healthy: bool
    problem: str
    workers: int


class _Audit(Struct):
    """`backlog` records are in Redis alone. At `limit`, new calls and Asks are refused."""

    archived: int
    backlog: int
    limit: int
    problem: str


class Status(Struct):
    ready: bool
    pending: int
    paired_people: int
    policy_problem: str
    loosened: list[str]
    roles: list[_Process]
    channels: list[_Channel]
    audit: _Audit


class StatusRoutes:
    def __init__(self, access: Access, approvals: Approvals, policy: PolicyFile, channels: Sequence[str]) -> None:
        self._access = access
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._policy = policy
        self._channels = channels

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/admin/status", self._status)]

    async def _status(self, request: web.Request) -> web.Response:
        await self._access.admit(request, READERS)
        await self._approvals.store.check_writable()
        beats = await self._approvals.presence.running()
        roster = await self._approvals.people.roster()
        own = (await self._policy.latest()).guardrails.loosening.named
        extent, limit = await self._approvals.audit.extent(), self._approvals.store.backlog_limit
        names = dict.fromkeys([*self._channels, *(beat.health.channel for beat in beats if beat.health.channel)])
        return reply(
            {
                "ready": extent.backlog < limit,
                "pending": await self._ledger.pending_count(),
                "paired_people": sum(bool(person.accounts) for person in roster.people.values()),
                "policy_problem": self._policy.problem,
                "loosened": list(dict.fromkeys([*own, *(flag for beat in beats for flag in beat.health.loosened)])),
                "roles": [to_builtins(beat.health) | {"host": beat.host, "pid": beat.pid} for beat in beats],
                "channels": [_channel_view(name, beats) for name in names],
                "audit": _Audit(extent.bookmark.seq, extent.backlog, limit, _archiver_problem(beats)),
            }
        )


def _archiver_problem(beats: Sequence[Heartbeat]) -> str:
    archivers = [beat for beat in beats if beat.health.role == "archiver"]
    if not archivers:
        return "No archiver runs, so records pile up in Redis. Start `sayso serve archiver`."
    # A killed archiver's last heartbeat outlives it for a while.
    return max(archivers, key=lambda beat: beat.at).health.problem


def _channel_view(name: str, beats: Sequence[Heartbeat]) -> dict[str, object]:
    workers = [beat.health for beat in beats if beat.health.channel == name]
    problem = channel_problem(name, beats)
    kind = workers[0].platform if workers else None
    return {"name": name, "type": kind, "healthy": not problem, "problem": problem, "workers": len(workers)}
