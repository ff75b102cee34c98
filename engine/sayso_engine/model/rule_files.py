"""The files of the built-in rules. The catalog is made of them, and analysis looks up which commands they name."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def rule_tables() -> dict[str, list[dict[str, Any]]]:
    """The `[[rule]]` tables of each file, in the order of the files' names. Callers must not change them."""
    folder = files("sayso_engine") / "rules"
    names = sorted(file.name for file in folder.iterdir() if file.name.endswith(".toml"))
    return {name: tomllib.loads((folder / name).read_text("utf-8"))["rule"] for name in names}
