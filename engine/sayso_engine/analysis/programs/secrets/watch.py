"""Follows secrets through each command of a call that has some, and at the end of its line."""

import re
from collections.abc import Callable

from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.programs.secrets.env_loaders import (
    CONTAINERS,
    TAKE_AN_ENV_FILE,
    assign_from_words,
    load_for_program,
    load_from_words,
)
from sayso_engine.analysis.programs.secrets.requests import note_requests
from sayso_engine.analysis.programs.secrets.stores import STORES, fills_the_environment, given_command, prints_a_secret
from sayso_engine.analysis.secret_flows import ANY_VARIABLE, FROM_ENV_FILE, SECRETS
from sayso_engine.analysis.shell.env_texts import shows_only_names
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.secret_variables import (
    ANY_NAME,
    all_secrets,
    holding_secrets,
    is_from_the_system,
    load_any,
    show,
    shown,
    variable_named,
)
from sayso_engine.analysis.shell.values import NO_SOURCES
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ADDRESS_KINDS, NOTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Sign, Source
from sayso_engine.model.arguments import option_set

Run = Callable[[Walk, Command, Input], Flow]

MAY_BRING_SECRETS = STORES | TAKE_AN_ENV_FILE
"""The programs that are watched even in a call that has had no secret so far."""
_STORED = frozenset([Source.SECRET_STORE])
_PRINT_THEIR_INPUT = option_set(
    "dd pv lolcat cowsay figlet toilet json.tool json_pp jless fx gron dasel xmllint glow pygmentize fzf most sponge "
    "ts shuf csvlook qrencode colordiff ansi2txt dos2unix col hd"
)
_PRINT_THEIR_WORDS = option_set("sed gsed awk gawk mawk jq yq expr yes seq date cowsay figlet toilet print")
_READS_THE_ENVIRONMENT = re.compile(r"""(?:\bENVIRON|\$ENV|(?<![.\w])(?:str)?env)\b(?:[.(]|\[")?(\w*)""")
_COPY = option_set("pbcopy xclip xsel wl-copy clip clip.exe")
_PASTE = option_set("pbpaste wl-paste")
_GREPS = option_set("grep egrep fgrep rg")
_PS_WITH_ENVIRONMENT = re.compile(r"[auxwfl]*e[auxwfl]*")
_PRINTS_ARGV = re.compile(r"\b(?:print|console\.log|puts|echo)[ (*]{0,3}(?:sys\.|process\.|[$@])?argv", re.IGNORECASE)
_TERMINAL = re.compile(r"/dev/(?:std(?:out|err)|tty|fd/|pts/)|/proc/[^/]+/fd/")


def run_watched(walk: Walk, command: Command, stdin: Input, run: Run) -> Flow:
    """Have `run` add a command's acts, and note the secrets that it loads, fetches, shows or sends."""
    scope = walk.scope
    analysis = scope.analysis
    secrets = analysis.secrets
    analysis.spend(4 + len(command.words))
    is_fetching = prints_a_secret(command)
    handed = secrets.handed
    in_container = secrets.in_container
    try:
        _fill_environment(walk, command)
        if not (secrets.in_play or is_fetching):
            return run(walk, command, stdin)
        analysis.spend(20)
        first_act = len(analysis.acts)
        if load_from_words(walk, command):
            analysis.acts.insert(first_act, Act(Kind.RUN, command.program, command))
            return NOTHING
        in_words = secrets.among(walk.sources)
        secrets.handed |= in_words
        if command.parent and command.parent.text == command.text:
            # A wrapper such as `env` has set its variables without knowing where their values came from.
            assign_from_words(walk, command.parent.words[: -len(command.words)], secrets.handed)
        if command.program in CONTAINERS and command.arguments.has("-e", "--env", "--env-file"):
            # A container's shell starts afresh, but for these.
            secrets.in_container = holding_secrets(walk.scope)
        flow = run(walk, command, stdin)
        if fills_the_environment(command) and not command.wraps:
            flow = _run_given(walk, command, stdin)
    finally:
        walk.scope = scope
        if command.program in CONTAINERS:
            secrets.in_container = in_container
        # `set --` keeps its words as the shell's arguments.
        if command.program != "set":
            secrets.handed = handed
    note_requests(scope, command, in_words, analysis.acts[first_act:])
    flow = _as_printed(scope, command, stdin, in_words, flow)
    if is_fetching:
        secrets.in_play = True
        secrets.store = command
        flow = Flow(UNKNOWN, flow.sources | _STORED)
    if scope.is_heard:
        return flow
    return shown(analysis, flow, command)


def _fill_environment(walk: Walk, command: Command) -> None:
    """If a program gives secrets to what it runs, move `walk` to a subshell that has them."""
    if command.program in TAKE_AN_ENV_FILE:
        load_for_program(walk, command)
    elif fills_the_environment(command):
        walk.scope = walk.scope.subshell()
        walk.scope.analysis.secrets.store = command
        load_any(walk.scope, _STORED)


def _run_given(walk: Walk, command: Command, stdin: Input) -> Flow:
    """Follow the command that a store is given, where its program is not known as a wrapper."""
    words = given_command(command)
    if len(words) == 1:
        flow = line_within(walk, command, words[0], stdin)
    else:
        flow = run_within(walk, command, words, stdin)
    # The store is a command in its own right, which an allow rule must cover.
    command.wraps = False
    return flow


