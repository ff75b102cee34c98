"""A route that needs people from several groups, from the policy's text to the last vote."""

import itertools

import pytest

from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.roster import Account, Person, Roster
from sayso_approvals.stores.people import Edit
from sayso_base.errors import BadInput
from sayso_engine.intake.audience import audience_of
from sayso_engine.intake.terms import terms_for_topic
from sayso_engine.model.callers import Caller
from sayso_engine.model.plain_asks import Question
from sayso_engine.policy.policy import all_of
from tests.support.engine.guarded import LOCAL
from tests.support.engine.policies import policy_of
from tests.support.enrolled import enrol, vote

BOTH = "require = { sre = 1, Security = 1 }"


@pytest.fixture
async def team(team, approvals):
    """ana, bo and cy are in sre, di in leads, eve in security, and max in both."""
    await enrol(approvals, "eve", groups=["security"])
    await enrol(approvals, "max", groups=["sre", "security"])
    team.route(BOTH)
    return team


async def ask_of(team, caller=LOCAL, **more):
    return await team.gate.ask(Question(title="Deploy?", **more), caller)


async def now(team, ask):
    return await team.approvals.ledger.get(ask.id)


@pytest.mark.parametrize("pair", ["ana eve", "eve ana", "max ana", "ana max", "max eve", "eve max"])
async def test_two_people_fill_the_two_places_in_either_order(team, pair):
    ask = await ask_of(team)
    first, second = pair.split()
    assert await team.allow(ask, first) is VoteResult.COUNTED
    await team.allow(ask, second)
    assert (await now(team, ask)).state is State.ALLOWED


async def test_a_person_in_both_groups_fills_one_place(team):
    ask = await ask_of(team)
    await team.allow(ask, "max")
    assert await team.allow(ask, "max") is VoteResult.REPEATED
    ask = await now(team, ask)
    assert ask.pending
    assert ask.places.wanted == ("sre", "Security")


async def test_two_from_one_group_wait_for_a_third_from_the_other(team):
    ask = await ask_of(team)
    for name in ("ana", "bo", "di"):
        await team.allow(ask, name)
    ask = await now(team, ask)
    assert ask.pending
    assert [each.person for each in ask.votes] == ["ana", "bo"]
    assert ask.counted == 1
    await team.allow(ask, "eve")
    assert (await now(team, ask)).state is State.ALLOWED


async def test_one_deny_closes_it_though_that_group_has_allowed(team, approvals):
    ask = await ask_of(team)
    await team.allow(ask, "ana")
    assert (await vote(approvals, ask, "bo", Choice.DENY)).ask.state is State.DENIED


async def test_a_vote_counts_for_the_groups_that_its_giver_is_in_now(team, approvals):
    ask = await ask_of(team)
    await team.allow(ask, "max")
    await approvals.people.edit("max", Edit(remove_groups=("security",)), by="test")
    await team.allow(ask, "ana")
    assert (await now(team, ask)).pending

    await approvals.people.edit("ana", Edit(add_groups=("security",)), by="test")
    assert (await now(team, ask)).pending, "an edit of groups allows nothing by itself"
    await team.allow(ask, "ana")
    assert (await now(team, ask)).state is State.ALLOWED


async def test_a_removed_persons_place_is_open_again(team, approvals):
    ask = await ask_of(team)
    await team.allow(ask, "eve")
    await approvals.people.remove("eve", by="test")
    assert (await now(team, ask)).counted == 0
    await team.allow(ask, "ana")
    assert (await now(team, ask)).places.wanted == ("Security",)


async def test_with_too_few_people_it_closes_at_once_and_names_the_group(team, approvals):
    await approvals.people.remove("eve", by="test")
    assert (await ask_of(team)).pending
    ask = await ask_of(team, requester="max")
    assert ask.state is State.UNDELIVERABLE
    assert "too few are in Security, not counting max" in ask.reason


