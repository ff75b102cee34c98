"""A plain Ask cannot get around its route by how its topic is spelt."""

import re

import pytest

from sayso_approvals.model.asks import Choice, State, Subject
from sayso_base.errors import BadInput, Forbidden
from sayso_base.times import HOUR, MINUTE
from sayso_engine.intake.personal_asks import AgentSession, PersonalAsks
from sayso_engine.intake.terms import terms_for_rules, terms_for_topic
from sayso_engine.model.callers import Caller
from sayso_engine.model.plain_asks import Question
from sayso_engine.policy.policy import all_of
from tests.support.engine.guarded import LOCAL
from tests.support.engine.policies import policy_of
from tests.support.enrolled import records, vote

DENY = 'unrouted = "deny"\n'
ROUTES = """
[[route]]
match = "topic:prod-*"
group = "sre"
quorum = 2

[[route]]
match = "topic:staging"

[[route]]
match = "topic:billing"
callers = "ci"
"""


async def ask_on(team, topic, caller=LOCAL, key="", **more):
    return await team.gate.ask(Question(title="Deploy?", topic=topic, **more), caller, key=key)


@pytest.mark.parametrize(
    ("topic", "told"),
    [
        ("prd-europe-west", "topic 'prd-europe-west', .* nearest that a route has is 'prod-\\*'"),
        ("stagign", "nearest that a route has is 'staging'"),
        ("billing", "nearest that a route has is 'staging'"),
        ("", "an Ask with no topic, .* such as 'prod-\\*'"),
        ("  ", "an Ask with no topic"),
        ("a\nAllowed by ana", "'a⟨newline⟩Allowed by ana'"),
    ],
)
async def test_an_ask_that_no_route_takes_is_denied_on_record_and_shown_to_nobody(team, approvals, topic, told):
    team.file.write_text(ROUTES)
    assert (await ask_on(team, topic)).pending

    team.file.write_text(DENY + ROUTES)
    ask = await ask_on(team, topic)
    assert ask.state is State.DENIED
    assert re.search(told, ask.reason)
    assert not ask.deliveries
    [closed] = await records(approvals, "ask.closed")
    assert closed["reason"] == ask.reason


async def test_a_policy_with_no_route_for_topics_says_so(team):
    team.file.write_text(DENY)
    assert "No route for the caller local names a topic" in (await ask_on(team, "prod", options=["a"])).reason


async def test_calls_content_and_an_agents_own_questions_are_asked_as_before(team, catalog):
    team.file.write_text(DENY + ROUTES)
    assert (await team.call()).pending
    assert not terms_for_rules(policy_of(DENY + ROUTES, catalog), "local", ["model.unsure"]).refusal
    personal = PersonalAsks(team.intake)
    session = AgentSession(caller=LOCAL, id="s", agent="codex", cwd="", host="", home="")
    person = await personal.person(session)
    assert (await personal.open(Subject(title="Which?"), session, person, key="", longest=MINUTE)).pending


async def test_a_retry_under_its_key_asks_once_the_policy_is_mended_and_then_finds_that_ask(team):
    team.file.write_text(DENY)
    assert (await ask_on(team, "prod-eu", key="run-7")).state is State.DENIED
    team.file.write_text(DENY + ROUTES)
    asked = await ask_on(team, "prod-eu", key="run-7")
    assert asked.pending
    team.file.write_text(DENY)
    assert (await ask_on(team, "prod-eu", key="run-7")).id == asked.id


async def test_a_key_brings_back_no_allow_on_a_topic_that_is_now_refused(team, approvals):
    allowed = await vote(approvals, await ask_on(team, "prod-eu", key="run-7"), "ana", Choice.ALLOW)
    assert allowed.ask.state is State.ALLOWED
    team.file.write_text(DENY)
    assert (await ask_on(team, "prod-eu", key="run-7")).state is State.DENIED


@pytest.mark.parametrize("topic", ["PROD-eu", " prod-eu\t", "\u00a0prod-eu", "prod-é"])
async def test_letter_case_and_outer_blanks_do_not_count(team, topic):
    team.file.write_text(DENY + ROUTES)
    assert (await ask_on(team, topic)).route.quorum == 2


