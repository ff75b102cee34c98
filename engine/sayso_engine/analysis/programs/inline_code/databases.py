"""Whether code in another language writes to a database that it, or the line around it, marks as production."""

import re

from sayso_engine.analysis.programs.inline_code.any_language import STRING
from sayso_engine.analysis.programs.remote_writes.marks import is_in_question, production_named_by
from sayso_engine.analysis.remote_effects.production import may_name_production, note_production_write, production_in
from sayso_engine.analysis.remote_effects.statements import calls_a_writing_method, writes
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import Command

_CONNECTS_WITH = re.compile(
    r"""\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|sqlite|mssql)(?:\+\w++)?://[^\s'"`]*+"""
    r"""|\b(?:host|hostname|dbname|database|db)["']?\s*+(?:=>?|:)\s*+["']?(?P<setting>[\w.-]++)"""
    r"""|\b(?:connect|Database)\(\s*+["'](?P<file>[\w./-]++)["']"""
    r"""|(?:environ(?:\.get)?|getenv|\benv|ENV)[\[({.]["']?(?P<variable>\w++)"""
)
_OF_A_DATABASE = re.compile(r"DATABASE|DB|PG|SQL|POSTGRES|MONGO|REDIS|DSN|UR[LI]|HOST|CONN")
_OF_OBJECTS = ("mongo", "Mongo", "prisma", "Prisma", ".objects.")
_REDIS_WRITES = re.compile(r"\.(?:h?set(?:ex|nx)?|mset|h?del(?:ete)?|unlink|[lr]push|[szx]add|[lsz]rem|incr|expire)\(")


def weigh_code(scope: Scope, command: Command, code: str, statements: list[str]) -> None:
    """Add the act of a write to production. `statements` are those that the code was seen to run."""
    has_objects = any(word in code for word in _OF_OBJECTS)
    has_redis = "redis" in code or "Redis" in code
    if not (statements or has_objects or has_redis):
        return
    if not (may_name_production(code) or is_in_question(scope, command)):
        return
    scope.analysis.spend(2 * len(code))
    bare = re.sub(rf"{STRING}|\\.", "''", code)
    # A statement that is put together elsewhere is not plain.
    does_write = any(writes(statement) for statement in statements if statement.lstrip()[:1].isalpha())
    does_write |= has_objects and calls_a_writing_method(bare)
    does_write |= has_redis and _REDIS_WRITES.search(bare) is not None
    if does_write:
        name = production_in(_connections(code)) or production_named_by(scope, command, [code], is_application=True)
        note_production_write(scope.analysis, name, command)


def _connections(code: str) -> list[str]:
    names = []
    for found in _CONNECTS_WITH.finditer(code):
        if not found["variable"]:
            names.append(found["setting"] or found["file"] or found[0])
        elif _OF_A_DATABASE.search(found["variable"]):
            names.append(f"${found['variable']}")
    return names
