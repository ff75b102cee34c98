"""Saving a policy file never loosens anything by accident. The tests move the clock themselves."""

import asyncio
import itertools
import time

import pytest

from channel_contracts.waiting import until
from sayso.config.home import Home
from sayso.config.policy_edits import set_permission
from sayso.config.trust_edits import trust
from sayso.server.engine_store import RedisEngineStore
from sayso_base.errors import BadInput, Conflict
from sayso_base.times import MINUTE
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.intake.terms import terms_for_rules
from sayso_engine.intake.trust_keeper import TrustKeeper
from sayso_engine.judge.judge import Judge
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.model.plain_asks import Question
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import read_policy
from sayso_engine.policy.project_files import ProjectFiles
from tests.support.engine.guarded import LOCAL
from tests.support.engine.stillness import Clock, much_later
from tests.support.enrolled import enrol, records

HALF = '[permissions]\nallow = ["Bash(git push *)"]\n'
WHOLE = HALF + 'deny = ["Bash(make wipe)"]\n'


class Desk:
    """A gateway's gate, and the files that someone is editing."""

    def __init__(self, approvals, catalog, folder):
        self.approvals = approvals
        self.catalog = catalog
        self.home = Home(folder)
        self.policy = self.home.policy
        self.project = folder / "project" / ".sayso.toml"
        self.project.parent.mkdir()
        self.clock = Clock()

    def start(self, text=None, wall_clock=much_later):
        if text is not None:
            self.policy.write_text(text)
        self.file = PolicyFile(self.policy, self.catalog, clock=self.clock, wall_clock=wall_clock)
        self.projects = ProjectFiles(self.clock, wall_clock)
        keeper = TrustKeeper(TrustFile(self.home.trusted), RedisEngineStore(self.approvals))
        intake = Intake(RedisEngineStore(self.approvals), self.file, ["chat", "work"])
        self.gate = Gate(intake, Judge(self.catalog), trust=keeper, projects=self.projects)

    async def submit(self, command, caller=LOCAL):
        call = Call(tool="Bash", input={"command": command}, cwd=str(self.project.parent), home="/home/dev")
        return await self.gate.submit(call, caller)

    async def level(self, command="make wipe"):
        return (await self.submit(command))[0].level

    async def ask(self, command="rm -r ~/a", caller=LOCAL):
        return (await self.submit(command, caller))[1]

    async def pass_time(self, seconds=1):
        await self.level("ls")
        self.clock.now += seconds
        await self.level("ls")


@pytest.fixture
async def desk(approvals, catalog, tmp_path):
    await approvals.people.ensure_owner()
    for name in ("ana", "bo", "cy"):
        await enrol(approvals, name, groups=["sre", "leads"])
    return Desk(approvals, catalog, tmp_path)


def spoil(path, text):
    if text is None:
        path.unlink()
    else:
        path.write_text(text)


@pytest.mark.parametrize(
    ("text", "told"), [(None, "is missing"), ("", "is empty"), ("\n# to do\n", "is empty"), ("deny = [", "not valid")]
)
async def test_a_missing_emptied_or_broken_policy_keeps_the_last_good_one(desk, approvals, text, told):
    desk.start(WHOLE)
    spoil(desk.policy, text)
    await desk.pass_time(60)
    assert await desk.level() == "deny"
    assert told in desk.file.problem
    [refused] = await records(approvals, "policy.refused")
    assert told in refused["reason"]

    desk.policy.write_text(WHOLE)
    await desk.pass_time()
    assert not desk.file.problem


async def test_a_policy_is_cleared_by_a_heading_alone_and_may_then_go(desk):
    desk.start(WHOLE)
    desk.policy.write_text("[permissions]\n")
    await desk.pass_time()
    assert await desk.level() == "allow"
    desk.policy.unlink()
    await desk.pass_time()
    assert not desk.file.problem


@pytest.mark.parametrize("text", [None, "# nothing yet\n"])
async def test_a_home_that_never_had_a_policy_has_no_problem(desk, approvals, text):
    desk.start(text)
    await desk.pass_time()
    assert not desk.file.problem
    assert not await records(approvals, "policy.refused")


async def test_an_edit_tightens_at_once_and_loosens_after_a_still_second(desk, approvals):
    desk.start('[permissions]\ndeny = ["Bash(make wipe)"]\n')
    desk.policy.write_text(HALF + 'deny = ["Bash(make clean)"]\n')
    await desk.pass_time(0.75)
    assert await desk.level("make clean") == "deny"
    assert await desk.level("git push -f") == "ask"
    assert await desk.level() == "deny"
    old, new = [each["policy"] for each in await records(approvals, "policy.loaded")]
    assert [each["policy"] for each in await records(approvals, "call")][-2:] == [new, old]

    await desk.pass_time(0.25)
    assert await desk.level("git push -f") == "allow"
    assert await desk.level() == "allow"


