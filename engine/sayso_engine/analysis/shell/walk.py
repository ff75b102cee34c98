"""Walks a line's tree in the order that it would run, carrying what flows through its pipes and variables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from tree_sitter import Node

from sayso_engine.analysis.shell import control
from sayso_engine.analysis.shell.assignments import assign
from sayso_engine.analysis.shell.lifted_text import Unliftable, lift
from sayso_engine.analysis.shell.plain_lines import plain_stages
from sayso_engine.analysis.shell.readings import Choice, readings
from sayso_engine.analysis.shell.redirections import Output, Redirects, open_all, write_all
from sayso_engine.analysis.shell.scope import Function, Scope, gist_of
from sayso_engine.analysis.shell.shortcuts import always_exits, is_idle, once
from sayso_engine.analysis.shell.syntax import Syntax
from sayso_engine.analysis.shell.values import NO_SOURCES, THINNED, count_combinations
from sayso_engine.analysis.shell.visitor import Visitor
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Sign, joined
from sayso_engine.model.tasks import UNKNOWN_IN_TEXT

_DEEPEST = 12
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


class Walk(Visitor):
    """Follows the tree of one piece of shell code, and hands each simple command to `programs`."""

    def __init__(self, syntax: Syntax, programs: Programs, scope: Scope, source: bytes = b"") -> None:
        self.syntax = syntax
        self.programs = programs
        self.scope = scope
        self.source = source
        self.sources = NO_SOURCES
        self.stdin: Input = None

    def line(self, text: str, stdin: Input = None, scope: Scope | None = None) -> Flow:
        """Follow text as shell code, in this shell or in another."""
        scope = scope or self.scope
        analysis = scope.analysis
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
        analysis.lines.append(text)
        source = text.replace(UNKNOWN, UNKNOWN_IN_TEXT).encode()
        walk = Walk(self.syntax, self.programs, scope, source)
        defined = len(scope.functions)
        scope.depth += 1
        try:
            if not scope.script and (stages := plain_stages(text)):
                flow = walk._plain_line(stages, stdin)
            else:
                flow = walk._parsed_line(stdin)
            if len(scope.functions) > defined:
                walk._call_the_uncalled(scope)
            return flow
        except Unliftable:
            scope.give_up("It has a substitution that is not complete.")
            return ANYTHING
        finally:
            scope.depth -= 1

    def _parsed_line(self, stdin: Input) -> Flow:
        analysis = self.scope.analysis
        root, self.source, is_sound, is_whole = self.syntax.parse(self.source, analysis.budget)
        if not is_whole:
            analysis.cut_short()
        elif not is_sound:
            self.scope.give_up("It does not parse as a shell command.")
        return self.visit(root, stdin)

    def _plain_line(self, stages: list[tuple[str, list[str]]], stdin: Input) -> Flow:
        """As `_command` or `_pipeline`, for a line that has no tree."""
        scope = self.scope
        scope.analysis.spend(10 + 12 * len(stages) + len(self.source) // 4)
        if len(stages) == 1:
            text, words = stages[0]
            return self._plain_command(text, words, stdin)
        is_heard = scope.is_heard
        first_act = len(scope.analysis.acts)
        for number, (text, words) in enumerate(stages, 1):
            cwd = scope.cwd
            variables = scope.saved_variables()
            scope.is_heard = is_heard or number < len(stages)
            stdin = self._plain_command(text, words, stdin)
            scope.cwd = cwd
            scope.variables = variables
        scope.analysis.pipelines.append((first_act, len(scope.analysis.acts)))
        return stdin or ANYTHING

    def _plain_command(self, text: str, words: list[str], stdin: Input) -> Flow:
        scope = self.scope
        command = Command(words, text, scope.cwd, scope.parent, scope.script)
        command.captured = scope.captured
        self.sources = NO_SOURCES
        self.stdin = stdin
        return self.programs.run(self, command, stdin)

    def _call_the_uncalled(self, scope: Scope) -> None:
        """A function that nothing here calls may yet be called by a later line in the same shell."""
        while uncalled := [function for function in scope.functions.values() if not function.called]:
            for function in uncalled:
                self.call(function, None, None)

    def call(self, function: Function, arguments: list[str] | None, stdin: Input) -> Flow:
        """Follow a function's body. One that calls itself is followed again for as long as it is given new words."""
        function.called = True
        scope = self.scope
        if function.exits:
            scope = scope.subshell()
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
        """Follow a substitution or a subshell, and return what it prints."""
        sources = self.sources
        stdin = self.stdin
        with self._subshell():
            self.scope.captured |= isinstance(code, str) or code.type == "command_substitution"
            self.scope.is_heard |= isinstance(code, str) or code.type != "subshell"
            if isinstance(code, str):
                flow = self.line(code, stdin)
            else:
                flow = joined([self.visit(child, stdin) for child in code.named_children])
        self.sources = sources
        self.stdin = stdin
        return flow

    def as_file(self, node: Node) -> str:
        """Follow a process substitution, and return the path of a made-up file that holds its output."""
        files = self.scope.analysis.files
        path = f"/dev/fd/{100 + len(files)}"
        files.put(path, NOTHING)
        stdin = self.stdin
        if self.text(node).startswith(">"):
            self.stdin = stdin or ANYTHING
        files.put(path, self.substitute(node))
        self.stdin = stdin
        return path

    def visit(self, node: Node, stdin: Input, redirects: Redirects = ()) -> Flow:
        """Follow a node, and return what it prints."""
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
            own = [child for child in node.named_children if child.type in _REDIRECTS]
            redirects = (*own, *redirects)
            if body:
                return self.visit(body, stdin, redirects)
            return self._redirected(node, None, stdin, redirects)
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
        kind = node.type
        self.stdin = stdin
        if kind == "subshell":
            if self.scope.script and _FILLS_A_CACHE.match(self.source, node.start_byte):
                return ANYTHING
            return self.substitute(node)
        if kind in control.STATEMENTS:
            return control.STATEMENTS[kind](self, node, stdin)
        if kind in _REDIRECTS:
            return self._redirected(node, None, stdin, (node,))
        if kind == "function_definition":
            self._define(node)
        elif kind == "variable_assignment":
            assign(self, node)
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
        first_act = len(scope.analysis.acts)
        for stage in stages:
            cwd = scope.cwd
            variables = scope.saved_variables()
            if stage is stages[-1]:
                scope.is_heard = is_heard
                stdin = self.visit(stage, stdin, redirects)
            else:
                scope.is_heard = True
                stdin = self.visit(stage, stdin)
            # A stage is a subshell. But `a && b >f | c` comes as one stage, and its `a` is not in the pipeline.
            if stage.type != "list" and (stage.type != "redirected_statement" or stage.children[0].type != "list"):
                scope.cwd = cwd
                scope.variables = variables
        scope.analysis.pipelines.append((first_act, len(scope.analysis.acts)))
        return stdin or ANYTHING

    def _define(self, node: Node) -> None:
        name_node = node.child_by_field_name("name")
        body = node.child_by_field_name("body")
        if name_node is None or body is None:
            return
        scope = self.scope
        name = self.text(name_node)
        text = self.text(body)
        size = body.end_byte - body.start_byte
        scope.analysis.spend(10 + size // 64)
        if name in text:
            itself = re.escape(name)
            scope.analysis.spend(400 + 10 * len(itself) + size // 16)
            if re.search(rf"(?:^|[\s;&|({{]){itself}\s*(?:\|\s*{itself}[\s&;)}}]|&(?!&))", text):
                scope.analysis.sign(Sign.FORK_BOMB, self._new_command([], node))
        earlier = scope.functions.get(name)
        if earlier and not earlier.called:
            self.call(earlier, None, None)
        if not earlier or earlier.text != text:
            scope.analysis.definitions += 1
        scope.functions[name] = Function(body, self.source, text, always_exits(body, text, scope))
        if redirects := node.children_by_field_name("redirect"):
            self._redirected(node, None, None, tuple(redirects))

    def _declare(self, node: Node, stdin: Input) -> Flow:
        words = [self.text(node.children[0])]
        for child in node.named_children:
            if child.type == "variable_assignment":
                assign(self, child)
                words.append(self.text(child))
            else:
                words += self.fields([child])
        return self.programs.run(self, self._new_command(words, node), stdin)

    def _command(self, node: Node, stdin: Input, redirects: Redirects) -> Flow:
        if not redirects and (plain := _PLAIN_COMMAND.fullmatch(self.source, node.start_byte, node.end_byte)):
            text = plain[0].decode()
            self.scope.analysis.spend(8 + len(text) // 32)
            return self._plain_command(text, text.split(), stdin)
        nodes = []
        assignments = []
        own = []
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

        self.sources = NO_SOURCES
        self.stdin = stdin
        choices: list[Choice] = []
        command = self._new_command(self.fields(nodes, choices), node)
        sources = self.sources
        before = None
        if assignments:
            before = self.scope.saved_variables()
            for assignment in assignments:
                assign(self, assignment)
        outputs: list[Output] = []
        if redirects:
            stdin = open_all(self, redirects, command, stdin, outputs)
        # A word's place decides what it means, so each value that it may have makes a command of its own.
        if choices:
            self._run_each_reading(command, choices, node, sources, stdin)
            # All the values in a row are no program, and no line for `eval`. One reading stands for the command.
            if self.scope.is_long_under_way and (choices[0].start == 0 or command.program == "eval"):
                reading = next(readings(command.words, choices, every=False), [])
                command = self._new_command(reading, node)

        self.sources = sources
        is_heard = self.scope.is_heard
        self.scope.is_heard = is_heard or bool(outputs)
        if command.words:
            flow = self.programs.run(self, command, stdin)
        else:
            flow = stdin or NOTHING
        self.scope.is_heard = is_heard
        if before is not None and command.words:
            # What the command itself assigns stays, as `x` does after `IFS= read x`.
            self.scope.restore([self.text(each.children[0]).partition("[")[0] for each in assignments], before)
        if outputs:
            return write_all(self, outputs, command, flow)
        return flow

    def _run_each_reading(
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
        if not every:
            sources |= THINNED
        for words in tried:
            self.scope.analysis.spend(10 + len(choices))
            with self._subshell():
                self.sources = sources
                self.programs.run(self, self._new_command(words, node), stdin)

    def _redirected(self, node: Node, body: Node | None, stdin: Input, redirects: Redirects) -> Flow:
        outputs: list[Output] = []
        command = self._new_command([], node)
        stdin = open_all(self, redirects, command, stdin, outputs)
        # In `>log rm x`, all the words are in the redirection.
        stray = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        if words := self.fields(stray):
            self.programs.run(self, self._new_command(words, node), stdin)
        is_heard = self.scope.is_heard
        self.scope.is_heard = is_heard or bool(outputs)
        if body:
            flow = self.visit(body, stdin)
        else:
            flow = stdin or NOTHING
        self.scope.is_heard = is_heard
        return write_all(self, outputs, command, flow)

    def _new_command(self, words: list[str], node: Node) -> Command:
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