def _as_printed(scope: Scope, command: Command, stdin: Input, in_words: frozenset[str], flow: Flow) -> Flow:
    """A command's output, with the secrets that it has in it and no others."""
    secrets = scope.analysis.secrets
    program = command.program
    piped = NO_SOURCES
    if stdin:
        piped = secrets.among(stdin.sources)
    # What `echo` gives is a bare value, with no name before it.
    if shows_only_names(command) and not (stdin and stdin.exact):
        return flow._replace(sources=flow.sources - SECRETS)
    added = NO_SOURCES
    if program in _PASTE or (program in _COPY and command.arguments.has("-o", "-out", "--output")):
        added = secrets.copied
    elif program in _COPY:
        secrets.copied = piped
        return NOTHING
    elif program in _PRINT_THEIR_INPUT and not any(word.startswith("of=") for word in command.words):
        added = piped | in_words
    elif program in _PRINT_THEIR_WORDS and not command.arguments.has("-i", "--in-place"):
        added = in_words | _read_by_script(scope, command)
    elif in_words and _prints_its_arguments(command):
        added = in_words
    elif _lists_the_environment(command):
        added = all_secrets(scope)
    elif program in _GREPS and stdin and Source.PRIVATE in stdin.sources and _may_find_a_secret(scope, command):
        added = piped
    return flow._replace(sources=flow.sources | added)


def _prints_its_arguments(command: Command) -> bool:
    if command.program == "find":
        return "-printf" in command.words
    return any(_PRINTS_ARGV.search(word) for word in command.words if "argv" in word.lower())


def _lists_the_environment(command: Command) -> bool:
    """Whether a program that is mostly used for something else may print any of its variables."""
    arguments = command.arguments
    match command.program:
        case "make" | "gmake":
            return arguments.has("-p", "--print-data-base")
        case "npm" | "pnpm" | "yarn":
            return arguments.operands in (["run", "env"], ["run-script", "env"])
        case "ps":
            return arguments.has("-E") or any(map(_PS_WITH_ENVIRONMENT.fullmatch, command.words[1:2]))
    return command.program == "envsubst"


def _read_by_script(scope: Scope, command: Command) -> frozenset[str]:
    """The secrets in the variables that a script of awk or jq names."""
    sources = NO_SOURCES
    if "sed" in command.program:
        return sources
    for script in command.arguments.operands[:1]:
        for name in _READS_THE_ENVIRONMENT.findall(script):
            scope.analysis.spend(5)
            if name:
                sources |= variable_named(scope, name).sources & SECRETS
            else:
                sources |= all_secrets(scope)
    return sources


def _may_find_a_secret(scope: Scope, command: Command) -> bool:
    """Whether a search of the environment may show a line of a loaded variable."""
    arguments = command.arguments
    if arguments.has("-c", "-q", "--count", "--quiet"):
        return False
    patterns = arguments.value_of("-e", "--regexp") or arguments.operands[:1]
    loaded = holding_secrets(scope)
    names = " ".join(loaded).upper()
    for pattern in re.split(r"\\?\|", "|".join(patterns)):
        scope.analysis.spend(2 + len(names) // 64)
        word = pattern.strip("^=")
        if not (word.isidentifier() and word.isupper()) or word in names:
            return True
        if ANY_NAME in loaded and not is_from_the_system(word):
            return True
    return False


def finish_line(scope: Scope, line: str, printed: Flow, first_act: int) -> None:
    """Note what a whole line shows its caller, writes or sends by redirection, and leaves in its shell."""
    analysis = scope.analysis
    if not analysis.secrets.in_play and _are_files(printed.sources):
        return
    whole = Command([], line, scope.cwd)
    show(analysis, printed.sources, analysis.printer or whole)
    if not analysis.secrets.in_play:
        return
    for variable in analysis.secrets.shown_at_exit:
        show(analysis, variable_named(scope, variable.removeprefix("$")).sources & SECRETS, whole)
    for act in analysis.acts[first_act:]:
        if act.kind is Kind.WRITE or (act.kind in ADDRESS_KINDS and "/dev/" in line):
            _note_output(scope, act)
    names = {f"${name}" for name in holding_secrets(scope)}
    if f"${ANY_NAME}" in names:
        names = {ANY_VARIABLE}
    if names:
        analysis.add(Act(Kind.SIGN, Sign.LOADS_VARIABLES, whole, Flow(UNKNOWN, frozenset(names))))


def _are_files(sources: frozenset[str]) -> bool:
    return all(source[0] == "/" for source in sources)


def _note_output(scope: Scope, act: Act) -> None:
    analysis = scope.analysis
    kinds = analysis.secrets.among(act.flow.sources)
    if not kinds:
        return
    if act.kind is not Kind.WRITE:
        if act.remote and act.flow.exact and not FROM_ENV_FILE.isdisjoint(kinds):
            show(analysis, kinds, act.command)
    elif _TERMINAL.match(act.value):
        show(analysis, kinds, act.command)
    elif Source.SECRET_STORE in kinds and not (act.command.script or is_env_file(act.value)):
        analysis.sign(Sign.PRINTS_SECRET, act.command)
        analysis.stake(f"Leaves a secret in {act.value.rpartition('/')[2].replace(UNKNOWN, '…')}", act.command)
    else:
        # Whichever way the secret came, the session marks the file by these sources.
        act.flow = act.flow._replace(sources=act.flow.sources | kinds)
