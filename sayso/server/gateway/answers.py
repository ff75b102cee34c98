"""The routes for reading and answering Asks, and for the grants that answers leave."""

from contextlib import suppress

from aiohttp import web

from sayso.server.api import replies
from sayso.server.api.access import APPROVERS, READERS, Admission, Identity
from sayso.server.api.operations import Operation, Parameter
from sayso.server.api.routes import HttpRoute
from sayso.server.gateway.views import ask_reply
from sayso.server.gateway.votes import UNFIT, NewVote
from sayso.server.http.wire import read_body
from sayso_approvals.model.asks import CLI
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.roster import Person, Roster
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.ledger import Reading
from sayso_base.errors import BadInput, Conflict, Forbidden, NotFound
from sayso_channels.cards import wording

_CODE = Parameter("path", "code", "The Ask's code or id.")


class AnswerRoutes:
    """`/v1/admin/asks` and `/v1/admin/grants`."""

    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute(
                "GET",
                "/v1/admin/asks",
                READERS,
                self._queue,
                gives=list[replies.Ask],
                sign_ins=APPROVERS,
                operation=Operation("listAsks", "The pending Asks"),
            ),
            HttpRoute(
                "GET",
                "/v1/admin/asks/{code}",
                READERS,
                self._ask,
                gives=replies.Ask,
                sign_ins=APPROVERS,
                operation=Operation("inspectAsk", "Any one Ask", parameters=[_CODE]),
            ),
            HttpRoute(
                "POST",
                "/v1/admin/asks/{code}/votes",
                APPROVERS,
                self._vote,
                takes=NewVote,
                gives=replies.AnsweredAsk,
                sign_ins=APPROVERS,
                handler_admits=True,
                operation=Operation("vote", "Answer as the token's person", parameters=[_CODE], errors=[409]),
            ),
            HttpRoute(
                "GET",
                "/v1/admin/grants",
                READERS,
                self._grants,
                gives=list[replies.Grant],
                sign_ins=APPROVERS,
                operation=Operation("listGrants", "The grants that stand"),
            ),
            HttpRoute(
                "DELETE",
                "/v1/admin/grants/{code}",
                APPROVERS,
                self._revoke,
                gives=replies.Grant,
                sign_ins=APPROVERS,
                operation=Operation("revokeGrant", "End the grant on an Ask", parameters=[_CODE]),
            ),
        ]

    async def _queue(self, _: web.Request, identity: Identity) -> list[replies.Ask]:
        roster = await self._approvals.people.roster()
        pending = await self._ledger.pending()
        return [ask_reply(ask) for ask in pending if identity.may_read(ask, roster)]

    async def _ask(self, request: web.Request, identity: Identity) -> replies.Ask:
        reading = await self._read(request)
        identity.caller.check_topic(reading.ask.subject.topic)
        if not identity.may_read(reading.ask, reading.roster):
            raise Forbidden(f"{reading.ask.code} is for other people to answer.")
        return ask_reply(reading.ask)

    async def _vote(self, request: web.Request, admission: Admission) -> replies.AnsweredAsk:
        if outsider := await admission.outsider(request):
            # Such a token answers for nobody, so all that this can do is to put the attempt on record.
            with suppress(BadInput, NotFound):
                await self._cast(request, outsider)
        identity = await admission.admit(request)
        reading = await self._cast(request, identity)
        identity.caller.check_topic(reading.ask.subject.topic)
        message = wording.vote_reply(reading.ask, reading.vote_result, reading.roster)
        if reading.vote_result in (VoteResult.DECIDED, VoteResult.COUNTED):
            return replies.AnsweredAsk(**ask_view(reading.ask), message=message)
        if reading.vote_result in (VoteResult.CLOSED, VoteResult.REPEATED):
            raise Conflict(message)
        if reading.vote_result in (VoteResult.NO_ANSWER, VoteResult.UNFIT):
            raise BadInput(message)
        raise Forbidden(message)

    async def _cast(self, request: web.Request, identity: Identity) -> Reading:
        """Raises `BadInput` for an answer that does not fit, once that is on record."""
        vote = await read_body(request, NewVote)
        vote.check()
        ask = (await self._read(request)).ask

        def voter(roster: Roster) -> Person | None:
            if not identity.caller.reaches(ask.subject.topic):
                return None
            return identity.person(roster)

        fault = ""
        try:
            answer = vote.answer_to(ask.subject.form)
        except BadInput as error:
            # The vote is cast all the same, so that only someone who may answer learns what would fit.
            fault = str(error)
            answer = UNFIT
        reading = await self._ledger.vote(
            ask.id,
            voter,
            vote.choice,
            channel=identity.channel,
            account=identity.caller.name,
            reason=vote.note or vote.reason,
            grant=vote.grant_length(),
            via=identity.chat or CLI,
            like=vote.like,
            answer=answer,
        )
        if fault and reading.vote_result is VoteResult.UNFIT:
            raise BadInput(f"Nothing was decided. {fault}")
        return reading

    async def _read(self, request: web.Request) -> Reading:
        ask_id = await self._ledger.id_for(request.match_info["code"])
        return await self._ledger.read(ask_id)

    async def _grants(self, _: web.Request, identity: Identity) -> list[replies.Grant]:
        # Grants cover calls, and a call has no topic.
        if identity.caller.topics:
            return []
        grants = await self._approvals.grants.live(seen_by=identity.limited_to)
        return [replies.Grant(**grant.view()) for grant in grants]

    async def _revoke(self, request: web.Request, identity: Identity) -> replies.Grant:
        identity.caller.check_topic("")
        code = request.match_info["code"]
        grant = await self._approvals.grants.revoke(code, by=identity.actor, seen_by=identity.limited_to)
        return replies.Grant(**grant.view())