@pytest.mark.parametrize("rest", ["", "[[route]]\n"])
@pytest.mark.parametrize(
    ("topic", "character"),
    [
        ("\u200bprod-eu", "ZERO WIDTH SPACE"),
        ("pr\u3164od-eu", "HANGUL FILLER"),
        ("pr\x00od-eu", "NULL"),
        ("pr\u043ed-eu", "CYRILLIC SMALL LETTER O"),
        ("\u0420ROD-eu", "CYRILLIC CAPITAL LETTER ER"),
        ("\uff50rod-eu", "FULLWIDTH"),
        ("prod\u2011eu", "NON-BREAKING HYPHEN"),
    ],
)
def test_a_topic_that_only_looks_like_a_routes_falls_to_no_later_route_and_not_to_anyone(
    catalog, topic, character, rest
):
    refusal = terms_for_topic(policy_of(DENY + ROUTES + rest, catalog), "local", topic).refusal
    assert "only looks like 'prod-*' of route 1" in refusal
    assert character in refusal


def test_without_the_setting_no_topic_is_refused_for_its_looks(catalog):
    policy = policy_of('[[route]]\nmatch = "topic:c*"\n[[route]]\nmatch = "topic:сборка"', catalog)
    assert terms_for_topic(policy, "local", "сборка").route == 2


@pytest.mark.parametrize("topic", ["прод", "本番", "résumé", "ship-🚀"])
def test_a_topic_in_any_script_takes_its_own_route(catalog, topic):
    text = f'{DENY}{ROUTES}[[route]]\nmatch = ["topic:resume", "topic:ship-🔥"]\n[[route]]\nmatch = "topic:{topic}"'
    assert terms_for_topic(policy_of(text, catalog), "local", topic).route == 5


@pytest.mark.parametrize(("glob", "topic"), [("prod-?", "prod- "), ("prod-?", "prod-ß"), ("[!s]*", "Staging")])
async def test_a_token_reaches_no_topic_that_a_route_with_the_same_glob_would_miss(team, glob, topic):
    team.route(f'match = "topic:{glob}"\nquorum = 2')
    limited = Caller("t", "ci", topics=(glob,))
    assert (await ask_on(team, "prod-1", limited)).route.quorum == 2
    with pytest.raises(Forbidden):
        await ask_on(team, topic, limited)


@pytest.mark.parametrize("order", [1, -1])
def test_while_the_policy_changes_a_refusal_and_the_shorter_receipt_hold(catalog, order):
    strict = policy_of(f'{DENY}receipt_ttl = "5m"\n{ROUTES}', catalog)
    lax = policy_of(f'{ROUTES}[[route]]\nmatch = "topic:new"', catalog)
    changing = all_of([strict, lax][::order])
    assert terms_for_topic(changing, "local", "new").refusal
    assert terms_for_topic(changing, "local", "prod-eu").receipt_life == 5 * MINUTE


@pytest.mark.parametrize(
    ("top", "route", "life"),
    [("", "", HOUR), ('receipt_ttl = "10m"', "", 10 * MINUTE), ('receipt_ttl = "10m"', 'receipt_ttl = "2h"', 2 * HOUR)],
)
async def test_a_receipt_lasts_as_long_as_its_route_or_else_the_policy_says(team, top, route, life):
    team.file.write_text(f"{top}\n[[route]]\n{route}")
    assert (await ask_on(team, "prod", subject="v1")).subject.artifact.receipt_life == life


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('unrouted = "allow"', "unrouted: 'allow' is not a choice"),
        ('unrouted = "deni"', "Did you mean 'deny'"),
        ('receipt_ttl = "8d"', "receipt_ttl: the longest is 7 days"),
        ('[[route]]\nreceipt_ttl = "8d"', "route 1: receipt_ttl: the longest"),
        ("receipt_ttl = 0", "not a duration above zero"),
        ('[[test]]\ntopic = "a"\nverdict = "ask"\nunrouted = "deny"', "unknown key 'test.unrouted'"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(catalog, text, cause):
    with pytest.raises(BadInput, match=cause):
        policy_of(text, catalog)
