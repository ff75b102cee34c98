"""Programs that copy, move, delete and list files."""

import posixpath
import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.patches import patched
from sayso_engine.analysis.paths import within
from sayso_engine.analysis.programs.wrappers import filled_in, run_within
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, joined

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_NOT_A_PATH = re.compile(r"\s|://")
# The value of these is prose or a pattern, or a file that the program uses without showing it.
_NOT_OPENED = re.compile(
    r"-[mkie]|--?(?:[\w-]*(?:message|title|body|description|exclude|ignore|env-?file|dotenv|config|identity|key|cert)"
    r"[\w-]*|grep|filter|pattern|name|set|env|query|credentials\w*)"
)
_FIND_FILTERS = re.compile(
    r"-(?:i?name|i?path|i?regex|i?wholename|[acm](?:time|min)|newer\w*|size|empty|user|perm|xtype|lname|inum)"
)
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def unknown_program(analysis: Analysis, command: Command) -> None:
    """Any argument may be a file that it opens."""
    before = ""
    seen = set()
    for word in command.words[1:]:
        option, value = before, word
        before = word if word[:1] == "-" and "=" not in word else ""
        if word[:1] == "-":
            option, _, value = word.partition("=")
        is_path = ("." in value or "/" in value or "_" in value) and not _NOT_A_PATH.search(value)
        if is_path and (option, value) not in seen:
            seen.add((option, value))
            kind = Kind.LOOK if option and _NOT_OPENED.fullmatch(option) else Kind.OPEN
            analysis.touch(kind, value.removeprefix("@"), command)
            if ":" in value and value[0] == "/":
                analysis.touch(Kind.LOOK, value.partition(":")[0], command)


def _look(walk: "Walk", command: Command, _: Input) -> Flow:
    for word in command.words[1:]:
        if word[:1] not in ("-", ""):
            walk.scope.analysis.touch(Kind.LOOK, word, command)
    if command.program != "ls":
        return ANYTHING
    names = command.arguments.operands
    return Flow(
        "".join(f"{name}\n" for name in names if "*" in name or "." in name[:-1])
        or f"{'*' if not names else UNKNOWN}\n"
    )


def _remove(walk: "Walk", command: Command, _: Input) -> Flow:
    arguments = command.arguments
    is_recursive = command.program in ("rimraf", "trash", "trash-put") or arguments.has("-r", "-R")
    is_recursive |= any(len(flag) > 2 and "--recursive".startswith(flag) for flag in arguments.flags)
    for name in filter(None, arguments.operands):
        # `rm ~/*` takes no folder, but it is no less a wipe.
        is_tree = is_recursive or name == "*" or name.endswith("/*")
        walk.scope.analysis.touch(Kind.DELETE_TREE if is_tree else Kind.DELETE, name, command)
        if command.program == "shred":
            walk.scope.analysis.touch(Kind.WRITE, name, command)
    return NOTHING


def _copy(walk: "Walk", command: Command, _: Input) -> Flow:
    arguments, analysis, program = command.arguments, walk.scope.analysis, command.program
    names = [*filter(None, arguments.operands), *arguments.value_of("-t", "--target-directory")]
    if len(names) < 2:
        return NOTHING
    *sources, target = names
    for source in sources:
        if program == "mv" and not _is_brought_in(analysis, command, source, target):
            analysis.touch(Kind.MOVE, source, command)
        flow = analysis.read(source, command)
        put(analysis, command, source, target, flow)
    if program == "mv":
        analysis.touch(Kind.MOVE, posixpath.join(target, f"file{UNKNOWN}"), command)
    return NOTHING


def _is_brought_in(analysis: Analysis, command: Command, source: str, target: str) -> bool:
    """`mv * old/` and `mv ~/Downloads/logo.png assets/` lose nothing."""
    places = analysis.places
    old, new = places.portable(analysis.path(source, command)), analysis.path(target, command)
    is_loose = old == places.portable(f"{places.workspace}/*") or re.fullmatch(
        r"~/(?:Downloads|Desktop)/[^/]+\.\w+", old
    )
    return bool(is_loose) and within(new, places.workspace) and places.workspace != places.home


def put(analysis: Analysis, command: Command, source: str, target: str, flow: Flow) -> None:
    """The target may be the new file, or the folder for it."""
    if not target.endswith(("/", "/.", "..")) and target != ".":
        analysis.touch(Kind.WRITE, target, command, flow)
    inside = posixpath.join(target, posixpath.basename(source.rstrip("/")))
    analysis.touch(Kind.WRITE, inside, command, flow)
    # An agent's settings can also be replaced by copying a whole folder over theirs.
    for folder in (inside, target):
        is_tree = command.arguments.has("-r", "-R", "-a", "-s", "--recursive", "--archive") or command.program == "mv"
        if is_tree and posixpath.basename(folder) in analysis.places.agents.folders and not folder.startswith("/tmp/"):
            analysis.touch(Kind.DELETE, folder, command)


