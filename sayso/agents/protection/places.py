"""The agents that Sayso can protect, and where each keeps its settings."""

import os
import shutil
import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sayso_base.errors import BadInput
from sayso_base.settings import nearest


class Level(StrEnum):
    USER = "user"
    PROJECT = "project"
    MANAGED = "managed"


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    programs: tuple[str, ...]
    folder: str
    file: str
    etc: str
    application_support: str
    cannot_relay: str = ""


AGENTS = (
    Agent("claude-code", "Claude Code", ("claude",), ".claude", "settings.json", "claude-code", "ClaudeCode"),
    Agent("codex", "Codex", ("codex",), ".codex", "hooks.json", "codex", ""),
    Agent(
        *("gemini", "Gemini CLI", ("gemini",), ".gemini", "settings.json", "gemini-cli", "GeminiCli"),
        cannot_relay="it tells hooks of its prompts, but lets none answer them",
    ),
    Agent(
        *("cursor", "Cursor", ("cursor", "cursor-agent"), ".cursor", "hooks.json", "cursor", "Cursor"),
        cannot_relay="it documents no hook for its prompts",
    ),
    Agent(
        *("opencode", "opencode", ("opencode",), ".opencode", "opencode.json", "opencode", "opencode"),
        cannot_relay="it never calls a plugin's handler for its prompts",
    ),
)


@dataclass(frozen=True)
class Place:
    agent: Agent
    level: Level
    folder: Path

    @property
    def settings(self) -> Path:
        if (self.agent.name, self.level) == ("claude-code", Level.MANAGED):
            return self.folder / "managed-settings.json"
        commented = self.folder / "opencode.jsonc"
        return commented if self.agent.name == "opencode" and commented.exists() else self.folder / self.agent.file


def agent_named(name: str) -> Agent:
    agents = {agent.name: agent for agent in AGENTS}
    if name not in agents:
        raise BadInput(f"Sayso cannot protect {name!r:.60}. {nearest(name, list(agents))}")
    return agents[name]


def place_of(agent: Agent, level: Level, root: Path | None = None) -> Place:
    if level is Level.USER:
        return Place(agent, level, _user_folder(agent).absolute())
    if level is Level.PROJECT:
        return Place(agent, level, Path.cwd() / agent.folder)
    on_mac = sys.platform == "darwin" and agent.application_support
    folder = f"Library/Application Support/{agent.application_support}" if on_mac else f"etc/{agent.etc}"
    return Place(agent, level, (root or Path("/")).absolute() / folder)


def program_of(agent: Agent) -> str | None:
    return next(filter(None, map(shutil.which, agent.programs)), None)


def is_detected(agent: Agent) -> bool:
    """Its program is on the PATH, or its folder holds more than Sayso may have put there."""
    folder = _user_folder(agent)
    names = {each.name for each in folder.iterdir()} if folder.is_dir() else set()
    return bool(program_of(agent) or names - {agent.file, "plugins"})


def _user_folder(agent: Agent) -> Path:
    def moved(variable: str, default: Path) -> Path:
        return Path(os.environ.get(variable) or default)

    home = Path.home()
    return {
        "claude-code": moved("CLAUDE_CONFIG_DIR", home / agent.folder),
        "codex": moved("CODEX_HOME", home / agent.folder),
        "gemini": moved("GEMINI_CLI_HOME", home) / agent.folder,
        "opencode": moved("XDG_CONFIG_HOME", home / ".config") / "opencode",
    }.get(agent.name, home / agent.folder)
