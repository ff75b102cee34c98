"""The built-in rules, with their verdicts under a policy."""

from msgspec import to_builtins

from sayso.client import Json
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import Policy
from sayso_engine.rules import correlation
from sayso_engine.rules.catalog import Catalog


def list_rules(catalog: Catalog, policy: Policy) -> list[Json]:
    """Every built-in rule, by id, as `sayso rules --json` and the console give it."""
    found: list[Json] = []
    for rule in catalog.rules.values():
        found.append(
            {
                "id": rule.id,
                "verdict": policy.levels.get(rule.id, rule.verdict),
                "default": rule.verdict,
                "fixed": rule.core,
                "explanation": to_builtins(rule.explanation),
                "matches": rule.matches,
                "passes": rule.passes,
            }
        )
    for name, explanation in correlation.RULES.items():
        found.append(
            {
                "id": name,
                "verdict": Level.ASK,
                "default": Level.ASK,
                "fixed": True,
                "explanation": to_builtins(explanation),
                "matches": (),
                "passes": (),
            }
        )
    return sorted(found, key=lambda rule: str(rule["id"]))
