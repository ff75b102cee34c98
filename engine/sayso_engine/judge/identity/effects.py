"""What an Ask's call does, and to what, in a form that a respelling shares. A Deny then holds for that too.

Two calls with an effect in common do the same thing to the same target. The converse is only aimed at: a respelling
that is not recognised gets a card of its own, and nothing is ever allowed on the strength of an effect.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import msgspec

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.judge.identity.command_forms import FORCE, Form, folder_of, forms_of
from sayso_engine.judge.identity.format_1 import found_by_format_1
from sayso_engine.judge.identity.git_refs import changed_refs
from sayso_engine.judge.identity.surroundings import Surroundings
from sayso_engine.model.acts import ADDRESS_KINDS, PATH_KINDS, UNKNOWN, Act, Command, Kind, Sign
from sayso_engine.model.calls import Call
from sayso_engine.model.identities import Identity
from sayso_engine.model.run_conditions import RunTest
from sayso_engine.model.verdicts import Finding, FindingKind, Level, Verdict
from sayso_engine.rules.catalog import Catalog, Rule

MOST_EFFECTS = 64
"""Each is a key in the store. Of a call that has more, the first are kept."""
_MOST_COMMANDS = 32
_MOST_ACTS = 256
_MOST_WORDS = 1000
_DELETES = frozenset({Kind.DELETE, Kind.DELETE_TREE})
_READS = frozenset({Kind.READ, Kind.OPEN})
_IDLE_INPUTS = frozenset({"description", "timeout", "timeout_ms", "run_in_background", "justification"})
_IDLE_PROGRAMS = frozenset({"cd", "pushd", "popd", "pwd", "true", ":", "set", "sleep"})
_GIT_VERBS_ON_PATHS = frozenset({"clean", "checkout", "restore", "rm", "mv"})
_TOLD_BY_THEIR_STAKES = frozenset({"system.kill_by_name"})
"""The rules whose stakes name the whole target, whichever program is used."""
_STATEMENT_OPTIONS = frozenset({"-c", "--command", "-e", "--execute", "--eval", "-q", "--query"})
_ONLY_A_METHOD = re.compile(r"""\{\s*+['"]?method['"]?\s*+:\s*+['"]delete['"]\s*+\}""")
_PORT = re.compile(r"(?<=[\w\]]):(\d{2,5})(?=/|$)")
_URL_TAIL = re.compile(r"""://[^\s'"]*""")
_BODY = re.compile(r"[{=@]|^--?(?:d|data|json|body)")


def with_identity(verdict: Verdict, call: Call, analysis: Analysis, catalog: Catalog) -> Verdict:
    """An Ask with what is needed to find earlier answers to it. Any other verdict is returned as it is."""
    if verdict.level is not Level.ASK:
        return verdict
    effects = _Effects(call, analysis, catalog)
    alone, beside = effects.deletes(verdict.findings)
    flagged = _digests(chain(effects.flagged(verdict.findings), alone))
    # Two commands that each delete several paths may have only a harmless one in common. So one must delete no other.
    identity = Identity(
        effects=flagged + _digests(beside) + _digests(("among others", each) for each in alone),
        objectionable=flagged + _digests(("among others", each) for each in beside),
        in_format_1=found_by_format_1(verdict, analysis),
    )
    return replace(verdict, identity=identity)


def _digests(effects: Iterable[Form]) -> tuple[str, ...]:
    digests = (hashlib.sha256(ascii(effect).encode()).hexdigest() for effect in islice(effects, MOST_EFFECTS))
    return tuple(dict.fromkeys(digests))


class _Effects:
    """Works out the effects of one call."""

    def __init__(self, call: Call, analysis: Analysis, catalog: Catalog) -> None:
        self._call = call
        self._analysis = analysis
        self._catalog = catalog
        self._around = Surroundings(analysis)
        self._repositories: dict[str, str] = {}

    def flagged(self, findings: Sequence[Finding]) -> Iterator[Form]:
        """The effect of the call as a whole, and those of each flagged part.

        A Deny does not say which part it is about. So it holds for each, or splitting the line would get round it.
        """
        yield self._of_whole_call()
        for finding in findings:
            if finding.lost:
                yield "loses", finding.lost
        for finding, command in self._flagged_commands(findings):
            if finding.rule in _TOLD_BY_THEIR_STAKES and finding.stakes:
                yield finding.rule, self._around.machine(command), finding.stakes, self._around.unknowns(command)
            if finding.kind is FindingKind.CATALOG:
                yield from self._under_rule(self._catalog.rules[finding.rule], command)
            elif command.words and not command.wraps:
                yield from self._of_command(command)

    def deletes(self, findings: Sequence[Finding]) -> tuple[list[Form], list[Form]]:
        """What the commands with something at stake delete: alone, and beside other paths, which may be harmless."""
        alone: list[Form] = []
        beside: list[Form] = []
        for command in dict.fromkeys(command for each, command in self._flagged_commands(findings) if each.stakes):
            acts = [act for act in self._acts[command][:_MOST_ACTS] if _destroys(act)]
            if len({act.value for act in acts}) == 1:
                alone.append(self._on_path(acts[0]))
            else:
                beside += map(self._on_path, acts[: MOST_EFFECTS - len(beside)])
        return alone, beside

    @cached_property
    def _acts(self) -> dict[Command, list[Act]]:
        return self._analysis.acts_by_command()

    def _flagged_commands(self, findings: Sequence[Finding]) -> list[tuple[Finding, Command]]:
        """The first few findings that are about a command, each with every command that is spelt so."""
        by_text: dict[str, list[Command]] = {}
        for command in self._acts:
            if len(command.words) <= _MOST_WORDS:
                by_text.setdefault(command.text, []).append(command)
        pairs = ((finding, command) for finding in findings for command in by_text.get(finding.excerpt, ()))
        return list(islice(pairs, _MOST_COMMANDS))

    def _of_whole_call(self) -> Form:
        call = self._call
        given = call.input
        # To any other tool, a description or a timeout may be the very thing that it is to set.
        if self._analysis.lines or not call.tool.startswith("mcp__"):
            given = {key: value for key, value in given.items() if key not in _IDLE_INPUTS}
        commands = [each for each in self._acts if not each.wraps and each.program not in _IDLE_PROGRAMS]
        is_plain_line = call.tool == "Bash" and given.keys() == {"command"} and not self._analysis.problem
        words = sum(len(command.words) for command in self._acts)
        if not (is_plain_line and 0 < len(commands) <= _MOST_COMMANDS and words <= _MOST_WORDS):
            return call.tool, self._analysis.places.cwd, msgspec.json.encode(given, order="deterministic")
        return "line", [self._of_command(command)[-1] for command in commands], self._analysis.heredocs

    def _under_rule(self, rule: Rule, command: Command) -> Iterator[Form]:
        """The effects of those acts of a command that meet the rule."""
        places = self._analysis.places
        is_about_its_words = False
        for act in self._acts[command][:_MOST_ACTS]:
            if not any(each is rule for each in self._catalog.met_by(act, places)):
                continue
            if act.kind in PATH_KINDS:
                yield self._on_path(act)
            elif act.kind is Kind.QUERY:
                yield from self._of_query(act, rule)
            elif act.kind is Kind.SIGN and act.value == Sign.DUMPS_ENVIRONMENT:
                yield "prints the environment", self._around.machine(command), self._around.filters(command)
            elif act.kind is Kind.SIGN and act.value == Sign.RUNS_DOWNLOAD:
                yield "runs a download", self._around.machine(command), _addresses(self._analysis.acts)
            elif (
                act.kind is Kind.SIGN and act.value == Sign.DELETES_OVER_HTTP and _is_bare_request(self._acts[command])
            ):
                yield "deletes over HTTP", self._around.machine(command), _addresses(self._acts[command])
            else:
                is_about_its_words = True
        if is_about_its_words and command.words:
            yield from self._of_flagged_command(rule, command)

    def _of_flagged_command(self, rule: Rule, command: Command) -> list[Form]:
        if command.program == "git":
            repository = self._place_of(command)
            if refs := changed_refs(command, repository, self._analysis.facts):
                around = self._around.of(command)
                return [(rule.id, repository, around, ref) for ref in refs]
        if queries := [act for act in self._acts[command] if act.kind is Kind.QUERY]:
            # Which of several statements the rule is about is not known, so they count only together.
            return [tuple(list(self._of_query(act, rule))[-1] for act in queries[:MOST_EFFECTS])]
        read = self._files(command, Kind.READ)
        return [(rule.id, effect, read) for effect in self._in_its_words(command, _implied_by(rule, command))]

    def _of_command(self, command: Command) -> list[Form]:
        """The effects of a command of which no rule says what matters. Its redirections are not among its words."""
        files = self._files(command, Kind.READ) + self._files(command, Kind.WRITE)
        return [(effect, files) for effect in self._in_its_words(command)]

    def _files(self, command: Command, kind: Kind) -> list[str]:
        acts = self._acts[command][:_MOST_ACTS]
        return sorted({act.value for act in acts if act.kind is kind and not act.value.startswith("/dev/")})

    def _in_its_words(self, command: Command, implied: frozenset[str] = frozenset()) -> list[Form]:
        where = (self._place_of(command), self._around.of(command))
        return [(where, form) for form in forms_of(command, implied)]

    def _place_of(self, command: Command) -> str:
        """The folder in which a command acts. For most of git's work, any folder of a repository is as good."""
        folder = folder_of(command)
        if command.program != "git" or not _GIT_VERBS_ON_PATHS.isdisjoint(command.arguments.operands[:1]):
            return folder
        places = self._analysis.places
        if folder == places.cwd:
            return places.workspace
        if folder not in self._repositories:
            self._repositories[folder], _ = self._analysis.facts.project(folder, places.home)
        return self._repositories[folder]

    def _on_path(self, act: Act) -> Form:
        """The same for every program and tool that does this to the file."""
        where: Form = (self._around.machine(act.command), act.value.removesuffix("/*"))
        if UNKNOWN in act.value:
            where += (self._around.unknowns(act.command), act.command.text, act.command.cwd)
        if _destroys(act):
            return "deletes", where
        if act.kind in _READS:
            return "reads", where
        # Other contents, or another mode, are another thing to decide.
        if act.kind is Kind.WRITE and act.flow.text.strip(f"{UNKNOWN}\n"):
            return "writes", where, act.flow.text.strip(f"{UNKNOWN}\n")
        if act.command.words:
            return act.kind.value, where, forms_of(act.command, frozenset([FORCE]))[-1]
        return self._of_whole_call()

    def _of_query(self, act: Act, rule: Rule) -> Iterator[Form]:
        """A statement, with the words that say which database gets it."""
        command = act.command
        statement = " ".join(act.value.replace(";", " ; ").split()).rstrip("; ")
        # The case of a quoted name or a string counts.
        if not re.search("['\"`]", statement):
            statement = statement.lower()
        if not command.words:
            others = {key: value for key, value in self._call.input.items() if value != act.value}
            others = {key: value for key, value in others.items() if key not in _IDLE_INPUTS}
            yield rule.id, statement, self._call.tool, msgspec.json.encode(others, order="deterministic")
            return
        client = Command(_without(act.value, command.words), command.text, command.cwd, command.parent, command.script)
        around = self._around.but_for_input(command)
        if UNKNOWN in statement:
            around = self._around.of(command)
        for form in forms_of(client):
            yield rule.id, statement, command.cwd, around, form


def _without(statement: str, words: list[str]) -> list[str]:
    """A client's words as they would be if the statement were piped to it."""
    kept = words[:1]
    for word in words[1:]:
        rest = word.replace(statement, "")
        if rest == word:
            kept.append(word)
        elif not rest and kept[-1] in _STATEMENT_OPTIONS:
            kept.pop()
        elif rest and rest.removesuffix("=") not in _STATEMENT_OPTIONS:
            kept.append(rest)
    return kept


def _destroys(act: Act) -> bool:
    """Whether the act deletes a path, or has git throw away its edits."""
    command = act.command
    if act.kind is Kind.WRITE and command.program == "git":
        return command.arguments.operands[:1] in (["checkout"], ["restore"]) and not act.value.startswith("/dev/")
    return act.kind in _DELETES


def _implied_by(rule: Rule, command: Command) -> frozenset[str]:
    """The options that go without saying once a command is known to meet the rule."""
    # A wrapper's words hold another command, whose options its rule says nothing of.
    if command.wraps:
        return frozenset()
    implied = {FORCE}
    for condition in rule.when:
        programs = condition.run.partition(" ")[0].split("|")
        if condition.flags and command.program in programs and RunTest(condition).has_its_subcommands(command):
            implied.update(condition.flags.replace(",", " ").split())
    return frozenset(implied)


def _is_bare_request(acts: Sequence[Act]) -> bool:
    """Whether a command's words are a DELETE of one known address, with no sign of a body."""
    addresses = {act.value for act in acts if act.kind in ADDRESS_KINDS}
    if len(addresses) != 1 or UNKNOWN in addresses.pop() or any(act.kind is Kind.READ for act in acts):
        return False
    words = [_URL_TAIL.sub("", word).lower() for word in acts[0].command.words]
    has_method = any("delete" in word for word in words)
    return has_method and not any(_BODY.search(_ONLY_A_METHOD.sub("", word.removesuffix("=delete"))) for word in words)


def _addresses(acts: Iterable[Act]) -> Form:
    """Each address that these acts reach. An act's address has no port, so those are taken from the words."""
    reaching = [act for act in acts if act.kind in ADDRESS_KINDS][:_MOST_ACTS]
    commands = dict.fromkeys(act.command for act in reaching)
    words = [word for command in commands for word in command.words]
    ports = {port for word in words for port in _PORT.findall(word)}
    addresses = {act.value.removesuffix("/") for act in reaching}
    if any(UNKNOWN in address for address in addresses):
        addresses.update(command.text for command in commands)
    return sorted(addresses), sorted(ports)
