"""The strings in a tool's input, and the acts on the paths and URLs among them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Kind, Sign
from sayso_engine.model.budget import Budget


def strings_in(value: object, budget: Budget, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in JSON data, with the nearest key above it."""
    if isinstance(value, str):
        budget.spend(len(value) // 256)
        yield key, value
    elif isinstance(value, dict):
        budget.spend(1 + len(value))
        for inner_key, each in value.items():
            yield from strings_in(each, budget, inner_key)
    elif isinstance(value, list):
        budget.spend(1 + len(value))
        for each in value:
            yield from strings_in(each, budget, key)


def with_home(path: str, analysis: Analysis) -> str:
    """The path with the caller's home in place of a leading `~` or `$HOME`."""
    return re.sub(r"^(?:~|\$HOME)(?=/|$)", lambda _: analysis.places.home, path)


def touch_file(analysis: Analysis, kind: Kind, name: str, flow: Flow = ANYTHING) -> None:
    """Add an act on a file that a tool is given, by path or as a `file://` URL."""
    analysis.touch(kind, _path_given(analysis, name), Command([], name, analysis.places.cwd), flow)


def overwrite_file(analysis: Analysis, name: str, flow: Flow = ANYTHING) -> None:
    """Add a write that replaces all that is in a file which a tool is given."""
    analysis.overwrite(_path_given(analysis, name), Command([], name, analysis.places.cwd), flow)


def transfer_file(analysis: Analysis, source: str, target: str, *, is_move: bool) -> None:
    """Add the acts of a tool's move or copy."""
    command = Command([], f"{source} → {target}", analysis.places.cwd)
    if is_move:
        analysis.move(_path_given(analysis, source), _path_given(analysis, target), command)
    else:
        copy(analysis, _path_given(analysis, source), _path_given(analysis, target), command)


def copy(analysis: Analysis, source: str, target: str, command: Command) -> None:
    """Add the acts of copying a file over another, or into a folder."""
    analysis.touch(Kind.WRITE, target, command, analysis.read(source, command))
    analysis.threaten(analysis.transfer(source, target, command, is_move=False))


def _path_given(analysis: Analysis, name: str) -> str:
    analysis.spend(10 + len(name) // 16)
    path = with_home(name.removeprefix("file://"), analysis)
    return path.partition(UNKNOWN)[0] or "."


def reach_url(analysis: Analysis, url: str, kind: Kind = Kind.FETCH) -> None:
    """Add the acts of a tool's request to a URL."""
    analysis.spend(len(url) // 4)
    command = Command([], url, analysis.places.cwd)
    if url.lower().startswith("file://"):
        touch_file(analysis, Kind.READ, unquote(url[7:]))
    elif analysis.reach(kind, url, command):
        analysis.sign(Sign.READS_UNTRUSTED, command)
