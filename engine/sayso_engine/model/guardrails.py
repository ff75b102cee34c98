"""Postures: how hard each gate holds, as the files set it and as the operator's flags loosen it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct, structs

from sayso_engine.model.verdicts import Finding


class Posture(StrEnum):
    """What a guardrail does with a finding: blocks or asks, only warns, or does not look."""

    ENFORCE = "enforce"
    WARN = "warn"
    IGNORE = "ignore"


class Mismatch(StrEnum):
    """What becomes of a call to a tool that its MCP server never offered."""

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
        """These postures, with those of `base` for the gates that are not set."""
        chosen = {gate: posture for gate, posture in structs.asdict(self).items() if posture}
        return structs.replace(base, **chosen)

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
    """The command-line flag that lifts one gate."""
    return f"--allow-{gate.replace('_', '-')}"


@dataclass
class Loosening:
    """The flags with which the operator loosened the guardrails for one run of a gateway."""

    flags: frozenset[str] = frozenset()
    mismatch: Mismatch | None = None
    switched_off: bool = False
    """Whether an admin has switched all gates off, which only the flag WEB_OFF lets them do."""

    @property
    def named(self) -> list[str]:
        """Each loosening in words, for people and for the record."""
        names = sorted(self.flags)
        if self.mismatch:
            names.append(f"--tool-call-mismatch={self.mismatch}")
        if self.switched_off:
            names.append("guardrails switched off by an admin")
        return names

    @property
    def all_off(self) -> str:
        """The flag by which every gate is ignored, or ""."""
        if YOLO in self.flags:
            return YOLO
        if NO_GUARDRAILS in self.flags:
            return NO_GUARDRAILS
        if self.switched_off:
            return WEB_OFF
        return ""


@dataclass
class Outcome:
    """What the gates made of one call or one piece of content."""

    findings: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    loosened: list[str] = field(default_factory=list)
    """The flags without which there would have been more."""


@dataclass(frozen=True)
class Guardrails:
    """The postures that the files set, together with the flags that loosen them."""

    postures: Postures = field(default_factory=Postures)
    loosening: Loosening = field(default_factory=Loosening)

    def posture(self, gate: str) -> Posture:
        """A gate's posture in the files, whatever the flags. By default nothing interrupts ordinary work."""
        chosen: Posture | None = getattr(self.postures, gate)
        if chosen:
            return chosen
        if gate == "unpermitted_tools":
            return Posture.IGNORE
        return Posture.WARN

    def watches(self, gate: str) -> bool:
        """Whether the gate's check is to be run.

        A gate that only a flag lifts is still checked, so that the record can say when the flag mattered.
        """
        return self.posture(gate) is not Posture.IGNORE

    def lifted_by(self, gate: str) -> str:
        """The flag that lifts this gate, or ""."""
        if flag := self.loosening.all_off:
            return flag
        flag = allow_flag(gate)
        if flag in self.loosening.flags:
            return flag
        return ""

    def apply(self, gate: str, found: Iterable[Finding], outcome: Outcome, *, enforce: bool = False) -> None:
        """Adds a gate's findings to the outcome, as its posture and the flags say. `enforce` beats the posture."""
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
        """Each gate's posture, with the flags applied."""
        postures: dict[str, str] = {}
        for gate in GATES:
            if self.lifted_by(gate):
                postures[gate] = Posture.IGNORE
            else:
                postures[gate] = self.posture(gate)
        mismatch, _ = self.mismatch()
        postures["tool_call_mismatch"] = mismatch
        return postures
