import pytest

from sayso.agents.registry import GUARDED
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy
from sayso_engine.rules.catalog import Catalog
from tests.support.engine.shop import Shop
from tests.support.engine.teams import Team
from tests.support.enrolled import enrol


@pytest.fixture(scope="session")
def catalog():
    return Catalog(GUARDED)


@pytest.fixture(scope="session")
def engine(catalog):
    return Judge(catalog)


@pytest.fixture
def judge(catalog, engine, tmp_path):
    """Judges a shell line, or a tool and its input, under the policy in `policy`. With `marks`, as one session."""

    def judge(command=None, *, tool="Bash", policy="", marks=None, **tool_input):
        file = tmp_path / "policy.toml"
        file.write_text(policy)
        tool_input |= {} if command is None else {"command": command}
        call = Call(tool=tool, input=tool_input, cwd="/home/dev/project", home="/home/dev", session="s")
        verdict = engine.judge(call, read_policy(file, catalog), marks or {})
        if marks is not None:
            marks.update(verdict.marks)
        return verdict

    return judge


@pytest.fixture
def shop(catalog, engine, tmp_path):
    return Shop(tmp_path, engine, catalog)


@pytest.fixture
def busy(shop):
    shop.make_busy()
    return shop


@pytest.fixture
async def team(approvals, catalog, tmp_path):
    await approvals.people.ensure_owner()
    for name, group in (("ana", "sre"), ("bo", "sre"), ("cy", "SRE"), ("di", "leads")):
        await enrol(approvals, name, groups=[group])
    return Team(approvals, catalog, tmp_path)
