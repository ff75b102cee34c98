"""Postures: how hard each gate holds, as the files set it and as the operator's flags loosen it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct, structs

from sayso_engine.model.verdicts import Finding


class Posture(StrEnum):
    ENFORCE = "enforce"
    WARN = "warn"
    IGNORE = "ignore"


class Mismatch(StrEnum):
    ABORT = "abort"
    STRIP = "strip"
    IGNORE = "ignore"


class Postures(Struct, frozen=True, kw_only=True):
    """The `[guardrails]` table. None is for a key that is not set."""

    unsafe_prompt: Posture | None = None
    malformed_prompt: Posture | None = None
    unsafe_tool_result: Posture | None = None
    malformed_tool_result: Posture | None = None
    unpermitted_tools: Posture | None = None
    invalid_skills: Posture | None = None
    invalid_hooks: Posture | None = None
    untrusted_directory: Posture | None = None
    tool_call_mismatch: Mismatch | None = None

    def over(self, base: "Postures") -> "Postures":
        return structs.replace(base, **{key: value for key, value in structs.asdict(self).items() if value})

    def stricter(self, other: "Postures") -> "Postures":
        """For each gate, the posture of the two that holds harder."""
        chosen = {}
        for gate, own in structs.asdict(self).items():
            chosen[gate] = max(own, getattr(other, gate), key=_loosest_first(gate).index)
        return Postures(**chosen)


def _loosest_first(gate: str) -> tuple[Posture | Mismatch | None, ...]:
    if gate == "tool_call_mismatch":
        return Mismatch.IGNORE, None, Mismatch.STRIP, Mismatch.ABORT
    if gate == "unpermitted_tools":
        return Posture.IGNORE, None, Posture.WARN, Posture.ENFORCE
    # A gate that is not set warns, and also enforces a decision model's score.
    return Posture.IGNORE, Posture.WARN, None, Posture.ENFORCE


GATES = tuple(name for name in Postures.__struct_fields__ if name != "tool_call_mismatch")
NO_GUARDRAILS = "--no-guardrails"
NO_ASK = "--no-ask-permission"
YOLO = "--dangerously-yolo-everything"
WEB_OFF = "--web-allow-guardrails-off"


def allow_flag(gate: str) -> str:
    return f"--allow-{gate.replace('_', '-')}"


@dataclass
class Loosening:
    """What the operator gave one run of a gateway."""

    flags: frozenset[str] = frozenset()
    mismatch: Mismatch | None = None
    switched_off: bool = False
    """By an admin, which takes WEB_OFF."""

    @property
    def named(self) -> list[str]:
        more = [f"--tool-call-mismatch={self.mismatch}"] if self.mismatch else []
        return [*sorted(self.flags), *more, *(["guardrails switched off by an admin"] if self.switched_off else [])]

    @property
    def all_off(self) -> str:
        """The flag behind it, if every gate is ignored."""
        return next((flag for flag in (YOLO, NO_GUARDRAILS) if flag in self.flags), WEB_OFF * self.switched_off)


@dataclass
class Outcome:
    """What the gates made of one call or one piece of content."""

    findings: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    loosened: list[str] = field(default_factory=list)
    """The flags without which there would have been more."""


@dataclass(frozen=True)
class Guardrails:
    postures: Postures = field(default_factory=Postures)
    loosening: Loosening = field(default_factory=Loosening)

    def posture(self, gate: str) -> Posture:
        """As the files have it. By default nothing interrupts ordinary work."""
        chosen: Posture | None = getattr(self.postures, gate)
        return chosen or (Posture.IGNORE if gate == "unpermitted_tools" else Posture.WARN)

    def watches(self, gate: str) -> bool:
        """A gate that only a flag lifts is still looked at, so that the record can say when the flag mattered."""
        return self.posture(gate) is not Posture.IGNORE

    def lifted_by(self, gate: str) -> str:
        return self.loosening.all_off or (allow_flag(gate) if allow_flag(gate) in self.loosening.flags else "")

    def apply(self, gate: str, found: Iterable[Finding], outcome: Outcome, *, enforce: bool = False) -> None:
        for finding in found:
            if flag := self.lifted_by(gate):
                outcome.loosened.append(flag)
            elif enforce or self.posture(gate) is Posture.ENFORCE:
                outcome.findings.append(finding)
            else:
                outcome.warnings.append(finding)

    def mismatch(self) -> tuple[Mismatch, str]:
        """What becomes of a call to a tool that was never offered, and the flag that decided so, if one did."""
        if self.loosening.all_off:
            return Mismatch.IGNORE, self.loosening.all_off
        if self.loosening.mismatch:
            return self.loosening.mismatch, f"--tool-call-mismatch={self.loosening.mismatch}"
        return self.postures.tool_call_mismatch or Mismatch.STRIP, ""

    def view(self) -> dict[str, str]:
        """Each gate as it holds now."""
        postures = {gate: Posture.IGNORE if self.lifted_by(gate) else self.posture(gate) for gate in GATES}
        return {**postures, "tool_call_mismatch": self.mismatch()[0]}
