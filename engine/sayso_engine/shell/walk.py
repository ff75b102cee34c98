"""Walks a line's tree in the order that it would run, carrying what flows through its pipes and variables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from tree_sitter import Node

from sayso_engine.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Sign, joined
from sayso_engine.shell import programs
from sayso_engine.shell.lifting import Unliftable, lift
from sayso_engine.shell.redirections import Redirects, open_all, write_all
from sayso_engine.shell.scope import Function, Scope
from sayso_engine.shell.syntax import Syntax
from sayso_engine.shell.words import Choice, Words, readings

_DEEPEST = 12
_NO_SOURCES: frozenset[str] = frozenset()
_SEQUENCES = frozenset(
    {"program", "compound_statement", "do_group", "negated_command", "variable_assignments", "ERROR"}
)
_BRANCHES = frozenset({"if_statement", "elif_clause", "else_clause", "while_statement", "c_style_for_statement"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect", "heredoc_redirect"})
_WORDS = frozenset(
    {"word", "string", "concatenation", "expansion", "command_substitution", "process_substitution", "regex"}
    | {"arithmetic_expansion", "extglob_pattern", "translated_string", "array"}
)


class Walk(Words):
    def __init__(self, syntax: Syntax, scope: Scope, source: bytes = b"") -> None:
        self.syntax = syntax
        self.scope = scope
        self.source = source
        self.sources = _NO_SOURCES
        self.stdin: Input = None

    def line(self, text: str, stdin: Input = None, scope: Scope | None = None) -> Flow:
        """Follow text as shell code, in this shell or in another."""
        scope, analysis = scope or self.scope, self.scope.analysis
        analysis.spend(20 + len(text) // 16)
        known = len(analysis.heredocs)
        if scope.depth > _DEEPEST:
            scope.give_up("Its shells and scripts are nested too deeply.")
            return ANYTHING
        try:
            text = lift(text, analysis.heredocs)
        except Unliftable:
            scope.give_up("It has a backtick or a heredoc that is not complete.")
        if len(analysis.heredocs) > known and not scope.script:
            analysis.unmet.update(range(known, len(analysis.heredocs)))
        root, source, is_sound = self.syntax.parse(text.replace(UNKNOWN, "${_unknown}").encode())
        if not is_sound:
            scope.give_up("It does not parse as a shell command.")
        walk, defined = Walk(self.syntax, scope, source), len(scope.functions)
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
        scope, function.called = self.scope, True
        if function.running:
            return ANYTHING
        outer, scope.arguments, function.running = scope.arguments, arguments, True
        try:
            return Walk(self.syntax, scope, function.source).visit(function.body, stdin)
        finally:
            scope.arguments, function.running = outer, False

    def substitute(self, code: Node | str) -> Flow:
        sources, stdin = self.sources, self.stdin
        with self._subshell():
            self.scope.captured |= isinstance(code, str) or code.type == "command_substitution"
            if isinstance(code, str):
                flow = self.line(code, stdin)
            else:
                flow = joined([self.visit(child, stdin) for child in code.named_children])
        self.sources, self.stdin = sources, stdin
        return flow

    def as_file(self, node: Node) -> str:
        files = self.scope.analysis.files
        stdin, path = self.stdin, f"/dev/fd/{100 + len(files)}"
        files[path] = NOTHING
        self.stdin = (stdin or ANYTHING) if self.text(node).startswith(">") else stdin
        files[path] = self.substitute(node)
        self.stdin = stdin
        return path

    def visit(self, node: Node, stdin: Input, redirects: Redirects = ()) -> Flow:
        """Returns what the node prints."""
        kind = node.type
        if kind == "command":
            return self._command(node, stdin, redirects)
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            redirects = (*(child for child in node.named_children if child.type in _REDIRECTS), *redirects)
            return self.visit(body, stdin, redirects) if body else self._redirected(node, None, stdin, redirects)
        # tree-sitter hangs the last command's redirections on the whole list or pipeline.
        if kind == "pipeline":
            return self._pipeline(node, stdin, redirects)
        if kind == "list":
            return self._list(node, stdin, redirects)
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
            return self.substitute(node)
        if kind in _BRANCHES:
            return self._branches(node.named_children, stdin)
        if kind == "for_statement":
            self.sources = _NO_SOURCES
            values = self.fields(node.children_by_field_name("value")) or self.scope.arguments or [UNKNOWN]
            if variable := node.child_by_field_name("variable"):
                self.scope.variables.pop(self.text(variable), None)
                self.scope.set(self.text(variable), tuple(values), self.sources)
            return self._branches(node.children_by_field_name("body"), stdin)
        if kind == "case_statement":
            return self._case(node, stdin)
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
        for stage in stages:
            cwd, variables = scope.cwd, scope.saved_variables()
            stdin = self.visit(stage, stdin, redirects if stage is stages[-1] else ())
            # A stage is a subshell. But `a && b >f | c` comes as one stage, and its `a` is not in the pipeline.
            if stage.type != "list" and (stage.type != "redirected_statement" or stage.children[0].type != "list"):
                scope.cwd, scope.variables = cwd, variables
        return stdin or ANYTHING

    def _list(self, node: Node, stdin: Input, redirects: Redirects) -> Flow:
        steps: list[tuple[Node, bool]] = []
        while node.type == "list":
            children = node.children
            steps.append((children[-1], children[1].type == "||"))
            node = children[0]
        flows, scope = [self.visit(node, stdin)], self.scope
        scope.conditional += 1
        for step, is_fallback in reversed(steps):
            cwd = scope.cwd
            flows.append(self.visit(step, stdin, redirects if step is steps[0][0] else ()))
            if is_fallback and scope.cwd != cwd:
                leaves = re.search(r"\b(?:exit|return)\b", self.text(step))
                scope.cwd = cwd if leaves else scope.analysis.places.riskiest([scope.cwd, cwd])
        scope.conditional -= 1
        return joined(flows)

    def _branches(self, nodes: list[Node], stdin: Input) -> Flow:
        scope = self.scope
        scope.conditional += 1
        cwd, flow = scope.cwd, joined([self.visit(node, stdin) for node in nodes])
        scope.conditional -= 1
        if scope.cwd != cwd:
            scope.cwd = scope.analysis.places.riskiest([scope.cwd, cwd])
        return flow

    def _case(self, node: Node, stdin: Input) -> Flow:
        subject = self.fields(node.children_by_field_name("value")) or [""]
        nodes = []
        for item in node.named_children:
            if item.type != "case_item":
                continue
            patterns = [self.text(each).strip("\"'") for each in item.children_by_field_name("value")]
            # A script's other subcommands are not being run.
            is_plain = self.scope.script and UNKNOWN not in "".join(subject) and "$" not in "".join(patterns)
            if not is_plain or any(fnmatchcase(value, each[:200]) for value in subject for each in patterns):
                nodes += item.named_children
        return self._branches(nodes, stdin)

    def _define(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            return
        itself, scope = re.escape(self.text(name)), self.scope
        if re.search(rf"(?:^|[\s;&|({{]){itself}\s*(?:\|\s*{itself}[\s&;)}}]|&(?!&))", self.text(body)):
            scope.analysis.sign(Sign.FORK_BOMB, self._made([], node))
        if (earlier := scope.functions.get(self.text(name))) and not earlier.called:
            self.call(earlier, None, None)
        scope.functions[self.text(name)] = Function(body, self.source)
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
                values = (*before.values, *values) if is_array else tuple(each + values[0] for each in before.values)
            self.scope.set(self.text(name), values, self.sources)

    def _declare(self, node: Node, stdin: Input) -> Flow:
        words = [self.text(node.children[0])]
        for child in node.named_children:
            if child.type == "variable_assignment":
                self._assign(child)
                words.append(self.text(child))
            else:
                words += self.fields([child])
        return programs.run(self, self._made(words, node), stdin)

    def _command(self, node: Node, stdin: Input, redirects: Redirects) -> Flow:
        nodes, assignments = [], []
        for child in node.children:
            kind = child.type
            if kind == "command_name":
                nodes += child.children
            elif kind == "variable_assignment":
                assignments.append(child)
            elif kind in _REDIRECTS:
                redirects += (child,)
            elif kind in ("subshell", "ERROR"):
                self.visit(child, stdin)
            elif kind != "comment":
                nodes.append(child)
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
        for words in readings(command.words, choices) if choices else ():
            self.scope.analysis.spend(len(words))
            with self._subshell():
                self.sources = sources
                programs.run(self, self._made(words, node), stdin)
        self.sources = sources
        flow = programs.run(self, command, stdin) if command.words else stdin or NOTHING
        if before is not None and command.words:
            self.scope.variables = before
        return write_all(self, outputs, command, flow) if outputs else flow

    def _redirected(self, node: Node, body: Node | None, stdin: Input, redirects: Redirects) -> Flow:
        outputs: list[tuple[str, bool]] = []
        command = self._made([], node)
        stdin = open_all(self, redirects, command, stdin, outputs)
        # In `>log rm x`, all the words are in the redirection.
        if stray := [word for each in redirects for word in each.children_by_field_name("destination")[1:]]:
            words = self.fields(stray)
            programs.run(self, self._made(words, node), stdin) if words else None
        return write_all(self, outputs, command, self.visit(body, stdin) if body else stdin or NOTHING)

    def _made(self, words: list[str], node: Node) -> Command:
        scope = self.scope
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
