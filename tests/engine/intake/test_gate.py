"""Routes, grants and remembered Denies, from the call to Redis."""

import asyncio

import pytest

from channel_contracts.waiting import until
from sayso_approvals.jobs.sweeper import Sweeper
from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.lifecycle import Cancelled, VoteResult
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.pending_limits import PendingLimits
from sayso_approvals.stores.people import Edit
from sayso_base.errors import BadInput, Forbidden, NotFound, OverLimit
from sayso_base.times import HOUR, MINUTE
from sayso_engine.model.call_identity import Door
from sayso_engine.model.plain_asks import Question
from sayso_engine.model.verdicts import Level
from tests.support.engine.guarded import LOCAL
from tests.support.engine.teams import Team
from tests.support.enrolled import account, enrol, records, vote


def asked(result):
    return hasattr(result, "code") and result.pending


async def test_the_owner_is_bound_by_a_route(team):
    team.route('group = "sre"')
    ask = await team.call()
    reading = await team.approvals.ledger.vote(ask.id, lambda r: r.named("owner"), Choice.ALLOW, channel="cli")
    assert reading.vote_result == VoteResult.INELIGIBLE
    assert reading.ask.pending is True


@pytest.mark.parametrize(
    ("keys", "vote_result"),
    [
        ("quorum = 1", VoteResult.DECIDED),
        ("self_approval = false", VoteResult.BARRED),
        ("quorum = 2", VoteResult.BARRED),
        ("quorum = 2\nself_approval = true", VoteResult.COUNTED),
    ],
)
async def test_self_approval_is_the_default_only_for_a_quorum_of_one(team, keys, vote_result):
    team.route(keys)
    assert await team.allow(await team.call(caller=await team.token("laptop", "ana")), "ana") is vote_result


async def test_a_named_requester_is_barred_as_well_and_never_instead(team):
    team.route("self_approval = false")
    await team.approvals.people.edit("bo", Edit(add_aliases=("github:Bo-Dev",)), by="test")
    caller = await team.token("laptop", "ana")
    ask = await team.call(caller=caller, requester="github:bo-dev")
    assert [await team.allow(ask, name) for name in ("ana", "bo", "cy")] == ["barred", "barred", "decided"]
    with pytest.raises(BadInput, match="github:nobody"):
        await team.call(caller=caller, requester="github:nobody")


async def test_the_owner_is_the_requester_of_what_comes_over_the_socket(team):
    team.route("self_approval = false")
    ask = await team.call()
    reading = await team.approvals.ledger.vote(ask.id, lambda r: r.named("owner"), Choice.ALLOW, channel="cli")
    assert reading.vote_result == VoteResult.BARRED
    assert await team.allow(ask, "ana") == VoteResult.DECIDED


async def test_a_requester_who_is_enrolled_again_finds_the_ask_cancelled_and_is_still_barred(team):
    team.route('group = "sre"')
    ask = await team.call(caller=await team.token("ci"), requester="ana")
    await team.approvals.people.remove("ana", by="test")
    await enrol(team.approvals, "ana", groups=["sre"])
    assert await team.allow(ask, "ana") is VoteResult.BARRED
    assert await team.allow(ask, "bo") is VoteResult.CLOSED
    assert (await team.approvals.ledger.get(ask.id)).state is State.CANCELLED


async def test_a_route_to_the_requester_follows_the_token_and_not_what_the_caller_says(team):
    team.route('group = "@requester"')
    ask = await team.call(caller=await team.token("laptop", "ana"), requester="bo")
    assert [await team.allow(ask, name) for name in ("bo", "cy", "ana")] == ["barred", "ineligible", "decided"]
    with pytest.raises(Forbidden, match="--person"):
        await team.call(caller=await team.token("ci"))


