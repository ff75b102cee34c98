"""A project's `.sayso.toml`. It may always tighten. It loosens only once a person trusts that very text."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from sayso_approvals.asks import Explanation, Mark, Trust
from sayso_approvals.errors import BadInput
from sayso_approvals.masking import mask
from sayso_approvals.settings import parse_toml, read_text, shape
from sayso_engine.analysis import Analysis
from sayso_engine.guardrails import Outcome, Posture
from sayso_engine.paths import Places, within
from sayso_engine.permissions import Permission
from sayso_engine.policy import PermissionLists, Policy, parse_permissions
from sayso_engine.verdicts import Finding, Level, Verdict

NAME = ".sayso.toml"
_GATE = "untrusted_directory"
_LARGEST = 256 * 1024


class _File(Struct, frozen=True):
    permissions: PermissionLists = PermissionLists()


@dataclass(frozen=True)
class Project:
    folder: str
    digest: str
    permissions: Mapping[Level, tuple[Permission, ...]]

    @classmethod
    def read(cls, path: Path) -> "Project":
        # Opening a pipe or a device could block for ever.
        if not path.is_file() or path.stat().st_size > _LARGEST:
            raise BadInput(f"{path} is not a plain file of 256 KiB or less. Replace it, or remove it.")
        text = read_text(path)
        permissions = parse_permissions(shape(parse_toml(text, path), _File, source=str(path)).permissions, path)
        return cls(os.path.realpath(path.parent), hashlib.sha256(text.encode()).hexdigest(), permissions)

    def decided(self, trusts: Mapping[str, Trust]) -> bool | None:
        """Whether it is trusted, or None if nobody has said of it as it now is."""
        trust = trusts.get(self.folder)
        return trust.trusted if trust and trust.digest == self.digest else None


def with_projects(policy: Policy, projects: Sequence[Project], trusts: Mapping[str, Trust]) -> Policy:
    for project in projects:
        levels = Level if project.decided(trusts) else (Level.ASK, Level.DENY)
        joined = {level: (*policy.permissions.get(level, ()), *project.permissions[level]) for level in levels}
        policy = replace(policy, permissions={**policy.permissions, **joined})
    return policy


def with_trust(
    verdict: Verdict,
    verdict_under: Callable[[Sequence[Permission]], Verdict],
    policy: Policy,
    projects: Sequence[Project],
    analysis: Analysis,
    marks: Mapping[str, Mark],
    outcome: Outcome,
) -> Verdict:
    """The verdict, or an Ask about trusting the directory if this call is the moment for one."""
    guardrails, places, trusts = policy.guardrails, analysis.places, analysis.facts.trusted()
    posture, sees_files = guardrails.posture(_GATE), analysis.facts.sees_files
    # Another machine's folders cannot be told apart from here, so they are trusted for one session.
    seen = f"trusted {mask(places.workspace)}"
    first_sight = posture is Posture.ENFORCE and not (_is_known(places, trusts) if sees_files else seen in marks)
    undecided = [each for each in projects if each.decided(trusts) is None]
    if not first_sight:
        theirs = [rule for each in undecided for rule in each.permissions[Level.ALLOW]]
        wider = (*policy.permissions.get(Level.ALLOW, ()), *theirs)
        if posture is Posture.IGNORE or verdict.level is not Level.ASK or verdict_under(wider).level is not Level.ALLOW:
            return verdict
    if flag := guardrails.lifted_by(_GATE):
        outcome.loosened.append(flag)
        return verdict

    workspace = os.path.realpath(places.workspace) if sees_files else places.workspace
    shown = projects if first_sight else [each for each in undecided if each.permissions[Level.ALLOW]]
    decides = ({workspace: ""} if first_sight and sees_files else {}) | {each.folder: each.digest for each in shown}
    question = _question(list(decides) or [workspace], shown, verdict, first_sight=first_sight)
    return Verdict(
        Level.ASK,
        question.explanation,
        (question, *verdict.findings),
        verdict.marks if sees_files else {**verdict.marks, seen: Mark("trusted", ())},
        trusts=tuple(Trust(folder=folder, digest=digest) for folder, digest in decides.items()),
    )


def _is_known(places: Places, trusts: Mapping[str, Trust]) -> bool:
    """Whether the workspace is in a trusted folder. Trusting the home or the root says nothing of what is in it."""
    workspace, wide = os.path.realpath(places.workspace), ("/", os.path.realpath(places.home))
    return any(
        trust.trusted and (folder == workspace or (folder not in wide and within(workspace, folder)))
        for folder, trust in trusts.items()
    )


def _question(folders: Sequence[str], projects: Sequence[Project], verdict: Verdict, *, first_sight: bool) -> Finding:
    where = mask(" and ".join(folders))
    allows = ", ".join(each.text for project in projects for each in project.permissions[Level.ALLOW])
    risks = [f"Allow runs this call, and trusts {where}."]
    risks += [f"Its {NAME} would let these run unasked until the file changes: {mask(allows)}."] if allows else []
    risks += [f"The call itself: {verdict.explanation.why_risky}"] if verdict.level is Level.ASK else []
    explanation = Explanation(
        summary="Trust this directory?",
        what=f"This is the first call in {where}." if first_sight else f"Its {NAME} would allow this call.",
        why_risky=" ".join(risks),
        normal_use="A project of your own, or one that you have read.",
        suggested_action="Allow it only if you trust whoever can change that directory.",
    )
    return Finding(f"guardrail.{_GATE}", Level.ASK, explanation)
