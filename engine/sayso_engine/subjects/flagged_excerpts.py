"""The flagged commands of a call, masked for a card, with those that the call's own text does not show set apart."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sayso_approvals.model.asks import Excerpt
from sayso_base.text.masked_values import masked_values
from sayso_base.text.masking import MASK, Span, find_secrets, mask, mask_data, mask_result
from sayso_base.text.visible import clip, reveal
from sayso_engine.facts.disk_files import pay_to_scan
from sayso_engine.model.budget import Budget, TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.evidence import FlaggedPart
from sayso_engine.model.tasks import UNKNOWN_IN_TEXT, is_task
from sayso_engine.model.verdicts import Verdict
from sayso_engine.subjects.command_masking import hide_within, mask_command, shell_secrets

_MOST_PARTS = 8
_MOST_EXPANSIONS = 3
_LONGEST_LINE = 800
_ROOM = 1600
"""The characters that excerpts may take before the rest is only counted, so that the card still fits a chat."""
_MOST_OCCURRENCES = 200
_SHORTEST_SECRET = 4
_ENDS_A_WORD = frozenset({"", *" \t\n;&|()<>`"})
_ANY_VALUE = re.compile(r"""=["']?([^\n"']+)""")
_ASSIGNMENT = re.compile(r"""(?<!\w)(\w++)=["']?([^\s"'`$;|&<>]++)""")
_PROGRAM = re.compile(r"[^\s=]+(?=\s|\Z)")
_EXPANDED = "With the values that its variables may have:"
_UNSHOWN = "⟨a line that is not shown, since this file may hold secrets⟩"


@dataclass(frozen=True)
class Flagged:
    """What goes into a Subject's fields of the same names."""

    flagged: tuple[str, ...]
    excerpts: tuple[Excerpt, ...]


def flagged_in(call: Call, commands: Sequence[str], verdict: Verdict, budget: Budget) -> Flagged:
    """The flagged commands of a verdict, as a card shows them. `commands` are the shell lines in the call's input."""
    texts = _Texts(commands, verdict, budget)
    parts = _most_telling_first(verdict.evidence.parts)
    flagged: list[str] = []
    lines: dict[str, list[str]] = {}
    room = _ROOM
    for part in parts[:_MOST_PARTS]:
        if room <= 0:
            break
        masked = texts.masked(part)
        flagged.append(masked)
        shown = []
        if part.script or not texts.has_in_input(part.text):
            shown.append((_label(part, call), masked))
        shown += ((_EXPANDED, each) for each in texts.expansions(part))
        for label, line in shown:
            lines.setdefault(label, []).append(_bounded(line))
            room -= min(len(line), _LONGEST_LINE)
    excerpts = [Excerpt(label=label, text="\n".join(dict.fromkeys(found))) for label, found in lines.items()]
    if rest := parts[len(flagged) :]:
        excerpts.append(Excerpt(label=_more(rest, call)))
    return Flagged(tuple(dict.fromkeys(flagged)), tuple(excerpts))


def _most_telling_first(parts: Sequence[FlaggedPart]) -> list[FlaggedPart]:
    """One part for each rule comes first, so that many of one kind cannot crowd out another. Then scripts' lines do."""
    seen: set[str] = set()
    first = []
    repeats = []
    for part in parts:
        if seen.issuperset(part.rules):
            repeats.append(part)
        else:
            first.append(part)
            seen.update(part.rules)
    return first + sorted(repeats, key=lambda part: not part.script)


class _Texts:
    """The commands and scripts that flagged parts come from. A part is masked as it would be in its whole text."""

    def __init__(self, commands: Sequence[str], verdict: Verdict, budget: Budget) -> None:
        self._commands = commands
        self._scripts = dict(verdict.scripts)
        self._readable = verdict.evidence.readable
        self._budget = budget
        self._spans: dict[str, list[Span]] = {}

    def has_in_input(self, text: str) -> bool:
        return any(text in command for command in self._commands)

    def masked(self, part: FlaggedPart) -> str:
        if part.script and part.script not in self._readable:
            return _UNSHOWN
        try:
            return self._masked_in_place(part).replace(UNKNOWN_IN_TEXT, "…")
        except TooIntricate:
            return mask_command(part.text)

    def expansions(self, part: FlaggedPart) -> Iterator[str]:
        if part.script and part.script not in self._readable:
            return
        try:
            for expansion in part.expansions[:_MOST_EXPANSIONS]:
                yield self._masked_after_expansion(expansion, part.programs)
        except TooIntricate:
            return
        if len(part.expansions) > _MOST_EXPANSIONS:
            yield f"⟨and {len(part.expansions) - _MOST_EXPANSIONS} more⟩"

    def _masked_in_place(self, part: FlaggedPart) -> str:
        sources = self._commands
        if part.script:
            sources = [self._scripts.get(part.script, "")]
        for whole in sources:
            start = whole.find(part.text)
            if start >= 0:
                end = start + len(part.text)
                if part.script and (line := _whole_line(whole, part.text)):
                    start, end = line
                return hide_within(whole[start:end], start, self._secrets_in(whole)).strip()
        return self._masked_after_expansion(part.text, part.programs)

    def _secrets_in(self, whole: str) -> list[Span]:
        if whole not in self._spans:
            pay_to_scan(len(whole), self._budget)
            self._spans[whole] = shell_secrets(whole)
        return self._spans[whole]

    def _masked_after_expansion(self, text: str, programs: Sequence[str]) -> str:
        """A secret that a variable has carried here has lost the name that gave it away. Programs always show."""
        text = mask_command(text)
        self._budget.spend(len(self._known_secrets) * (1 + len(text) // 256) // 16)
        cut = 0
        if program := _PROGRAM.match(text):
            cut = program.end()
        rest = text[cut:]
        for secret in self._known_secrets:
            if secret in rest and not any(secret in each for each in programs):
                rest = rest.replace(secret, MASK)
        return text[:cut] + rest

    @cached_property
    def _known_secrets(self) -> list[str]:
        found: set[str] = set()
        for command in self._commands:
            found.update(command[span.start : span.end] for span in self._secrets_in(command))
        for path, text in self._scripts.items():
            pay_to_scan(len(text), self._budget)
            found.update(text[span.start : span.end] for span in find_secrets(text))
            found.update(each.value for each in masked_values(text, mask_result(text)))
            # Those two pass over a short password in a variable that the script goes on to use.
            found.update(value for name, value in _ASSIGNMENT.findall(text) if mask_data(value, name) == MASK)
            if path not in self._readable:
                found.update(value.strip() for value in _ANY_VALUE.findall(text))
        secrets = (each for each in found if len(each) >= _SHORTEST_SECRET and each not in MASK)
        return sorted(secrets, key=lambda each: (-len(each), each))


def _whole_line(script: str, command: str) -> tuple[int, int] | None:
    """The line that a command is on, which also has its pipes and redirections. None if several lines could be it."""
    lines: set[tuple[int, int]] = set()
    start = script.find(command)
    for _ in range(_MOST_OCCURRENCES):
        if start < 0:
            if len(lines) != 1:
                return None
            return lines.pop()
        end = start + len(command)
        line_start = script.rfind("\n", 0, start) + 1
        line_end = script.find("\n", end)
        if line_end < 0:
            line_end = len(script)
        if line_end - line_start > _LONGEST_LINE:
            return None
        stands_alone = _ENDS_A_WORD.issuperset((script[start - 1 : start], script[end : end + 1]))
        if stands_alone and not script[line_start:start].lstrip().startswith("#"):
            lines.add((line_start, line_end))
        start = script.find(command, end)
    return None


def _bounded(line: str) -> str:
    """What makes a long command risky is as often at its end as at its start."""
    if len(line) > _LONGEST_LINE:
        # Padding is counted, so that it cannot take all the room.
        line = reveal(line)
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    return f"{line[:half]} ⟨{len(line) - 2 * half} characters left out⟩ {line[-half:]}"


def _label(part: FlaggedPart, call: Call) -> str:
    if part.script:
        return f"Flagged in {_place(part.script, call)}:"
    return "Flagged in what it runs:"


def _place(script: str, call: Call) -> str:
    if is_task(script):
        return _name(script, call)
    return f"the script {_name(script, call)}"


def _name(script: str, call: Call) -> str:
    name = script
    if call.cwd:
        name = script.removeprefix(f"{call.cwd}/")
    return clip(mask(name[:4096]).replace("\0", "…"), 200)


def _more(rest: Sequence[FlaggedPart], call: Call) -> str:
    scripts = list(dict.fromkeys(part.script for part in rest))
    where = ""
    if len(scripts) == 1 and scripts[0]:
        where = f" in {_place(scripts[0], call)}"
    rules = ", ".join(dict.fromkeys(rule for part in rest for rule in part.rules))
    noun = "part" if len(rest) == 1 else "parts"
    return f"And {len(rest)} more flagged {noun}{where} ({clip(rules, 200)})."