@pytest.mark.parametrize(
    ("keys", "barred"), [(BOTH, ("ana",)), (f"{BOTH}\nself_approval = true", ()), ("require = { sre = 1 }", ())]
)
async def test_the_requester_is_barred_where_more_than_one_is_needed(team, keys, barred):
    team.route(keys)
    ask = await ask_of(team, await team.token("laptop", "ana"))
    assert ask.barred == barred
    assert (await team.allow(ask, "ana") is VoteResult.BARRED) == bool(barred)


@pytest.mark.parametrize("require", [{"sre": 1}, {"sre": 1, "security": 1}])
async def test_a_call_takes_the_route_too_and_is_offered_no_grant(team, require):
    places = ", ".join(f"{group} = {count}" for group, count in require.items())
    team.route(f'match = "Bash(make deploy)"\nrequire = {{ {places} }}')
    ask = await team.call("make deploy")
    assert dict(ask.route.require) == require
    assert ask.route.quorum == len(require)
    assert ask.offer is None


async def test_a_question_is_refused_where_more_than_one_is_needed(team):
    with pytest.raises(BadInput, match="needs 2 people"):
        await ask_of(team, options=["EU", "US"])
    team.route("require = { security = 1 }")
    assert (await ask_of(team, options=["EU", "US"])).pending


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (f'{BOTH}\ngroup = "sre"', "takes the place of `group`"),
        (f"{BOTH}\nquorum = 1", "takes the place of `group` and `quorum`"),
        (f'{BOTH}\nescalate = {{ after = "1m", group = "leads" }}', "cannot go with `escalate`"),
        ("require = {}", "require is empty"),
        ("require = { sre = 0 }", "sre must be at least 1"),
        ("require = { sre = 2, legal = -1 }", "legal must be at least 1"),
        ("require = { sre = true }", "require.*Expected `int`"),
        ("require = { sre = 1.5 }", "require.*Expected `int`"),
        ('require = ["sre", "security"]', "require: Expected `object`"),
        ('require = { "@requester" = 1 }', "is one person"),
        ('require = { "sre " = 1 }', "cannot name a group"),
        ("require = { sre = 1, SRE = 1 }", "sre and SRE are one group"),
    ],
)
def test_a_require_that_cannot_work_is_refused_with_its_cause(catalog, keys, cause):
    with pytest.raises(BadInput, match=cause):
        policy_of(f"[[route]]\n{keys}", catalog)


REQUIRING = [BOTH, f"{BOTH}\nself_approval = true", "require = { SRE = 2 }", "require = { leads = 1 }"]
OTHERS = [
    "",
    "quorum = 3",
    "self_approval = true",
    'group = "security"\nquorum = 2',
    'group = "leads"\nescalate = { after = "1m", group = "sre" }',
]


@pytest.mark.parametrize("caller", [Caller("t", "laptop", "0"), Caller("w", "deploys", requester="p0")])
def test_while_the_policy_changes_those_who_can_allow_could_under_each_version(catalog, caller):
    groups = ["sre", "sre", "sre", "sre security", "security", "security", "leads", "leads", "leads", "leads"]
    paired = (Account(channel="chat", platform="slack", id="x"),)
    people = [
        Person(id=str(at), name=f"p{at}", groups=tuple(each.split()), accounts=paired) for at, each in enumerate(groups)
    ]
    roster = Roster("", people)
    voters = [each for size in range(1, 5) for each in itertools.combinations("01234567", size)]

    def enough(*versions):
        terms = terms_for_topic(all_of(versions), caller.name, "prod")
        audience = audience_of(terms.rule, caller, "", roster, bars_workload=terms.bars_workload)
        assert roster.suffice(roster.people, audience.route)
        return {each for each in voters if roster.suffice(each, audience.route)}

    policies = {keys: policy_of(f"[[route]]\n{keys}", catalog) for keys in REQUIRING + OTHERS}
    alone = {keys: enough(policy) for keys, policy in policies.items()}
    for old, new in itertools.permutations(policies, 2):
        if old in REQUIRING or new in REQUIRING:
            assert enough(policies[old], policies[new]) <= alone[old] & alone[new], (old, new)
