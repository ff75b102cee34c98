"""Tells whether a path or a command meets a rule's condition."""

import re
from fnmatch import translate

from sayso_engine.model.acts import Command
from sayso_engine.model.conditions import Condition

# These take any unambiguous start of a long option.
_ABBREVIATE = frozenset({"git", "rm", "chmod", "chown"})


def path_pattern(globs: str) -> re.Pattern[str]:
    def pattern(glob: str) -> str:
        first, *rest = re.escape(glob.lower()).replace(r"/\*\*", "(?:/.*)?").replace(r"\?", ".").split(r"\*")
        # Between two stars the first place that fits will do. Trying the others would take quadratic time.
        text = "".join([first, *(f"(?>[^/]*?{each})" for each in rest[:-1]), *(f"[^/]*{each}" for each in rest[-1:])])
        return ("^" if glob[0] in "~/" else "/") + text

    return re.compile(f"(?:{'|'.join(map(pattern, globs.split()))})$" if globs else "(?!)")


class RunTest:
    def __init__(self, condition: Condition) -> None:
        programs, *slots = condition.run.split()
        self.programs = programs.split("|")
        self._slots = [
            None if slot == ".." else re.compile("|".join(map(translate, slot.split("|")))) for slot in slots
        ]
        self.last = self._slots[-1] if slots else None
        """What some operand must match."""
        self._flags = [frozenset(group.split()) for group in condition.flags.split(",") if group.strip()]
        self._operand = re.compile(condition.operand, re.DOTALL) if condition.operand else None
        self._alone, self._shown = condition.alone, condition.shown
        self._unless = frozenset(condition.unless.split())

    def holds(self, command: Command) -> bool:
        if self._shown and command.captured:
            return False
        arguments = command.arguments
        flags, operands = arguments.flags, arguments.operands
        if not has_subcommand(command, self.last):
            return False
        if command.program in _ABBREVIATE:
            starts = [flag for flag in flags if len(flag) > 3 and flag[1] == "-"]
            flags = flags | {flag for group in self._flags for flag in group if flag.startswith(tuple(starts))}
        if any(flags.isdisjoint(group) and not any(f"{each}=" in flags for each in group) for group in self._flags):
            return False
        if not (self._unless.isdisjoint(flags) and self._unless.isdisjoint(operands[:3])) or _only_asks_for_help(
            command
        ):
            return False
        rests = self._past_subcommands(command)
        if self._alone:
            rests &= {len(operands)}
        if not (rests and self._operand):
            return bool(rests)
        texts = [*operands[min(rests) :], *(f"{option}={value}" for option, value in arguments.values)]
        return any(map(self._operand.fullmatch, texts))

    def has_its_subcommands(self, command: Command) -> bool:
        """Whether each subcommand that the condition names is among the operands, in whatever order."""
        return all(has_subcommand(command, slot) for slot in self._slots)

    def _past_subcommands(self, command: Command) -> set[int]:
        """Where the operands may go on. One that may be an unknown option's value can be passed over."""
        operands, firm = command.arguments.operands, command.arguments.firm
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
    return wanted is None or any(map(wanted.match, command.arguments.operands))


def any_last(tests: list[RunTest]) -> re.Pattern[str] | None:
    """What some operand must match for any of the tests to hold, if each of them has a subcommand."""
    patterns = [test.last.pattern for test in tests if test.last]
    return re.compile("|".join(patterns)) if len(patterns) == len(tests) else None


def _only_asks_for_help(command: Command) -> bool:
    words = command.words
    is_asked = words[-1] in ("--help", "--version", "-help") and words[-1] in command.arguments.flags
    return is_asked and not any(word[:1] == "-" for word in words[1:-1])
