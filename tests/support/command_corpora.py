"""Ordinary commands and scripts: a small corpus of our own, and a large one of real agents' beside the checkout."""

import json
import tomllib

import pytest

from tests.support.checkout import FIXTURES, SHARED

OWN_COMMANDS = "own commands"
OWN_SCRIPTS = "own scripts"
REAL_COMMANDS = "agent-commands"
REAL_SCRIPTS = "scripts"
CORPORA = (OWN_COMMANDS, OWN_SCRIPTS, REAL_COMMANDS, REAL_SCRIPTS)


def corpus(name):
    """The shell lines of one corpus. Skips the test if that corpus is not here."""
    if name in (OWN_COMMANDS, OWN_SCRIPTS):
        own = tomllib.loads((FIXTURES / "commands" / "everyday.toml").read_text(encoding="utf-8"))
        return own[name.removeprefix("own ")]
    path = SHARED / "commands" / f"{name}.jsonl"
    if not path.exists():
        pytest.skip("the real commands are not beside the checkout")
    return [json.loads(line)["input"]["command"] for line in path.read_bytes().splitlines()]
