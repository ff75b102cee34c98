"""The warnings about the rules in this machine's files. A file that does not load is reported elsewhere."""

from contextlib import suppress
from pathlib import Path

from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.agents import NO_AGENTS
from sayso_engine.policy.policy import read_policy
from sayso_engine.policy.projects import Project
from sayso_engine.policy.review.rule_warnings import RuleWarning, permission_warnings, policy_warnings
from sayso_engine.rules.catalog import Catalog


def home_warnings(home: Home) -> list[RuleWarning]:
    """The warnings about the home's policy.toml."""
    try:
        return policy_warnings(read_policy(home.policy, Catalog(NO_AGENTS)))
    except BadInput:
        return []


def project_warnings() -> list[RuleWarning]:
    """The warnings about each `.sayso.toml` that applies to a call in the current folder."""
    try:
        _, paths = LocalFacts().project(str(Path.cwd()), str(Path.home()))
    except OSError:
        return []
    warnings: list[RuleWarning] = []
    for path in paths:
        with suppress(BadInput):
            warnings += permission_warnings(Project.read(path).permissions, str(path))
    return warnings
