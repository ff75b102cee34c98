"""Policies as TOML text."""

import json
import tomllib
from pathlib import Path

from sayso_engine.policy.policy import policy_from


def permissions(**lists):
    """A `[permissions]` table with these lists of rules."""
    return "[permissions]\n" + "".join(f"{level} = {json.dumps(rules)}\n" for level, rules in lists.items())


def policy_of(text, catalog):
    return policy_from(tomllib.loads(text), Path("policy.toml"), catalog)
