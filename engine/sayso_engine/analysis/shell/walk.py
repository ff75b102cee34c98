"""Walks a line's tree in the order that it would run, carrying what flows through its pipes and variables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from tree_sitter import Node

from sayso_engine.analysis.shell import control
from sayso_engine.analysis.shell.lifted_text import Unliftable, lift
from sayso_engine.analysis.shell.redirections import Redirects, open_all, write_all
from sayso_engine.analysis.shell.scope import Function, Scope, gist_of
from sayso_engine.analysis.shell.shortcuts import always_exits, is_idle, once
from sayso_engine.analysis.shell.syntax import Syntax
from sayso_engine.analysis.shell.values import THINNED, count_combinations
from sayso_engine.analysis.shell.words import Choice, readings
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Sign, joined

_DEEPEST = 12
_NO_SOURCES: frozenset[str] = frozenset()
_SEQUENCES = frozenset(
    {"program", "compound_statement", "do_group", "negated_command", "variable_assignments", "ERROR"}
)
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect", "heredoc_redirect"})
_WORDS = frozenset(
    {"word", "string", "concatenation", "expansion", "command_substitution", "process_substitution", "regex"}
    | {"arithmetic_expansion", "extglob_pattern", "translated_string", "array"}
)
_PLAIN_COMMAND = re.compile(rb"[\w./-]++(?: ++[\w./=:,@+*-]++)*+")
"""Most commands have nothing to expand, and their words need not be taken from the tree one by one."""
_ANY_ORDER = frozenset({"test", "[", ":", "echo", "printf", "exit", "return", "expr", "cat"})
"""One command with all the values in a row has the acts of each reading of these."""
# How every generated `configure` lists its own variables for its cache, and finds out how this shell quotes them.
_FILLS_A_CACHE = re.compile(rb"\(set\) 2>&1 \|\s+(?:sed -n|case) |\(ac_space=' '; set\) 2>&1\n\) in")


class Programs(Protocol):
    """What the language is told of the programs that a line runs."""

    def run(self, walk: "Walk", command: Command, stdin: Input) -> Flow:
        """Add the acts of a simple command, and return what it prints."""

    def one_for_each_program(self, words: list[str], program: Choice, scope: Scope) -> Iterator[list[str]]:
        """Enough readings of a command to try each of the many programs that it may start."""


class Walk(control.Visitor):
    """Follows the tree of one piece of shell code, and hands each simple command to `programs`."""

    def __init__(self, syntax: Syntax, programs: Programs, scope: Scope, source: bytes = b"") -> None:
        self.syntax = syntax
        self.programs = programs
        self.scope = scope
        self.source = source
        self.sources = _NO_SOURCES
        self.stdin: Input = None

    def line(self, text: str, stdin: Input = None, scope: Scope | None = None) -> Flow:
        """Follow text as shell code, in this shell or in another."""
        scope, analysis = scope or self.scope, self.scope.analysis
        analysis.spend(20 + len(text) // 16 + text.count("\n") + len(scope.functions) // 16)
        if "<<" in text or "`" in text:
            analysis.spend(40 * text.count("<<") + 2 * text.count("`"))
        known = len(analysis.heredocs)
        if scope.depth > _DEEPEST:
            analysis.cut_short("Its shells and scripts are nested too deeply for Sayso to read all of it.")
            return ANYTHING
        try:
            text = lift(text, analysis.heredocs)
        except Unliftable:
            scope.give_up("It has a backtick or a heredoc that is not complete.")
        if len(analysis.heredocs) > known and not scope.script:
            analysis.unmet.update(range(known, len(analysis.heredocs)))
        source = text.replace(UNKNOWN, "${_unknown}").encode()
        root, source, is_sound, is_whole = self.syntax.parse(source, analysis.budget)
        if not is_whole:
            analysis.cut_short()
        elif not is_sound:
            scope.give_up("It does not parse as a shell command.")
        walk, defined = Walk(self.syntax, self.programs, scope, source), len(scope.functions)
        scope.depth += 1
        try:
            flow = walk.visit(root, stdin)
            # A function that nothing here calls may yet be called by a later line in the same shell.
            while len(scope.functions) > defined and (idle := [f for f in scope.functions.values() if not f.called]):
                for function in idle:
                    walk.call(function, None, None)
            return flow
        except Unliftable:
            scope.give_up("It has a substitution that is not complete.")
            return ANYTHING
        finally:
            scope.depth -= 1

    def call(self, function: Function, arguments: list[str] | None, stdin: Input) -> Flow:
        """Follow a function's body. One that calls itself is followed again for as long as it is given new words."""
        function.called = True
        scope = self.scope.subshell() if function.exits else self.scope
        running = scope.analysis.running
        scope.analysis.spend(10 + len(arguments or ()))
        call = (id(function), gist_of(arguments))
        if call in running:
            return ANYTHING
        outer = scope.arguments
        scope.arguments = arguments
        function.running += 1
        running.add(call)
        walk = Walk(self.syntax, self.programs, scope, function.source)

        def follow() -> Flow:
            if scope.held is None and "return" not in function.text:
                return walk.visit(function.body, stdin)
            # It may return early, or its variables may be its own.
            held = scope.enter_branch()
            flow = walk.visit(function.body, stdin)
            scope.leave_branch(held)
            return flow

        try:
            return once(scope, function.text, stdin, follow)
        finally:
            scope.arguments = outer
            function.running -= 1
            running.remove(call)

    def substitute(self, code: Node | str) -> Flow:
        sources, stdin = self.sources, self.stdin
        with self._subshell():
            self.scope.captured |= isinstance(code, str) or code.type == "command_substitution"
            self.scope.is_heard |= isinstance(code, str) or code.type != "subshell"
            if isinstance(code, str):
                flow = self.line(code, stdin)
            else:
                flow = joined([self.visit(child, stdin) for child in code.named_children])
        self.sources, self.stdin = sources, stdin
        return flow

    def as_file(self, node: Node) -> str:
        files = self.scope.analysis.files
        stdin, path = self.stdin, f"/dev/fd/{100 + len(files)}"
        files.put(path, NOTHING)
        self.stdin = (stdin or ANYTHING) if self.text(node).startswith(">") else stdin
        files.put(path, self.substitute(node))
        self.stdin = stdin
        return path

    def visit(self, node: Node, stdin: Input, redirects: Redirects = ()) -> Flow:
        """Returns what the node prints."""
        kind = node.type
        scope = self.scope
        if scope.script and not redirects and is_idle(node, self.source, scope):
            return ANYTHING
        if kind == "command":
            return self._command(node, stdin, redirects)
        if kind == "comment":
            return NOTHING
        scope.analysis.spend(6 + node.child_count)
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            redirects = (*(child for child in node.named_children if child.type in _REDIRECTS), *redirects)
            return self.visit(body, stdin, redirects) if body else self._redirected(node, None, stdin, redirects)
        # tree-sitter hangs the last command's redirections on the whole list or pipeline.
        if kind == "pipeline":
            return self._pipeline(node, stdin, redirects)
        if kind == "list":
            return control.follow_list(self, node, stdin, redirects)
        if redirects:
            return self._redirected(node, node, stdin, redirects)
        if kind in _SEQUENCES:
            if node.named_child_count == 1:
                return self.visit(node.named_children[0], stdin)
            return joined([self.visit(child, stdin) for child in node.named_children])
        return self._compound(node, stdin)

    def _compound(self, node: Node, stdin: Input) -> Flow:
        kind, self.stdin = node.type, stdin
        if kind == "subshell":
            is_routine = self.scope.script and _FILLS_A_CACHE.match(self.source, node.start_byte)
            return ANYTHING if is_routine else self.substitute(node)
        if kind in control.STATEMENTS:
            return control.STATEMENTS[kind](self, node, stdin)
        if kind in _REDIRECTS:
            return self._redirected(node, None, stdin, (node,))
        if kind == "function_definition":
            self._define(node)
        elif kind == "variable_assignment":
            self._assign(node)
        elif kind in ("declaration_command", "unset_command"):
            return self._declare(node, stdin)
        elif kind in _WORDS:
            self.values([node])
        else:
            for child in node.named_children:
                self.visit(child, stdin)
        return NOTHING

    def _pipeline(self, node: Node, stdin: Input, redirects: Redirects) -> Flow:
        stages = [child for child in node.named_children if child.type != "comment"]
        scope = self.scope
        is_heard = scope.is_heard
        for stage in stages:
            cwd, variables = scope.cwd, scope.saved_variables()
            scope.is_heard = is_heard or stage is not stages[-1]
            stdin = self.visit(stage, stdin, redirects if stage is stages[-1] else ())
            # A stage is a subshell. But `a && b >f | c` comes as one stage, and its `a` is not in the pipeline.
            if stage.type != "list" and (stage.type != "redirected_statement" or stage.children[0].type != "list"):
                scope.cwd, scope.variables = cwd, variables
        return stdin or ANYTHING

    def _define(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            return
        itself, scope = re.escape(self.text(name)), self.scope
        scope.analysis.spend(10 + (body.end_byte - body.start_byte) // 64)
        if self.text(name) in self.text(body):
            scope.analysis.spend(400 + 10 * len(itself) + (body.end_byte - body.start_byte) // 16)
            if re.search(rf"(?:^|[\s;&|({{]){itself}\s*(?:\|\s*{itself}[\s&;)}}]|&(?!&))", self.text(body)):
                scope.analysis.sign(Sign.FORK_BOMB, self._made([], node))
        if (earlier := scope.functions.get(self.text(name))) and not earlier.called:
            self.call(earlier, None, None)
        text = self.text(body)
        if not earlier or earlier.text != text:
            scope.analysis.definitions += 1
        scope.functions[self.text(name)] = Function(body, self.source, text, always_exits(body, text, scope))
        if redirects := node.children_by_field_name("redirect"):
            self._redirected(node, None, None, tuple(redirects))

    def _assign(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        self.sources = _NO_SOURCES
        values = self.unsplit(value) if value else ("",)
        if name is None or name.type != "variable_name":
            self.visit(name, None) if name else None
            name = name and name.child_by_field_name("name")
            values = (*values, UNKNOWN)
        if name is not None:
            if node.children[1].type == "+=" and (before := self.scope.get(self.text(name))):
                is_array = value is not None and value.type == "array"
                self._draw_on(before.sources, len(before.values))
                values = (*before.values, *values) if is_array else tuple(self._joined([[*before.values], [*values]]))
            self.scope.set(self.text(name), values, self.sources)

    def _declare(self, node: Node, stdin: Input) -> Flow:
        words = [self.text(node.children[0])]
        for child in node.named_children:
            if child.type == "variable_assignment":
                self._assign(child)
                words.append(self.text(child))
            else:
                words += self.fields([child])
        return self.programs.run(self, self._made(words, node), stdin)

    def _command(self, node: Node, stdin: Input, redirects: Redirects) -> Flow:
        if not redirects and (plain := _PLAIN_COMMAND.fullmatch(self.source, node.start_byte, node.end_byte)):
            self.sources, self.stdin = _NO_SOURCES, stdin
            return self.programs.run(self, self._made(plain[0].decode().split(), node), stdin)
        nodes, assignments, own = [], [], []
        for child in node.children:
            kind = child.type
            if kind == "command_name":
                nodes += child.children
            elif kind == "variable_assignment":
                assignments.append(child)
            elif kind in _REDIRECTS:
                own.append(child)
            elif kind in ("subshell", "ERROR"):
                self.visit(child, stdin)
            elif kind != "comment":
                nodes.append(child)
        redirects += tuple(own)
        for redirect in redirects:
            # In `rm >log -r x`, the words after the file are the command's.
            nodes += redirect.children_by_field_name("destination")[1:]
        self.sources, self.stdin = _NO_SOURCES, stdin
        choices: list[Choice] = []
        command = self._made(self.fields(nodes, choices), node)
        sources, before = self.sources, self.scope.saved_variables() if assignments else None
        for assignment in assignments:
            self._assign(assignment)
        outputs: list[tuple[str, bool]] = []
        if redirects:
            stdin = open_all(self, redirects, command, stdin, outputs)
        # A word's place decides what it means, so each value that it may have makes a command of its own.
        if choices:
            self._each_reading(command, choices, node, sources, stdin)
            # All the values in a row are no program, and no line for `eval`. One reading stands for the command.
            if self.scope.is_long_under_way and (choices[0].start == 0 or command.program == "eval"):
                command = self._made(next(readings(command.words, choices, every=False), []), node)
        self.sources = sources
        is_heard = self.scope.is_heard
        self.scope.is_heard = is_heard or bool(outputs)
        flow = self.programs.run(self, command, stdin) if command.words else stdin or NOTHING
        self.scope.is_heard = is_heard
        if before is not None and command.words:
            self.scope.variables = before
        return write_all(self, outputs, command, flow) if outputs else flow

    def _each_reading(
        self, command: Command, choices: list[Choice], node: Node, sources: frozenset[str], stdin: Input
    ) -> None:
        if choices[0].start > 0 and command.program in _ANY_ORDER and self.scope.is_long_under_way:
            self.scope.analysis.passed_over.setdefault((command.program, command.text), set()).update(command.words)
            return
        options = [choice.options for choice in choices]
        count = count_combinations(options)
        every = count <= max(self.scope.most_combinations, *map(len, options))
        if choices[0].start == 0 and self.scope.is_long_under_way and count > self.scope.most_combinations:
            every = False
            tried = self.programs.one_for_each_program(command.words, choices[0], self.scope)
        else:
            tried = readings(command.words, choices, every=every)
        command.is_thinned = not every
        for words in tried:
            self.scope.analysis.spend(10 + len(choices))
            with self._subshell():
                self.sources = sources if every else sources | THINNED
                self.programs.run(self, self._made(words, node), stdin)

    def _redirected(self, node: Node, body: Node | None, stdin: Input, redirects: Redirects) -> Flow:
        outputs: list[tuple[str, bool]] = []
        command = self._made([], node)
        stdin = open_all(self, redirects, command, stdin, outputs)
        # In `>log rm x`, all the words are in the redirection.
        if stray := [word for each in redirects for word in each.children_by_field_name("destination")[1:]]:
            words = self.fields(stray)
            self.programs.run(self, self._made(words, node), stdin) if words else None
        is_heard = self.scope.is_heard
        self.scope.is_heard = is_heard or bool(outputs)
        flow = self.visit(body, stdin) if body else stdin or NOTHING
        self.scope.is_heard = is_heard
        return write_all(self, outputs, command, flow)

    def _made(self, words: list[str], node: Node) -> Command:
        scope = self.scope
        scope.analysis.spend(8 + (node.end_byte - node.start_byte) // 32)
        command = Command(words, self.text(node), scope.cwd, scope.parent, scope.script)
        command.captured = scope.captured
        return command

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        outer = self.scope
        self.scope = outer.subshell()
        try:
            yield
        finally:
            self.scope = outer
