import pytest

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import Own, Places
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.syntax import Syntax
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.analysis.tools import Reader
from sayso_engine.model.acts import NOTHING, Sign
from sayso_engine.model.agents import Agents, GuardedAgent
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts

AGENTS = Agents((GuardedAgent(folder=".robot", programs=("robot",), home_variables=("ROBOT_HOME",)),))


@pytest.fixture
def analysis():
    places = Places("/home/dev/project", "/home/dev/project", "/home/dev", Own(), AGENTS)
    return Analysis(places, Facts(), [])


def test_the_shell_knows_only_the_programs_that_it_is_handed(analysis):
    ran = []

    class Recorder:
        def run(self, walk, command, stdin):
            ran.append(command.words)
            return NOTHING

    Walk(Syntax(), Recorder(), Scope(analysis, "/")).line("x=a; if true; then sudo rm $x; fi")
    assert ran == [["true"], ["sudo", "rm", "a"]]
    assert analysis.acts == []


@pytest.mark.parametrize(
    ("line", "is_moved"),
    [
        ("ROBOT_HOME=/tmp/x robot", True),
        ("env HOME=/tmp/x robot@1.2", True),
        ("robot", False),
        ("CODEX_HOME=/tmp/x robot", False),
        ("HOME=/tmp/x codex", False),
    ],
)
def test_agents_and_their_homes_are_those_that_the_engine_is_told_of(analysis, line, is_moved):
    Reader().read(Call(tool="Bash", input={"command": line}), analysis)
    assert any(act.value == Sign.OTHER_AGENT_CONFIG for act in analysis.acts) == is_moved