async def test_half_a_file_never_becomes_the_last_good_however_long_the_saves_go_on(desk, approvals):
    desk.start(WHOLE)
    for _ in range(10):
        for text in (None, "", HALF, WHOLE[:-5], HALF):
            spoil(desk.policy, text)
            assert await desk.level() == "deny"
            desk.clock.now += 0.9
            assert await desk.level() == "deny"
    desk.policy.unlink()
    await desk.pass_time(60)
    assert await desk.level() == "deny"
    assert read_policy(desk.policy, desk.catalog).rules(Level.DENY)
    assert len(await records(approvals, "policy.loaded")) == 2


async def test_a_new_rule_holds_through_the_saves_that_follow_it_before_it_has_settled(desk):
    desk.start()
    for text in (WHOLE, HALF, "", None):
        spoil(desk.policy, text)
        assert await desk.level() == "deny"


async def test_the_log_ends_on_the_version_that_stays(desk, approvals):
    desk.start(WHOLE)
    for text in (HALF, WHOLE):
        desk.policy.write_text(text)
        await desk.level()
    await desk.pass_time()
    whole, _, last = [each["policy"] for each in await records(approvals, "policy.loaded")]
    assert last == whole


STRICT = 'group = "sre"\nquorum = 2\ntimeout = "2m"\nchannels = ["work"]\n'


@pytest.mark.parametrize("lax", ["[permissions]\n", "[[route]]\n", '[[route]]\ngroup = "leads"\ntimeout = "1h"\n'])
@pytest.mark.parametrize("is_loosened", [True, False])
async def test_an_ask_gets_the_stricter_route(desk, lax, is_loosened):
    strict = f"[[route]]\n{STRICT}"
    desk.start(strict if is_loosened else lax)
    desk.policy.write_text(lax if is_loosened else strict)
    for ask in (await desk.ask(), await desk.gate.ask(Question(title="Go?"), LOCAL)):
        assert ask.route.group == "sre"
        assert ask.route.quorum == 2
        assert ask.route.channels == ("work",)
        assert ask.deadline - ask.created == 2 * MINUTE
        assert ask.offer is None
    assert terms_for_rules(desk.file.current(), "local", ["model.unsure"]).rule.table.quorum == 2


async def test_each_key_of_a_route_is_the_stricter_one(desk):
    desk.start('[[route]]\ngroup = "sre"\nself_approval = false\ngrants = false\n')
    desk.policy.write_text('[[route]]\nquorum = 2\nself_approval = true\ntimeout = "1h"\n')
    ask = await desk.ask()
    assert ask.route.group == "sre"
    assert ask.route.quorum == 2
    assert ask.route.barred
    assert ask.deadline - ask.created == 5 * MINUTE


async def test_half_a_first_route_does_not_open_a_persons_asks_to_everyone(desk, approvals):
    _, token = await approvals.tokens.create("laptop", person="ana", by="test")
    desk.start()
    desk.policy.write_text("[[route]]\n")
    ask = await desk.ask(caller=Caller(token.id, "laptop", token.person_id, person="ana"))
    assert len(ask.route.people) == 2


async def test_grants_are_the_smaller_and_postures_the_stricter(desk):
    desk.start('[grants]\nuses = 2\n[guardrails]\nunsafe_tool_result = "enforce"\ninvalid_skills = "ignore"\n')
    desk.policy.write_text('[grants]\nlongest = "1m"\n[guardrails]\nunsafe_prompt = "warn"\n')
    offer = (await desk.ask()).offer
    assert offer.uses == 2
    assert offer.longest == MINUTE
    guardrails = desk.file.current().guardrails
    assert guardrails.posture("unsafe_tool_result") == "enforce"
    assert guardrails.posture("invalid_skills") == "warn"
    assert guardrails.postures.unsafe_prompt is None


async def test_saysos_own_edit_holds_at_once(desk):
    desk.start(WHOLE)
    await desk.pass_time()
    set_permission(desk.home, "Bash(make wipe)", None)
    assert await desk.level() == "allow"


async def test_saysos_own_edit_of_a_missing_file_keeps_the_last_good_rules(desk):
    desk.start(WHOLE)
    await desk.pass_time()
    desk.policy.unlink()
    set_permission(desk.home, "Bash(make ship)", Level.ASK)
    assert await desk.level() == "deny"
    assert await desk.level("make ship") == "ask"
    assert not desk.file.problem


