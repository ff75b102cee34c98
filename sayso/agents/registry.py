"""The agents that have a hook, by name."""

from sayso.agents.claude_code import ClaudeCode, Codex
from sayso.agents.cursor import Cursor
from sayso.agents.descriptor import Agent, Json
from sayso.agents.gemini import Gemini
from sayso.agents.opencode import Opencode
from sayso_engine.model.agents import Agents

_CURSOR = Cursor(sees_files=False)
AGENTS: dict[str, Agent] = {agent.name: agent for agent in (ClaudeCode(), Codex(), Gemini(), Cursor(), Opencode())}
GUARDED = Agents(tuple(agent.guarded for agent in AGENTS.values()))
"""What the engine is handed, as in `Catalog(GUARDED)`."""


def sender_of(payload: Json, installed_for: Agent) -> Agent:
    return _CURSOR if isinstance(installed_for, ClaudeCode) and _CURSOR.sent(payload) else installed_for
