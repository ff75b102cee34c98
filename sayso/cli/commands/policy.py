"""Commands that show the catalog, and edit the user's own rules."""

import textwrap
from typing import Annotated

import typer

from sayso.cli.output import AsJson, print_json, print_table
from sayso.client import Json
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal_line
from sayso_engine.model.verdicts import Level

Rule = Annotated[str, typer.Argument(help="In Claude Code's syntax, such as 'Bash(npm run *)'.")]

_PARTS = {"what": "What", "why_risky": "Risk", "normal_use": "Usual use", "suggested_action": "Suggested"}


def add_to(app: typer.Typer) -> None:
    permissions = typer.Typer(callback=_permissions, invoke_without_command=True)
    permissions.command("list")(list_permissions)
    permissions.command()(add)
    permissions.command()(remove)
    app.command(rich_help_panel="Policy")(rules)
    app.add_typer(permissions, name="permissions", rich_help_panel="Policy")


def rules(
    name: Annotated[str, typer.Argument(help="A rule to explain, or a group such as git.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the built-in rules with their verdicts under your policy, or explain one."""
    from sayso_base.settings import nearest

    known = _rules()
    chosen = [rule for rule in known if not name or f"{rule['id']}.".startswith(f"{name.rstrip('.*')}.")]
    if not chosen:
        ids = [rule["id"] for rule in known]
        raise BadInput(f"There is no rule {name!r:.60}. {nearest(name, {*ids, *(each.split('.')[0] for each in ids)})}")
    if as_json:
        print_json(chosen[0] if chosen[0]["id"] == name else chosen)
    elif chosen[0]["id"] == name:
        print(_explained(chosen[0]))
    else:
        print_table(
            ("Rule", "Verdict", "Summary"), ((r["id"], _verdict(r), r["explanation"]["summary"]) for r in chosen)
        )


def _rules() -> list[Json]:
    from sayso.agents.registry import GUARDED
    from sayso.config.builtin_rules import list_rules
    from sayso_engine.policy.policy import read_policy
    from sayso_engine.rules.catalog import Catalog

    catalog = Catalog(GUARDED)
    return list_rules(catalog, read_policy(Home().policy, catalog))


def _verdict(rule: Json) -> str:
    note = "fixed" if rule["fixed"] else f"was {rule['default']}" if rule["verdict"] != rule["default"] else ""
    return f"{rule['verdict']} ({note})" if note else str(rule["verdict"])


def _explained(rule: Json) -> str:
    lines = [f"{rule['id']}: {rule['explanation']['summary']}", f"  {'Verdict':10} {_verdict(rule)}"]
    lines += [f"  {label:10} {rule['explanation'][part]}" for part, label in _PARTS.items()]
    for label, examples in (("Matches", rule["matches"]), ("Does not match", rule["passes"])):
        lines += [f"\n{label}:", *(textwrap.indent(each, "  ") for each in examples)] if examples else []
    return "\n".join(lines)


def _permissions(context: typer.Context, as_json: AsJson = False) -> None:
    """List, add and remove your own rules in policy.toml."""
    if not context.invoked_subcommand:
        list_permissions(as_json)


def list_permissions(as_json: AsJson = False) -> None:
    """List your own rules."""
    from sayso.agents.registry import GUARDED
    from sayso_engine.policy.policy import read_policy
    from sayso_engine.rules.catalog import Catalog

    permissions = read_policy(Home().policy, Catalog(GUARDED)).permissions
    rows = [(level.value, each.text) for level in reversed(Level) for each in permissions[level]]
    if as_json:
        print_json([{"verdict": level, "rule": rule} for level, rule in rows])
    elif rows:
        print_table(("Verdict", "Rule"), rows)
    else:
        print("You have no rules of your own. Add one with: sayso permissions add ask 'Bash(make deploy*)'")


def add(verdict: Level, rule: Rule, as_json: AsJson = False) -> None:
    """Add a rule, or move it to another verdict."""
    from sayso.config.policy_edits import set_permission

    set_permission(Home(), rule.strip(), verdict)
    print_json({"verdict": verdict, "rule": rule.strip()}) if as_json else print(f"Now {verdict}: {reveal_line(rule)}")


def remove(rule: Rule, as_json: AsJson = False) -> None:
    """Remove a rule."""
    from sayso.config.policy_edits import set_permission

    set_permission(Home(), rule.strip(), None)
    print_json({"verdict": None, "rule": rule.strip()}) if as_json else print(f"Removed: {reveal_line(rule)}")
