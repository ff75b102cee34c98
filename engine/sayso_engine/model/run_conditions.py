"""Tells whether a command meets a rule's `run` condition."""

import re
from fnmatch import translate

from sayso_engine.model.acts import Command
from sayso_engine.model.conditions import Condition

# These take any unambiguous start of a long option.
_ABBREVIATE = frozenset({"git", "rm", "chmod", "chown"})


def _slot_pattern(slot: str) -> re.Pattern[str] | None:
    """What the operand in one place of a `run` must match, or None for `..`, which skips any operands."""
    if slot == "..":
        return None
    return re.compile("|".join(map(translate, slot.split("|"))))


class RunTest:
    """A `run` condition, compiled for testing commands."""

    def __init__(self, condition: Condition) -> None:
        programs, *slots = condition.run.split()
        self.programs = programs.split("|")
        self._slots = [_slot_pattern(slot) for slot in slots]
        self.last = self._slots[-1] if slots else None
        """The last subcommand, which some operand must match."""
        self._flags = [frozenset(group.split()) for group in condition.flags.split(",") if group.strip()]
        self._operand = None
        if condition.operand:
            self._operand = re.compile(condition.operand, re.DOTALL)
        self._alone = condition.alone
        self._shown = condition.shown
        self._unless = frozenset(condition.unless.split())

    def holds(self, command: Command) -> bool:
        """Whether a command of one of `programs` meets the condition."""
        if self._shown and command.captured:
            return False
        if not has_subcommand(command, self.last):
            return False
        arguments = command.arguments
        flags = arguments.flags
        operands = arguments.operands
        if command.program in _ABBREVIATE:
            starts = tuple(flag for flag in flags if len(flag) > 3 and flag[1] == "-")
            flags = flags | {flag for group in self._flags for flag in group if flag.startswith(starts)}
        for group in self._flags:
            if flags.isdisjoint(group) and not any(f"{each}=" in flags for each in group):
                return False
        is_exempt = not self._unless.isdisjoint(flags) or not self._unless.isdisjoint(operands[:3])
        if is_exempt or _only_asks_for_help(command, has_subcommands=self.last is not None):
            return False
        rests = self._past_subcommands(command)
        if self._alone:
            rests &= {len(operands)}
        if not rests:
            return False
        if not self._operand:
            return True
        texts = [*operands[min(rests) :], *(f"{option}={value}" for option, value in arguments.values)]
        return any(map(self._operand.fullmatch, texts))

    def has_its_subcommands(self, command: Command) -> bool:
        """Whether each subcommand that the condition names is among the operands, in whatever order."""
        return all(has_subcommand(command, slot) for slot in self._slots)

    def is_about(self, command: Command, subcommand: str) -> bool:
        """Whether the condition names this subcommand of the command, whatever it goes on to make of the options."""
        # One that wants an option or an operand wherever the word stands says nothing of any one subcommand.
        if None in self._slots and (self._flags or self._operand):
            return False
        is_named = any(slot.match(subcommand) and not slot.match("") for slot in self._slots if slot)
        return is_named and bool(self._past_subcommands(command))

    def _past_subcommands(self, command: Command) -> set[int]:
        """Each position at which the operands may go on after the subcommands.

        An operand that may be an unknown option's value can be passed over.
        """
        operands = command.arguments.operands
        firm = command.arguments.firm
        reached = {0}
        for slot in self._slots:
            if slot is None:
                reached = {*range(min(reached, default=len(operands)), len(operands))}
                continue
            for at in range(len(operands)):
                if at in reached and not firm[at]:
                    reached.add(at + 1)
            reached = {at + 1 for at in reached if at < len(operands) and slot.match(operands[at])}
        return reached


def has_subcommand(command: Command, wanted: re.Pattern[str] | None) -> bool:
    """Whether any operand matches `wanted`. None wants nothing."""
    return wanted is None or any(map(wanted.match, command.arguments.operands))


def any_last(tests: list[RunTest]) -> re.Pattern[str] | None:
    """What some operand must match for any of the tests to hold, if each of them has a subcommand."""
    patterns = [test.last.pattern for test in tests if test.last]
    if len(patterns) < len(tests):
        return None
    return re.compile("|".join(patterns))


def _only_asks_for_help(command: Command, *, has_subcommands: bool) -> bool:
    words = command.words
    last = words[-1]
    # With no subcommand, `-h` may mean something else, as in `shutdown -h`.
    is_asked = last in ("--help", "--version", "-help") or (last == "-h" and has_subcommands)
    return is_asked and last in command.arguments.flags and not any(word[:1] == "-" for word in words[1:-1])
