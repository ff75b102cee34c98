"""The commands that load an env file: `source`, `export $(…)`, `dotenv`, and `--env-file`."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.programs import interpreters
from sayso_engine.analysis.programs.env_loading import load_file, names_an_env_file, run_env_file
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.shell.env_texts import take_as_loading
from sayso_engine.analysis.shell.secret_variables import all_secrets, load_any, show, tracing
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Source
from sayso_engine.model.arguments import options_first, words_after

CONTAINERS = frozenset({"docker", "podman", "nerdctl", "docker-compose"})
TAKE_AN_ENV_FILE = CONTAINERS | {"node", "nodejs", "tsx", "bun", "deno", "uv", "uvx"}
"""These load a file for the code or the command that they run."""
_DECLARE = frozenset({"export", "declare", "typeset", "local", "readonly"})
_SET_FOR_A_COMMAND = frozenset({"env", "sudo", "cross-env"})
_FILE_OPTIONS = ("-e", "-f", "--file", "--env-file", "--env", "--path")
_LOADER = options_first(" ".join([*_FILE_OPTIONS, "-p -v --quote --export --environments --convention --format"]))
_PRINTING_VERBS = ("list", "get", "keypair")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_PRELOADS = re.compile(r"dotenv[\w-]*/config")


def _source(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    analysis = walk.scope.analysis
    if len(command.words) < 2 or not names_an_env_file(analysis, analysis.path(command.words[1], command)):
        return interpreters.HANDLERS["source ."](walk, command, stdin)
    path = analysis.touch(Kind.EXECUTE, command.words[1], command)
    run_env_file(walk, command, path, walk.scope)
    return NOTHING


def _loader(walk: Walk, command: Command, stdin: Input) -> Flow:
    """dotenv and its kind, in their Node, Python, Ruby and Go spellings."""
    analysis = walk.scope.analysis
    arguments = _LOADER.parse(command.words[1:])
    names = arguments.value_of(*_FILE_OPTIONS)
    words = arguments.rest
    verb = ""
    if words[:1] in (["run"], ["exec"]) or command.program == "dotenvx":
        verb = "".join(words[:1])
        after_verb = _LOADER.parse(words[1:])
        names += after_verb.value_of(*_FILE_OPTIONS)
        words = after_verb.rest
    elif arguments.has("-c") and words[1:2] == ["--"]:
        # `-c` may be given the name of an environment, whose file is loaded too.
        names += [".env", f".env.{words[0]}"]
        words = words[2:]

    scope = walk.scope.subshell()
    for name in ",".join(names or [".env"]).split(","):
        path = analysis.touch(Kind.LOOK, name or ".", command)
        if names_an_env_file(analysis, path):
            load_file(scope, command, path)
    is_printing = arguments.has("-p", "--debug") or (verb or "".join(words[:1])) in _PRINTING_VERBS
    if is_printing or (verb == "decrypt" and "--stdout" in command.words):
        return Flow(UNKNOWN, all_secrets(scope))
    if verb not in ("", "run", "exec") or words[:1] in (["set"], ["unset"]):
        return ANYTHING
    if len(words) == 1 and " " in words[0]:
        return line_within(walk, command, words[0], stdin, scope)
    return run_within(walk, command, words, stdin, scope=scope)


def load_for_program(walk: Walk, command: Command) -> None:
    """If `--env-file` or a preloaded dotenv gives a program an env file, move `walk` to a subshell that has it."""
    words = command.words
    if "env" not in command.text:
        return
    names = words_after(words, "--env-file", "--env-file-if-exists")
    names += [word.partition("=")[2] for word in words if word.startswith("--env-file") and "=" in word]
    if any(map(_PRELOADS.fullmatch, words)):
        names.append(".env")
    paths = [path for name in names if is_env_file(path := walk.scope.analysis.path(name, command))]
    if paths:
        walk.scope = walk.scope.subshell()
    for path in paths:
        load_file(walk.scope, command, path)


def load_from_words(walk: Walk, command: Command) -> bool:
    """Load the secrets that a command is given as assignments. True if that is all that the command does.

    For `env` and its kind, `walk` is left in a subshell.
    """
    analysis = walk.scope.analysis
    program = command.program
    reads = _claim_texts(analysis, command)
    paths = []
    if reads:
        paths = sorted(take_as_loading(analysis, reads))
        walk.sources = walk.sources.difference(paths)
    if paths and program in ("eval", "source", "."):
        for path in paths:
            analysis.touch(Kind.EXECUTE, path, command)
            run_env_file(walk, command, path, walk.scope)
        if program != "eval":
            return True
        # What is left to evaluate is the command, if any, that the assignments come before.
        del command.words[1 : command.words.index(UNKNOWN) + 1]
        analysis.has_unsure_folder = True
        return False
    kinds = analysis.secrets.among(walk.sources)
    if not (paths or kinds) or not (program in _DECLARE or program in _SET_FOR_A_COMMAND):
        return False

    if program in _SET_FOR_A_COMMAND:
        walk.scope = walk.scope.subshell()
    if paths and "x" in tracing(walk.scope):
        show(analysis, frozenset([Source.ENV_SECRET]), command)
    for path in paths:
        load_file(walk.scope, command, path)
    places = _unknown_assignments(command)
    if places and kinds:
        load_any(walk.scope, kinds)
    if places and program in _SET_FOR_A_COMMAND:
        # Any of them may be `GIT_DIR`, or the like.
        analysis.has_unsure_folder = True
        for at in places:
            command.words[at] = f"LOADED={UNKNOWN}"
    if program in _DECLARE:
        assign_from_words(walk, command.words, kinds)
    return False


def assign_from_words(walk: Walk, words: list[str], kinds: frozenset[str]) -> None:
    """Each `NAME=value` with an unknown part may hold these kinds of secret."""
    for word in words:
        if UNKNOWN in word and (found := _ASSIGNMENT.match(word)):
            walk.scope.set(found[1], (word[found.end() :],), kinds)


def _claim_texts(analysis: Analysis, command: Command) -> list[Act]:
    """The reads of env files in a command's substitutions, if all that it does with their text is to load it."""
    secrets = analysis.secrets
    if not secrets.waiting:
        return []
    analysis.spend(len(secrets.waiting) * (1 + len(command.text) // 64))
    own = [text for text in secrets.waiting if text.written in command.text]
    secrets.waiting = [text for text in secrets.waiting if text.written not in command.text]
    words = command.words
    match command.program:
        case "eval":
            room = int(words[1:2] == [UNKNOWN] or words[1:3] == ["export", UNKNOWN])
        case "source" | ".":
            room = int(len(words) == 2 and words[1].startswith("/dev/fd/"))
        case program if program in _DECLARE or program in _SET_FOR_A_COMMAND:
            room = len(_unknown_assignments(command))
        case _:
            room = sum(word.startswith("/dev/fd/") for word in words_after(words, "--env-file"))
    if len(own) > room:
        return []
    return [act for text in own for act in text.reads]


def _unknown_assignments(command: Command) -> list[int]:
    """Where a command has words that may be any assignments. For `env`, they end where its command starts."""
    places = []
    for at, word in enumerate(command.words[1:], 1):
        if word[:1] == UNKNOWN:
            places.append(at)
        elif command.program in _SET_FOR_A_COMMAND and word[:1] != "-" and not _ASSIGNMENT.match(word):
            break
    return places


HANDLERS: Handlers = {
    "source .": _source,
    "dotenv dotenv-cli dotenv-flow dotenvx godotenv env-cmd": _loader,
}
