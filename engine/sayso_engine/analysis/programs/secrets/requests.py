"""Values from an env file that a command sends to another machine."""

import re
from itertools import pairwise

from sayso_engine.analysis.secret_flows import FROM_ENV_FILE
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.secret_variables import is_from_the_system, show, variable_named
from sayso_engine.model.acts import ADDRESS_KINDS, UNKNOWN, Act, Command, Sign, Source

_CREDENTIAL_OPTIONS = frozenset(
    {"-H", "--header", "-u", "--user", "--password", "--oauth2-bearer", "-a", "--auth", "-b", "--cookie"}
)
_CREDENTIAL = re.compile(r"-[Hu].|--(?:header|user|password|auth)=|[\w-]+:(?!//|=)|https?://[^/@]*@[^\0]*\Z")
_OPEN_URLS = frozenset({"git", "open", "xdg-open", "pip", "npm", "lynx", "aria2c"})
_REMOTE_URL = re.compile(r"https?://(?:[^/@]*+@)?+(?!localhost\b|127\.)([\w.-]+)")
_STARTS_A_WORD = re.compile(r"""(?:\s"?|://|@)\$(?:\{?(\w+)|\()|`""")
_PUBLISHES = re.compile(
    r"gh (?:issue|pr|gist|release|api) |glab (?:issue|mr|snippet) |git (?:commit|tag|notes) |mailx? "
)


def note_requests(scope: Scope, command: Command, in_words: frozenset[str], acts: list[Act]) -> None:
    """Add the signs of a command that has just been followed, and has added `acts`."""
    analysis = scope.analysis
    analysis.spend(len(acts) // 8)
    for act in acts:
        if act.command is not command or act.kind not in ADDRESS_KINDS or not act.remote:
            continue
        kinds = analysis.secrets.among(act.flow.sources)
        if command.program == "ssh" and any(UNKNOWN in word for word in command.arguments.operands[1:]):
            kinds |= in_words
        if not FROM_ENV_FILE.isdisjoint(kinds):
            _note_request(scope, act, kinds)
    if in_words and command.program == "curl" and _shows_its_login(command):
        show(analysis, in_words - {Source.ENV_SETTING}, command)
    if Source.ENV_SECRET in in_words and command.program in _OPEN_URLS:
        for word in command.words:
            if UNKNOWN in word and (url := _REMOTE_URL.match(word)):
                analysis.sign(Sign.SENDS_SECRET, command)
                analysis.stake(f"Sends a value from {analysis.secrets.file} to {url[1]}", command)
    if not FROM_ENV_FILE.isdisjoint(in_words) and _PUBLISHES.match(" ".join([command.program, *command.words[1:3]])):
        analysis.sign(Sign.SENDS_SECRET, command)
        analysis.stake(f"Puts a value from {analysis.secrets.file} where others can read it", command)


def _shows_its_login(curl: Command) -> bool:
    """Verbose output has the request's headers in it."""
    is_verbose = curl.arguments.has("-v", "--verbose", "--trace", "--trace-ascii")
    return is_verbose and any(UNKNOWN in value for value in curl.arguments.value_of(*_CREDENTIAL_OPTIONS))


def _note_request(scope: Scope, act: Act, kinds: frozenset[str]) -> None:
    analysis = scope.analysis
    command = act.command
    analysis.spend(10 + len(command.words) + len(command.text) // 16)
    host = re.split("[/?#]", act.value, maxsplit=1)[0]
    if host == UNKNOWN and _is_addressed_by_the_file(scope, command):
        return
    is_ordinary = host == UNKNOWN or command.script or command.program == "ssh" or _only_logs_in(command)
    if is_ordinary or Source.ENV_SECRET not in kinds:
        analysis.sign(Sign.SENDS_SECRET, command)
    else:
        analysis.sign(Sign.SHOWS_ENV_FILE, command)
    analysis.stake(f"Sends a value from {analysis.secrets.file} to {host.replace(UNKNOWN, '…')}", command)


def _is_addressed_by_the_file(scope: Scope, command: Command) -> bool:
    """Whether each unknown value that could be the host is from the env file too, as `$API_URL` is."""
    for name in _STARTS_A_WORD.findall(command.text):
        if not name:
            return False
        variable = scope.get(name) or variable_named(scope, name)
        is_known = not any(value.startswith(UNKNOWN) for value in variable.values)
        # In a script, a variable of unknown origin is most likely a setting that was loaded.
        is_loaded = not FROM_ENV_FILE.isdisjoint(variable.sources) or (command.script and not variable.sources)
        if not (is_known or is_loaded or is_from_the_system(name)):
            return False
    return True


def _only_logs_in(command: Command) -> bool:
    """Whether there are unknown values, and all of them are in headers or a login."""
    unknown = [(before, word) for before, word in pairwise(command.words) if UNKNOWN in word]
    return bool(unknown) and all(before in _CREDENTIAL_OPTIONS or _CREDENTIAL.match(word) for before, word in unknown)
