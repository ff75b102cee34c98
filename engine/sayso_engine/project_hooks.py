"""Checks the hooks that a project brings with it. An agent runs them with no tool call, so no verdict sees them."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_plus

from sayso_approvals.cleaning import for_model, for_terminal
from sayso_approvals.errors import BadInput
from sayso_approvals.visible import clip
from sayso_engine.facts import LocalFacts
from sayso_engine.hook_settings import SETTINGS, hook_commands
from sayso_engine.paths import absolute, within

_PLUGINS = (".opencode/plugins", ".opencode/plugin")
_TOPS = tuple(dict.fromkeys(name.partition("/")[0] for name in SETTINGS))
_MOST_PROJECTS = 256
_MOST_HOOKS = 200
# The policy, and the scripts that hooks run, can change while the settings do not.
_FRESH_SECONDS = 30

_PROJECT_VARIABLE = re.compile(r"\$(?:(\{)|)(?:CLAUDE|GEMINI|CURSOR)_PROJECT_DIR\b(?(1)\})")
_FORWARDER = re.compile(
    r"""(?<![^\s(])(?P<quote>'?)(?P<home>/(?:(?<='/)[^']{1,1000}|[\w@%+=:,./-]{1,1000}))/python(?P=quote)
    \ -I\ -S\ (?P=quote)(?P=home)/hook\.py(?P=quote)\ (?P=quote)(?P=home)(?P=quote)
    \ (?:[a-z-]+|'[a-z-]+\?[\w=&-]+?(?:&launcher=(?P<launcher>[\w%+./~-]{1,3000}))?')\ \d+\ \$\$(?=\ )""",
    re.VERBOSE,
)

_Stamps = dict[str, tuple[int, ...]]


class _Seen(NamedTuple):
    stamps: _Stamps
    until: float
    problems: list[str]


class ProjectHooks:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._seen: dict[str, _Seen] = {}

    def problems(self, workspace: str, home: str, is_denied: Callable[[str], str]) -> list[str]:
        """A sentence for each. `is_denied` gives the rule that denies a command, or ""."""
        # The settings in a home are the user's own.
        if not workspace.startswith("/") or "\0" in workspace or workspace == home:
            return []
        stamps, now, seen = _stamps(workspace), self._clock(), self._seen.get(workspace)
        if not seen or seen.stamps != stamps or now >= seen.until:
            found = [
                f"{clip(for_terminal(name), 100)} {problem}"
                for name, (mode, size, *_) in stamps.items()
                for problem in _check(workspace, name, mode, size, is_denied)
            ]
            if len(self._seen) >= _MOST_PROJECTS:
                self._seen.clear()
            seen = self._seen[workspace] = _Seen(stamps, now + _FRESH_SECONDS, found)
        return list(seen.problems)


def _stamps(workspace: str) -> _Stamps:
    tops = {top for top in _TOPS if os.access(f"{workspace}/{top}", os.F_OK)}
    names = [name for name in SETTINGS if name.partition("/")[0] in tops]
    if ".opencode" in tops:
        names += [name for folder in _PLUGINS for name in _plugins(workspace, folder)]
    stamps: _Stamps = {}
    for name in names:
        try:
            status = os.stat(f"{workspace}/{name}")  # noqa: PTH116
        except OSError:
            continue
        stamps[name] = status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return stamps


def _plugins(workspace: str, folder: str) -> list[str]:
    try:
        names = os.listdir(f"{workspace}/{folder}")  # noqa: PTH208
    except OSError:
        return []
    return sorted(f"{folder}/{name}" for name in names if name.endswith((".js", ".ts", ".mjs", ".cjs")))


def _check(workspace: str, name: str, mode: int, size: int, is_denied: Callable[[str], str]) -> Iterator[str]:
    # A sandbox hides a file by putting /dev/null in its place.
    if not size and (stat.S_ISREG(mode) or _is_null(Path(workspace, name))):
        return
    text = LocalFacts().text(f"{workspace}/{name}")
    if text is None:
        yield "cannot be checked: it is not a readable text file of at most 256 KB."
    elif hidden := for_model(text).suspicious:
        yield f"has hidden characters: {hidden[0]}."
    elif name in SETTINGS:
        try:
            commands = dict.fromkeys(hook_commands(name, text))
        except BadInput as error:
            yield str(error)
            return
        if len(commands) > _MOST_HOOKS:
            yield f"cannot be checked: it has more than {_MOST_HOOKS} hooks."
            return
        rules = dict.fromkeys(is_denied(_as_judged(command, workspace)) for command in commands)
        yield from (f"has a hook whose command the rule {rule} denies." for rule in rules if rule)


def _is_null(path: Path) -> bool:
    try:
        return path.samefile(os.devnull)
    except OSError:
        return False


def _as_judged(command: str, workspace: str) -> str:
    """Sayso's own forwarder is taken out, and the rest of the line is still judged: anyone can copy that line."""
    command = _FORWARDER.sub(lambda line: "true" if _is_own(line, workspace) else line[0], command)
    is_plain = re.fullmatch(r"[\w@%+=:,./-]+", workspace)
    return _PROJECT_VARIABLE.sub(lambda _: workspace if is_plain else ".", command)


def _is_own(line: re.Match[str], workspace: str) -> bool:
    """Every shell command goes through the launcher that the line names, so that must be the home's too."""
    if line["launcher"] and unquote_plus(line["launcher"]) != f"{line['home']}/sandbox":
        return False
    return not within(absolute(line["home"], "/"), workspace)
