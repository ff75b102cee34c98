import pytest

from tests.support.agents.real_agents import ClaudeCode, Codex, Gemini, Opencode
from tests.support.agents.scripted_model import Model

AGENTS = {agent.name: agent for agent in (ClaudeCode, Codex, Gemini, Opencode)}


@pytest.fixture
async def model():
    model = Model()
    await model.start()
    yield model
    await model.stop()


@pytest.fixture(params=AGENTS)
def agent(request, machine, model):
    return AGENTS[request.param](machine, model)
