"""How the roles and channels are."""

from collections.abc import Sequence

from aiohttp import web
from msgspec.structs import asdict

from sayso.server.api import replies
from sayso.server.api.access import ADMINS, READERS, Identity
from sayso.server.api.operations import Operation
from sayso.server.api.routes import HttpRoute
from sayso.server.gateway.freezes import freezes_seen_by
from sayso.server.gateway.views import hold_reply
from sayso.server.policy_review import PolicyReview
from sayso_approvals.model.holds import Hold
from sayso_approvals.model.roster import Roster
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.presence import QUESTIONS, Heartbeat, blind_to_holds, channel_problem, differing_policies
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
        holds = (await self._approvals.holds.holds()).on_sessions
        freezes = await self._approvals.freezes.standing()
        holds_problem = ""
        if holds or freezes:
            holds_problem = blind_to_holds(beats)
        return replies.Status(
            ready=extent.backlog < limit,
            pending=await self._ledger.pending_count(),
            paired_people=sum(1 for person in roster.people.values() if person.accounts),
            policy_problem=self._policy.problem,
            policy_warnings=await self._review.warnings(policy),
            loosened=list(dict.fromkeys(flags)),
            roles=[_process(beat) for beat in beats],
            channels=[_channel(name, beats) for name in dict.fromkeys(channels)],
            audit=replies.Audit(extent.bookmark.seq, extent.backlog, limit, _archiver_problem(beats)),
            holds=[hold_reply(hold) for hold in await self._holds_seen_by(identity, holds, roster)],
            holds_problem=holds_problem,
            freezes=freezes_seen_by(identity, freezes),
            policies_differ=differing_policies(beats),
        )

    async def _holds_seen_by(self, identity: Identity, holds: Sequence[Hold], roster: Roster) -> list[Hold]:
        """Those on all of the viewer's sessions, and then those on single ones."""
        if identity.caller.topics:
            return []
        viewer = identity.viewer(roster)
        single = [hold for hold in holds if hold.scope.session and viewer.has(hold.scope.caller_id, roster)]
        return await self._approvals.steering.holds_on_all(viewer) + single


def _process(beat: Heartbeat) -> replies.Process:
    return replies.Process(**asdict(beat.health), host=beat.host, pid=beat.pid, can=beat.can)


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
    outdated = _outdated(name, beats)
    return replies.Channel(
        name=name, type=platform, healthy=not problem, problem=problem, workers=len(workers), outdated=outdated
    )


def _outdated(name: str, beats: Sequence[Heartbeat]) -> str:
    for beat in beats:
        if beat.health.channel == name and QUESTIONS not in beat.can:
            return (
                f"Its worker on {beat.host} (pid {beat.pid}) runs an older Sayso, which shows no questions. "
                "Upgrade Sayso there, and restart that worker."
            )
    return ""
