"""How the roles and channels are."""

from collections.abc import Sequence

from aiohttp import web
from msgspec.structs import asdict

from sayso.server.api import replies
from sayso.server.api.access import ADMINS, READERS, Identity
from sayso.server.api.operations import Operation
from sayso.server.api.routes import HttpRoute
from sayso.server.policy_review import PolicyReview
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.presence import Heartbeat, channel_problem
from sayso_engine.intake.policy_file import PolicyFile


class StatusRoutes:
    """`/v1/admin/status`."""

    def __init__(self, approvals: Approvals, policy: PolicyFile, channels: Sequence[str]) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._policy = policy
        self._review = PolicyReview()
        self._channels = channels

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute(
                "GET",
                "/v1/admin/status",
                READERS,
                self._status,
                gives=replies.Status,
                sign_ins=ADMINS,
                operation=Operation("getStatus", "Roles, channels and counts"),
            ),
        ]

    async def _status(self, _: web.Request, identity: Identity) -> replies.Status:
        await self._approvals.store.check_writable()
        beats = await self._approvals.presence.running()
        roster = await self._approvals.people.roster()
        policy = await self._policy.latest()
        flags = list(policy.guardrails.loosening.named)
        extent = await self._approvals.audit.extent()
        limit = self._approvals.store.backlog_limit
        channels = list(self._channels)
        for beat in beats:
            flags += beat.health.loosened
            if beat.health.channel:
                channels.append(beat.health.channel)
        return replies.Status(
            ready=extent.backlog < limit,
            pending=await self._ledger.pending_count(),
            paired_people=sum(1 for person in roster.people.values() if person.accounts),
            policy_problem=self._policy.problem,
            policy_warnings=await self._review.warnings(policy),
            loosened=list(dict.fromkeys(flags)),
            roles=[replies.Process(**asdict(beat.health), host=beat.host, pid=beat.pid) for beat in beats],
            channels=[_channel(name, beats) for name in dict.fromkeys(channels)],
            audit=replies.Audit(extent.bookmark.seq, extent.backlog, limit, _archiver_problem(beats)),
        )


def _archiver_problem(beats: Sequence[Heartbeat]) -> str:
    archivers = [beat for beat in beats if beat.health.role == "archiver"]
    if not archivers:
        return "No archiver runs, so records pile up in Redis. Start `sayso serve archiver`."
    # A killed archiver's last heartbeat outlives it for a while.
    return max(archivers, key=lambda beat: beat.at).health.problem


def _channel(name: str, beats: Sequence[Heartbeat]) -> replies.Channel:
    workers = [beat.health for beat in beats if beat.health.channel == name]
    problem = channel_problem(name, beats)
    platform = workers[0].platform if workers else None
    return replies.Channel(name=name, type=platform, healthy=not problem, problem=problem, workers=len(workers))