def _overwrite(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    for name in filter(None, command.arguments.operands):
        is_editor = command.program not in ("touch", "truncate", "sponge")
        analysis.touch(Kind.WRITE, name, command, analysis.read(name, command) if is_editor else stdin or ANYTHING)
    return ANYTHING


def _patch(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    for name in command.arguments.operands[:1] if command.program == "patch" else ():
        walk.scope.analysis.touch(Kind.WRITE, name or ".", command)
    for kind, name, added in patched("\n".join([*command.words[1:], stdin.text if stdin else ""])):
        walk.scope.analysis.touch(kind, name, command, Flow(added))
    return None


def _dd(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    given = {key: value for key, _, value in (word.partition("=") for word in command.words[1:]) if value}
    given = {key: re.sub("^~", lambda _: analysis.places.home, value) for key, value in given.items()}
    flow = analysis.read(given["if"], command) if "if" in given else stdin or ANYTHING
    if "of" in given:
        analysis.touch(Kind.WRITE, given["of"], command, flow)
    return flow


def _permit(walk: "Walk", command: Command, _: Input) -> Flow:
    is_recursive = command.arguments.has("-R", "--recursive")
    takes_mode_as_flag = any(re.fullmatch("-[rwx]+", word) for word in command.words)
    for name in command.arguments.operands[0 if takes_mode_as_flag else 1 :]:
        walk.scope.analysis.touch(Kind.PERMIT_TREE if is_recursive else Kind.LOOK, name or ".", command)
    return NOTHING


def _archive(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis, arguments = walk.scope.analysis, command.arguments
    names, archives, mode = arguments.operands, arguments.value_of("-f", "--file"), ""
    if command.program != "tar":
        names = names[1:] if command.program.startswith("7z") else names
        archives, names = names[:1], names[1:]
    elif names and command.words[1] == names[0]:
        mode, names = names[0], names[1:]
        archives, names = (names[:1], names[1:]) if "f" in mode else (archives, names)
    folder = "".join(arguments.value_of("-C", "--directory", "-d")[:1])
    packs = (
        "c" in mode or arguments.has("-c", "-r", "--create") if command.program == "tar" else command.program != "unzip"
    )
    if not packs:
        flow = joined([analysis.read(name, command) for name in archives if name != "-"] or [stdin or ANYTHING])
        # With no folder given, an archive usually unpacks into one of its own name.
        for name in (
            [folder]
            if folder
            else [re.split(r"\.t(?:ar|gz|bz|xz)|\.zip", each)[0].rpartition("/")[2] for each in archives]
        ):
            analysis.touch(Kind.WRITE, name or ".", command, Flow(UNKNOWN, flow.sources))
        return Flow(UNKNOWN, flow.sources)
    flow = Flow(UNKNOWN, joined([analysis.read(posixpath.join(folder, name), command) for name in names]).sources)
    for name in archives:
        if name != "-":
            analysis.touch(Kind.WRITE, name, command, flow)
    for name in names if arguments.has("--remove-files") else ():
        analysis.touch(Kind.DELETE_TREE, posixpath.join(folder, name), command)
    return flow


def _find(walk: "Walk", command: Command, _: Input) -> Flow:
    words = [word for word in command.words[1:] if word not in ("-L", "-H", "-P", "-E")]
    count = next((at for at, word in enumerate(words) if word[:1] in "-(!"), len(words))
    starts, tests = words[:count] or ["."], words[count:]
    # What follows `-name x -prune -o` is everything else.
    pruned = tests.index("-prune") if "-prune" in tests else -1
    wanted = [
        name
        for at, (before, test, name) in enumerate(zip(["", *tests], tests, tests[1:], strict=False))
        if test in ("-name", "-iname") and before not in ("!", "-not") and at > pruned
    ]
    is_filtered = any(_FIND_FILTERS.fullmatch(test) for test in tests)
    wanted += [name.lstrip("*") for name in wanted if name.startswith("*.env")]
    wanted = wanted or [f"file{UNKNOWN}" if is_filtered else "*"]
    length = len(starts) * sum(map(len, wanted)) + len(wanted) * sum(map(len, starts))
    walk.scope.analysis.spend(len(starts) * len(wanted) + length // 64)
    found = [f"{start}/{name}" for start in starts for name in wanted]
    analysis, printed = walk.scope.analysis, [Flow("".join(f"{path}\n" for path in found))]
    for start in starts:
        analysis.touch(Kind.LOOK, start, command)
    for path in found if "-delete" in tests else ():
        analysis.touch(Kind.DELETE_TREE, path, command)
    for at in (at for at, test in enumerate(tests) if test in _FIND_RUNS):
        end = next((end for end in range(at, len(tests)) if tests[end] in (";", "+")), len(tests))
        for path in found:
            inner = filled_in(analysis, tests[at + 1 : end], "{}", path)
            printed.append(run_within(walk, command, inner, None, bulk=True))
    return joined(printed)


def _fd(walk: "Walk", command: Command, _: Input) -> Flow:
    words = command.words[1:]
    at = next((at for at, word in enumerate(words) if word in ("-x", "-X", "--exec", "--exec-batch")), len(words))
    start = next((word for word in words[:at][::-1] if word.startswith(("/", ".."))), ".")
    path, inner = f"{start}/file{UNKNOWN}", words[at + 1 :]
    if "{}" in inner:
        inner = filled_in(walk.scope.analysis, inner, "{}", path)
    elif inner:
        inner.append(path)
    return run_within(walk, command, inner, None, bulk=True) if inner else Flow(f"{path}\n")


HANDLERS: "Handlers" = {
    "ls stat test [ file du df tree mkdir mkfifo rmdir lsof md5sum sha1sum sha256sum shasum ssh-add ssh-keygen "
    "ssh-copy-id virtualenv venv": _look,
    "rm unlink shred srm rimraf trash trash-put": _remove,
    "cp mv ln install ditto": _copy,
    "touch truncate sponge vi vim nvim nano emacs ed ex dos2unix": _overwrite,
    "patch apply_patch": _patch,
    "dd": _dd,
    "chmod chown chgrp": _permit,
    "tar zip unzip 7z 7za": _archive,
    "find": _find,
    "fd fdfind": _fd,
}
