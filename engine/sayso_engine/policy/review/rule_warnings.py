"""The warnings about a rule that is being added, a policy, or a project's file."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from sayso_base.errors import BadInput
from sayso_base.text.masking import mask
from sayso_base.text.visible import clip
from sayso_engine.analysis.tools import Reader
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy
from sayso_engine.policy.review.broad_rules import why_broad
from sayso_engine.policy.review.dead_rules import why_dead
from sayso_engine.policy.review.flaws import Flaw
from sayso_engine.policy.rule_lists import RuleList

_LONGEST_QUOTE = 200


class RuleWarning(Struct, frozen=True):
    """A rule that matches nothing or covers everything, and what to write in its place. Secrets are masked."""

    text: str
    cure: str


def check_new_rule(text: str, level: Level) -> RuleWarning | None:
    """What to tell someone who adds this rule. Raises `BadInput`, with the rule to write, if it can match nothing."""
    rule = Permission.parse(text)
    flaw = _flaw_of(rule, level, Reader())
    if flaw is None:
        return None
    warning = _warning(rule, flaw, "")
    if flaw.is_refused:
        raise BadInput(f"{warning.text} {warning.cure}")
    return warning


def policy_warnings(policy: Policy) -> list[RuleWarning]:
    """The warnings about a policy's permissions and routes. Thousands of rules take too long for an event loop."""
    warnings = list(permission_warnings(policy.permissions, "policy.toml"))
    for route in policy.routes:
        for rule in route.tools:
            if flaw := why_dead(rule, Level.ASK):
                warnings.append(_warning(rule, flaw, f"policy.toml: {route.name}: "))
    return warnings


def permission_warnings(permissions: Mapping[Level, RuleList], file: str) -> Iterator[RuleWarning]:
    """The warnings about one file's `[permissions]`, the strictest verdict first."""
    reader = Reader()
    for level in reversed(Level):
        for rule in permissions.get(level, ()):
            if flaw := _flaw_of(rule, level, reader):
                yield _warning(rule, flaw, f"{file}: permissions.{level}: ")


def _flaw_of(rule: Permission, level: Level, reader: Reader) -> Flaw | None:
    flaw = why_dead(rule, level)
    if flaw is None and level is Level.ALLOW:
        return why_broad(rule, reader)
    return flaw


def _warning(rule: Permission, flaw: Flaw, where: str) -> RuleWarning:
    quoted = clip(mask(rule.text), _LONGEST_QUOTE)
    return RuleWarning(f"{where}'{quoted}' {flaw.cause}", clip(mask(flaw.cure), 3 * _LONGEST_QUOTE))