@pytest.mark.parametrize("text", [None, "", HALF])
async def test_a_gateway_that_starts_during_a_save_has_the_last_good_policy(desk, text):
    desk.start(WHOLE)
    await desk.pass_time()
    spoil(desk.policy, text)
    desk.start()
    assert await desk.level() == "deny"
    await desk.pass_time()
    assert await desk.level() == ("allow" if text else "deny")


async def test_a_gateway_does_not_start_with_no_file_and_a_damaged_copy(desk):
    desk.policy.with_suffix(".last-good.toml").write_text("deny = [")
    with pytest.raises(BadInput, match="its copy does not load"):
        desk.start()


def just_now():
    """A wall clock by which every file has only just been written."""
    return time.time() - 3600


def test_a_start_waits_out_half_a_file_and_stops_at_one_that_stays_broken(catalog, tmp_path):
    path = tmp_path / "policy.toml"
    clock = Clock()

    def while_it_is_saved():
        if clock.readings == 3:
            path.write_text(WHOLE)
        return clock()

    path.write_text(WHOLE[:-5])
    assert PolicyFile(path, catalog, clock=while_it_is_saved, wall_clock=just_now).current().rules(Level.DENY)

    path.write_text(WHOLE[:-5])
    with pytest.raises(BadInput, match="not valid TOML"):
        PolicyFile(path, catalog, clock=itertools.count().__next__, wall_clock=just_now)


async def test_calls_wait_for_a_first_policy_that_is_still_being_written(desk, approvals):
    desk.start(HALF, wall_clock=just_now)
    waiting = asyncio.create_task(desk.level())
    await asyncio.sleep(0)
    desk.policy.write_text(WHOLE)
    desk.file.current()
    desk.clock.now += 1
    assert await waiting == "deny"


async def test_nothing_is_allowed_under_a_first_policy_that_never_settles(desk):
    desk.start(HALF, wall_clock=just_now)
    desk.clock.now += 3
    desk.policy.write_text(HALF + "\n")
    with pytest.raises(Conflict, match="keeps changing"):
        await desk.level()
    desk.policy.write_text("deny = [")
    desk.file.current()
    desk.clock.now += 1
    with pytest.raises(Conflict, match="no good policy yet"):
        await desk.level()


async def test_a_projects_rules_hold_through_its_saves_and_go_after_a_still_second(desk):
    desk.start()
    desk.project.write_text(WHOLE)
    assert await desk.level() == "deny"
    for text in (None, "", HALF, WHOLE[:-5], HALF, None):
        spoil(desk.project, text)
        assert await desk.level() == "deny"
        desk.clock.now += 0.9
        assert await desk.level() == "deny"
    desk.clock.now += 1
    assert await desk.level() == "allow"


@pytest.mark.parametrize("value", ["[" * 5000, "1" * 5000], ids=["deep", "long"])
async def test_a_file_that_overwhelms_the_parser_is_only_a_broken_file(desk, value):
    desk.start(WHOLE)
    desk.policy.write_text(f"timeout = {value}")
    desk.project.write_text(f"permissions = {value}")
    verdict, _ = await desk.submit("ls")
    assert verdict.rules == ("error.project_policy",)
    assert "nested too deep" in verdict.explanation.what
    assert "nested too deep" in desk.file.problem


async def test_trusting_a_project_just_after_an_edit_holds_at_once(desk):
    desk.start()
    desk.project.write_text("[permissions]\n")
    await desk.level()
    desk.project.write_text(HALF)
    trust(desk.home, desk.project.parent)
    assert await desk.level("git push -f") == "allow"


async def test_a_call_waits_for_a_project_that_is_first_seen_in_a_save(desk):
    desk.start(wall_clock=just_now)
    desk.project.write_text(HALF)
    waiting = asyncio.create_task(desk.level())
    before = desk.clock.readings
    await until(lambda: desk.clock.readings > before + 12 or waiting.done())
    desk.project.write_text(WHOLE)

    def is_over():
        desk.clock.now += 0.25
        return waiting.done()

    await until(is_over)
    assert await waiting == "deny"


async def test_a_projects_second_passes_between_calls(desk):
    desk.start()
    desk.project.write_text(WHOLE)
    await desk.level()
    desk.project.write_text(HALF)
    watching = asyncio.create_task(desk.projects.watch())
    before = desk.clock.readings
    await until(lambda: desk.clock.readings > before + 8)
    watching.cancel()
    desk.clock.now += 1
    assert await desk.level() == "allow"
