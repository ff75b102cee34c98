"""For the minute after a Deny, the same deed in other words gets the same Deny."""

from msgspec.structs import replace

from sayso_approvals.model.asks import Ask, Choice
from sayso_approvals.model.lifecycle import Cancelled
from sayso_approvals.stores.standing_answers import REFUSAL_LIFE
from sayso_engine.model.call_identity import Door
from sayso_engine.model.verdicts import Level
from tests.support.enrolled import records, vote


async def denied(team, command, **more):
    ask = await team.call(command, **more)
    await vote(team.approvals, ask, "ana", Choice.DENY)
    return ask


async def test_a_respelling_gets_the_same_deny_and_no_card(team):
    ask = await denied(team, "git push --force")
    exact = await team.call("git push --force")
    for given in ({"command": "git push -f"}, {"command": "git push --force", "timeout": 60000, "description": "Push"}):
        verdict = await team.call(input=given)
        assert verdict.level is Level.DENY
        assert verdict.rules == ("ask.just_denied", "git.force_push")
        assert verdict.explanation == exact.explanation
    assert await team.approvals.ledger.pending() == []
    last = (await records(team.approvals, "call"))[-1]
    assert last["code"] == ask.code
    assert last["person"] == "ana"


async def test_another_target_session_host_or_caller_is_asked_afresh(team):
    await denied(team, "git push --force")
    assert isinstance(await team.call("git push -f origin other"), Ask)
    assert isinstance(await team.call("git push -f", session="s2"), Ask)
    assert isinstance(await team.call("git push -f", host="elsewhere"), Ask)
    assert isinstance(await team.call("git push -f", caller=await team.token("laptop")), Ask)


async def test_the_refusal_of_an_effect_lasts_a_minute(team):
    ask = await denied(team, "git push --force")
    found = await team.approvals.standing.find(ask.effect_refusals)
    assert {each.answer.expires - each.answer.given for each in found} == {REFUSAL_LIFE}


async def test_only_a_persons_deny_rules_out_a_respelling(team):
    ask = await team.call("git push --force")
    await team.approvals.ledger.apply(ask.id, Cancelled())
    assert isinstance(await team.call("git push -f"), Ask)


async def test_what_would_be_allowed_stays_allowed(team):
    granted = await team.call("git push -f")
    passed = await team.call("git push -qf", door=Door.HOOK)
    await denied(team, "npm test && git push --force")
    await team.grant(granted)
    await team.allow(passed, "bo")
    assert (await team.call("npm test")).level is Level.ALLOW
    assert (await team.call("git push -f")).level is Level.ALLOW
    assert (await team.call("git push -qf", door=Door.PROMPT)).level is Level.ALLOW


async def test_a_retry_under_its_key_still_finds_its_own_ask(team):
    waiting = await team.call("git push -f", key="k")
    await denied(team, "git push --force")
    assert (await team.call("git push -f", key="k")).id == waiting.id


async def test_a_relayed_prompt_that_no_rule_flags_is_ruled_out_too(team):
    await denied(team, "make deploy", door=Door.PROMPT)
    again = await team.call(input={"command": "cd . && make 'deploy'", "timeout": 5}, door=Door.PROMPT)
    assert again.level is Level.DENY
    assert isinstance(await team.call("make test", door=Door.PROMPT), Ask)


async def test_a_deny_of_an_ask_of_format_1_holds_for_its_exact_call(team):
    ask = await team.call("git push --force")
    await team.store_as(replace(ask, effect_refusals=(), covers=None))
    await vote(team.approvals, ask, "ana", Choice.DENY)
    assert (await team.call("git push --force")).level is Level.DENY
