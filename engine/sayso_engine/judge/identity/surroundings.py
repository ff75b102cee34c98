"""What decides a command's target besides its own words: the host, settings and input that its line gives it."""

import re
from collections.abc import Iterator
from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.languages import SHELLS
from sayso_engine.judge.identity.command_forms import Form
from sayso_engine.model.acts import UNKNOWN, Act, Command, Kind

# These run a command against the same things as it would meet without them.
_TRANSPARENT = frozenset(SHELLS).union(
    {"sudo", "doas", "env", "command", "builtin", "exec", "eval", "time", "timeout", "nohup", "nice", "ionice"},
    {"stdbuf", "setsid", "xargs", "find", "git", "npx", "bunx", "pnpx", "uvx", "uv", "pipx", "poetry", "bundle"},
    {"npm", "pnpm", "yarn", "bun", "make", "just", "source", "."},
)
_ASSIGNMENT = re.compile(r"(?<![\w-])([A-Z][A-Z0-9_]{0,60})=([^\s;&|]{0,300})")
_NAMES_A_TARGET = re.compile(
    r"PROFILE|REGION|CONTEXT|CONFIG|HOST|URL|URI|ENV|PROJECT|WORKSPACE|DATABASE|DB|DIR|TREE|ACCOUNT|NAMESPACE|STAGE"
    r"|PORT|TOKEN|KEY|CLUSTER|REPO|REGISTRY|ADDR|ENDPOINT|TARGET|APP|STACK|TF_VAR"
)
_SELECTING_VERBS = frozenset(
    {"checkout", "switch", "foreach", "use", "use-context", "set-context", "select", "set", "link"}
)
_SELECTING_PROGRAMS = frozenset({"kubectx", "kubens"})
_STANDARD_INPUT = frozenset({"-", "@-", "/dev/stdin"})
_SUBSTITUTION = re.compile(r"\$\{?(\w+)|\$\(([^()]*)\)|`([^`]*)`")
_LONGEST_SEARCHED = 4096
_MOST_WRAPPER_WORDS = 200


class Surroundings:
    """The rest of one call, as it bears on each of its commands."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def machine(self, command: Command) -> Form:
        """The words of each wrapper that may take the command elsewhere, as `ssh web1` or `doppler run -c prd` do."""
        wrappers = []
        inner = command
        while outer := inner.parent:
            is_remote = outer in self._analysis.remote_shells
            if is_remote or (outer.script == inner.script and outer.program not in _TRANSPARENT):
                wrappers.append(self._own_words(outer))
            inner = outer
        return tuple(words for words in wrappers if words)

    def of(self, command: Command) -> Form:
        """All that bears on the command, with its machine."""
        return self.but_for_input(command), self._input(command)

    def but_for_input(self, command: Command) -> Form:
        """The same for a command whose input is known, and counted apart."""
        selections = tuple(self._selections(command))
        return self.machine(command), self._settings, selections, self.unknowns(command)

    def unknowns(self, command: Command) -> Form:
        """Where the words come from that are known only when the command runs."""
        if not any(UNKNOWN in word for word in command.words):
            return ()
        written = _SUBSTITUTION.findall(command.text[:_LONGEST_SEARCHED])
        return tuple(written or self._upstream(command) or self._analysis.lines[:1])

    def filters(self, command: Command) -> Form:
        """The words of the commands after this one in its pipeline, which choose what is shown of its output."""
        at = self._runs.get(command, 0)
        end = max((end for start, end in self._analysis.pipelines if start <= at < end), default=at)
        after = (act.command for act in self._analysis.acts[at + 1 : end] if act.kind is Kind.RUN)
        return tuple(each.words for each in after if each.program not in ("head", "tail", "sort", "cat"))

    @cached_property
    def _runs(self) -> dict[Command, int]:
        """Each command, with its place among the acts."""
        return {act.command: at for at, act in enumerate(self._analysis.acts) if act.kind is Kind.RUN}

    @cached_property
    def _first_children(self) -> dict[Command | None, Command]:
        return {command.parent: command for command in reversed(self._runs)}

    def _own_words(self, wrapper: Command) -> tuple[str, ...]:
        """A wrapper's words, up to the command that it runs."""
        child = self._first_children.get(wrapper)
        words = wrapper.words[:1]
        for word in wrapper.words[1:_MOST_WRAPPER_WORDS]:
            if child and (child.text in word or word.split()[:1] == child.words[:1]):
                break
            words.append(word)
        return tuple(word for word in words if word != "--")

    @cached_property
    def _settings(self) -> Form:
        """The variables that the call sets, of those whose names suggest that they choose a target."""
        settings = {}
        for line in self._analysis.lines:
            for name, value in _ASSIGNMENT.findall(line[:_LONGEST_SEARCHED]):
                if _NAMES_A_TARGET.search(name):
                    settings[name] = value.strip("'\"")
        return tuple(sorted(settings.items()))

    @cached_property
    def _selectors(self) -> list[Command]:
        return [
            command
            for command in self._runs
            if command.program in _SELECTING_PROGRAMS or not _SELECTING_VERBS.isdisjoint(command.words[1:4])
        ]

    def _selections(self, command: Command) -> Iterator[tuple[str, ...]]:
        """The earlier commands that choose its branch, context or project."""
        for selector in self._selectors:
            is_earlier = self._runs[selector] < self._runs.get(command, 0)
            if is_earlier and (selector.program == command.program or selector.program in _SELECTING_PROGRAMS):
                yield tuple(selector.arguments.operands)

    def _input(self, command: Command) -> Form:
        """What is piped to a command that takes its work from there. For any other, only the files that are."""
        if command.arguments.operands and _STANDARD_INPUT.isdisjoint(command.words):
            return tuple(act.value for act in self._acts_upstream(command) if act.kind is Kind.READ)
        return *(body for body, _ in self._analysis.heredocs), *self._upstream(command)

    def _acts_upstream(self, command: Command) -> list[Act]:
        at = self._runs.get(command, 0)
        start = max((start for start, end in self._analysis.pipelines if start <= at < end), default=at)
        return self._analysis.acts[start:at]

    def _upstream(self, command: Command) -> Form:
        """The words of the commands before this one in its pipeline, but for those that run it."""
        before = dict.fromkeys(act.command for act in self._acts_upstream(command) if act.kind is Kind.RUN)
        for outer in command.outward():
            before.pop(outer, None)
        return tuple(each.words for each in before if each.program != "cd")