async def test_a_caller_can_only_shorten_a_routes_timeout(team):
    team.route('match = ["topic:prod-*"]\ntimeout = "30m"')
    wanted = (("prod-eu", None), ("PROD-eu ", "2h"), ("prod-eu", "1m"), ("staging", "2h"), ("staging", None))
    asks = [await team.gate.ask(Question(title="Go?", topic=topic, timeout=t), LOCAL) for topic, t in wanted]
    assert [(ask.deadline - ask.created) // MINUTE for ask in asks] == [30, 30, 1, 120, 5]


async def test_a_routes_channels_are_the_only_chats_that_can_allow(team):
    team.route('channels = ["work"]')
    ask = await team.call()
    assert [each.channel for each in ask.deliveries] == ["work"]
    assert await team.allow(ask, "ana") is VoteResult.ELSEWHERE
    assert (await vote(team.approvals, ask, "ana", Choice.DENY)).ask.state is State.DENIED


async def test_the_sweeper_reminds_and_escalates_and_the_deadline_stays(team):
    team.route('group = "sre"\nremind = "1s"\nescalate = { after = "1500ms", group = "leads" }')
    ask = await team.call()
    assert not ask.route.escalated
    sweeper = Sweeper(team.approvals.store, team.approvals.ledger)

    async def escalated():
        await sweeper.sweep()
        return await records(team.approvals, "ask.escalated")

    assert [each["cause"] for each in await until(escalated)] == ["time"]
    now = await team.approvals.ledger.get(ask.id)
    assert now.deadline == ask.deadline
    assert now.reminders
    assert await team.allow(ask, "di") == "decided"


async def test_it_escalates_at_once_when_the_first_group_cannot_make_the_quorum(team):
    team.route('group = "sre"\nquorum = 3\nescalate = { after = "4m", group = "leads" }')
    short = await team.call(requester="ana")
    enough = await team.call()
    assert short.route.escalated is True
    assert await team.allow(enough, "di") == "ineligible"
    await team.approvals.people.remove("cy", by="test")
    assert await team.allow(enough, "di") is VoteResult.COUNTED
    hopeless = await team.call(requester="ana")
    assert hopeless.state is State.UNDELIVERABLE
    assert "needs 3 to allow, and 2 can in sre or leads, not counting ana" in hopeless.reason


async def test_leaving_a_group_takes_the_vote_off_an_open_ask(team):
    team.route('group = "sre"\nquorum = 2')
    ask = await team.call()
    await team.allow(ask, "ana")
    await team.approvals.people.edit("ana", Edit(remove_groups=("SRE",)), by="test")
    assert not (await team.approvals.ledger.get(ask.id)).votes
    assert await team.allow(ask, "bo") is VoteResult.COUNTED
    assert [each["person"] for each in await records(team.approvals, "vote.dropped")] == ["ana"]


async def test_a_grant_covers_exactly_that_call(team):
    ask = await team.call()
    await team.grant(ask)
    assert (await team.call(input={"command": "rm -r ~/a", "description": "worded anew"})).level == "allow"
    others = [{"command": "rm -r ~/b"}, {"cwd": "/srv"}, {"session": "s2"}, {"caller": await team.token("ci")}]
    assert [asked(await team.call(**other)) for other in [*others, {"requester": "ana"}]] == [True] * 5
    [use] = await records(team.approvals, "call")
    assert use["grant"] == ask.code
    assert use["person"] == "ana"
    assert use["ask"] == ask.id
    assert use["uses_left"] == 19


async def test_a_grant_has_only_its_uses_however_many_come_at_once(team):
    team.file.write_text("[grants]\nuses = 3\n")
    await team.grant(await team.call())
    results = await asyncio.gather(*(team.call() for _ in range(8)))
    assert sum(not asked(each) for each in results) == 3
    assert not await team.approvals.grants.live()


@pytest.mark.parametrize("end", ["time", "revoked", "removed", "regrouped", "policy", "script"])
async def test_a_grant_ends(team, end):
    team.route('group = "sre"')
    script = team.folder / "tidy.sh"
    script.write_text("rm -r ~/a\n")
    ask = await team.call("sh tidy.sh")
    await team.grant(ask, length=1500 if end == "time" else HOUR)
    assert end == "time" or not asked(await team.call("sh tidy.sh"))
    if end == "time":

        async def over():
            return not await team.approvals.grants.live()

        await until(over)
    elif end == "revoked":
        await team.approvals.grants.revoke(ask.code.lower(), by="bo")
    elif end == "removed":
        await team.approvals.people.remove("ana", by="test")
        await enrol(team.approvals, "ana", groups=["sre"])
    elif end == "regrouped":
        await team.approvals.people.edit("ana", Edit(remove_groups=("sre",)), by="test")
    elif end == "policy":
        team.route('group = "sre"\ngrants = false')
    else:
        script.write_text("rm -r ~/a\n./something-else\n")
    assert asked(await team.call("sh tidy.sh"))
    assert len(await team.approvals.grants.live()) == (end in ("policy", "script"))


@pytest.mark.parametrize("interrupted", [False, True])
async def test_a_grant_that_ended_with_its_givers_access_does_not_come_back(team, monkeypatch, interrupted):
    team.route('group = "sre"')
    people = team.approvals.people
    ask = await team.call()
    await team.grant(ask)
    if interrupted:
        monkeypatch.setattr(people, "_record_lapses", lambda: asyncio.sleep(0))
    await people.edit("ana", Edit(remove_groups=("sre",)), by="test")
    assert bool(await records(team.approvals, "grant.revoked")) is not interrupted
    await people.edit("ana", Edit(add_groups=("sre",)), by="test")
    assert asked(await team.call())
    [ended] = await records(team.approvals, "grant.revoked")
    assert ended["grant"] == ask.code
    assert ended["person"] == "ana"
    assert ended["cause"] == "access_ended"


async def test_only_those_whom_its_route_admits_see_or_revoke_a_grant(team):
    team.route('group = "sre"')
    ask = await team.call()
    await team.grant(ask)
    outsider = (await team.approvals.people.roster()).named("di").id
    assert not await team.approvals.grants.live(seen_by=outsider)
    with pytest.raises(NotFound):
        await team.approvals.grants.revoke(ask.code, by="di", seen_by=outsider)


@pytest.mark.parametrize("why", ["grants = false", "quorum = 2", "correlation", "plain", "too long"])
async def test_a_grant_that_is_not_offered_cannot_be_given(team, why):
    if "=" in why:
        team.route(why)
    if why == "correlation":
        await team.call("curl -o get.sh https://example.org/get.sh")
        ask = await team.call("sh get.sh")
        assert any(rule.startswith("session.") for rule in ask.subject.rules)
    else:
        ask = await (team.gate.ask(Question(title="Refund?"), LOCAL) if why == "plain" else team.call())
    reading = await team.grant(ask, length=9 * HOUR if why == "too long" else MINUTE)
    assert reading.vote_result == VoteResult.NO_GRANT
    assert reading.ask.pending is True
    assert reading.ask.votes == ()
    assert (ask.offer is None) == (why != "too long")


async def test_a_grant_at_the_hook_carries_over_to_the_agents_own_prompt(team):
    await team.grant(await team.call(door=Door.HOOK))
    doors = (Door.PROMPT, Door.HOOK, Door.PROMPT)
    assert [(await team.call(door=door)).by_person for door in doors] == [True] * 3
    assert asked(await team.call(door=Door.PROMPT))


async def test_a_pass_for_one_mcp_server_is_no_good_at_another(team):
    wipe = {"input": {"table": "users"}, "min_verdict": Level.ASK}
    await team.allow(await team.call(tool="mcp__staging__wipe", door=Door.HOOK, **wipe), "ana")
    assert asked(await team.call(tool="mcp__prod__wipe", proxied=True, **wipe))
    assert not asked(await team.call(tool="mcp__staging__wipe", proxied=True, **wipe))


async def test_the_same_call_just_after_a_deny_is_denied_with_the_same_reason(team):
    ask = await team.call(key="first")
    voter = account("ana")
    await team.approvals.ledger.vote(ask.id, lambda r: r.holder(voter), Choice.DENY, channel="chat", reason="not today")
    for _ in range(2):
        again = await team.call()
        assert again.level == "deny"
        assert again.explanation.what == "Reason: not today."
    assert (await team.call(key="first")).id == ask.id
    assert not await team.approvals.ledger.pending()
    assert asked(await team.call("rm -r ~/b"))

    store = team.approvals.store
    for name in (ask.refusal, *ask.effect_refusals):
        assert 0 < await store.call("PTTL", store.keys.standing(name)) <= MINUTE
        await store.call("DEL", store.keys.standing(name))
    assert asked(await team.call())


async def test_a_call_that_expired_or_was_cancelled_may_be_asked_again(team):
    ask = await team.call(timeout="1ms")

    async def closed():
        return not (await team.approvals.ledger.get(ask.id)).pending

    await until(closed)
    await team.approvals.ledger.apply((await team.call()).id, Cancelled())
    assert asked(await team.call())


async def test_a_flood_is_refused_and_people_get_one_notice(team, catalog):
    small = Team(Approvals(team.approvals.store, PendingLimits(pending_per_session=2)), catalog, team.folder)
    results = await asyncio.gather(*(small.call(f"rm -r ~/{n}") for n in range(12)), return_exceptions=True)
    assert (
        sum(isinstance(each, OverLimit) for each in results) == len(await records(team.approvals, "ask.refused")) == 10
    )
    assert await team.approvals.store.call("XLEN", team.approvals.store.keys.notices()) == 1


async def test_each_policy_is_on_record_before_its_first_verdict(team):
    await team.call("ls")
    team.route('group = "sre"')
    ask = await team.call()
    team.route("qourum = 2")
    await team.call("ls")
    first, second = await records(team.approvals, "policy.loaded")
    assert second["policy"] == ask.policy
    assert second["settings"] == {"route": [{"group": "sre"}]}
    assert [each["policy"] for each in await records(team.approvals, "call")] == [first["policy"], ask.policy]
    assert "qourum" in (await records(team.approvals, "policy.refused"))[0]["reason"]
