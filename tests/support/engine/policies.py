"""Policies as TOML text."""

import json


def permissions(**lists):
    """A `[permissions]` table with these lists of rules."""
    return "[permissions]\n" + "".join(f"{level} = {json.dumps(rules)}\n" for level, rules in lists.items())
