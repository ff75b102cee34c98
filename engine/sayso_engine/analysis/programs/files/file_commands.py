"""Programs that list, copy, move, delete, edit and pack files."""

import posixpath
import re
from typing import NamedTuple

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import stays_guarded
from sayso_engine.analysis.patches import added_files, patched
from sayso_engine.analysis.paths import as_given, within
from sayso_engine.analysis.programs.git_threats import threaten_reversal
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.env_texts import note_unseen_read
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, joined
from sayso_engine.model.stakes.threats import Transfer, Unpacking

_DOWNLOADED_FILE = re.compile(r"~/(?:Downloads|Desktop)/[^/]+\.\w+")
_KEEP_IN_A_BIN = ("trash", "trash-put")
_KEEP_A_BACKUP = ("-b", "--backup", "-S", "--suffix", "--backup-dir")
_SPARE_THE_TARGET = ("-n", "--no-clobber", "--update=none", "-b", "--backup")
_EXTRACTS = re.compile(r"[vzjJpf]*x[vzjJpf]*")
_ARCHIVE_SUFFIX = re.compile(r"\.t(?:ar|gz|bz|xz)|\.zip")


def _look(walk: Walk, command: Command, _: Input) -> Flow:
    for word in command.words[1:]:
        if word[:1] not in ("-", ""):
            walk.scope.analysis.touch(Kind.LOOK, word, command)
    if command.program != "ls":
        return ANYTHING
    names = command.arguments.operands
    if not names:
        return Flow("*\n")
    files = [name for name in names if "*" in name or "." in name[:-1]]
    return Flow("\n".join(files or [UNKNOWN]) + "\n")


def _remove(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    is_recursive = command.program in ("rimraf", "del-cli", *_KEEP_IN_A_BIN) or arguments.has("-r", "-R")
    is_recursive |= any(len(flag) > 2 and "--recursive".startswith(flag) for flag in arguments.flags)
    for name in filter(None, arguments.operands):
        # `rm ~/*` takes no folder, but it is no less a wipe.
        if is_recursive or name == "*" or name.endswith("/*"):
            analysis.touch_only(Kind.DELETE_TREE, name, command)
        else:
            analysis.touch_only(Kind.DELETE, name, command)
        if command.program not in _KEEP_IN_A_BIN:
            analysis.threaten_removal(name, command, is_recursive=is_recursive)
        if command.program == "shred":
            analysis.touch(Kind.WRITE, name, command)
    return NOTHING


def _copy(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    names = [*filter(None, arguments.operands), *arguments.value_of("-t", "--target-directory")]
    if len(names) < 2:
        return NOTHING
    *sources, target = names
    is_move = command.program == "mv"
    for source in sources:
        if is_move and not _is_brought_in(analysis, command, source, target):
            analysis.touch(Kind.MOVE, source, command)
        analysis.threaten(_transfer(analysis, command, source, target))
        write_copy(analysis, command, source, target, read_for_copy(analysis, command, source, target))
    if is_move:
        analysis.touch(Kind.MOVE, posixpath.join(target, f"file{UNKNOWN}"), command)
    return NOTHING


def _transfer(analysis: Analysis, command: Command, source: str, target: str) -> Transfer:
    arguments = command.arguments
    transfer = analysis.transfer(source, target, command, is_move=command.program == "mv")
    transfer.goes_inside = not arguments.has("-T", "--no-target-directory") and command.program != "ditto"
    if command.program == "ln":
        transfer.replaces &= arguments.has("-f", "--force") and not arguments.has("-b", "--backup")
        transfer.source = f"/{UNKNOWN}/{posixpath.basename(source.rstrip('/'))}"
        transfer.is_link = True
    elif arguments.has(*_SPARE_THE_TARGET) or (command.program == "install" and arguments.has("-d")):
        transfer.replaces = False
    return transfer


def read_for_copy(analysis: Analysis, command: Command, source: str, target: str) -> Flow:
    """What a copy takes from its source. One `.env` that is copied to another is not shown to anyone."""
    old = analysis.path(source, command)
    new = analysis.path(target, command)
    is_folder = target.endswith(("/", "/.", "..")) or target == "." or analysis.facts.is_folder(new)
    if is_folder:
        new = posixpath.join(new, posixpath.basename(old))
    if not stays_guarded(old, new) or not stays_guarded(old, analysis.facts.real(new)):
        return analysis.read(source, command)
    # The name may be a link to something else that is guarded.
    real = analysis.facts.real(old, analysis.places.workspace)
    if not stays_guarded(real, new):
        return analysis.read(source, command)
    # A backup gets a name of its own, and a link leads to one.
    if command.arguments.has(*_KEEP_A_BACKUP) or _was_linked(analysis, new):
        return analysis.read(source, command)
    note_unseen_read(analysis, old, command)
    return Flow(UNKNOWN, frozenset([old]))


def _was_linked(analysis: Analysis, path: str) -> bool:
    """Whether the call has made a link at this path, which the disk does not show yet."""
    if not analysis.written(path):
        return False
    analysis.spend(len(analysis.acts) // 8)
    return any(act.value == path and act.command.program == "ln" for act in analysis.acts)


def _is_brought_in(analysis: Analysis, command: Command, source: str, target: str) -> bool:
    """`mv * old/` and `mv ~/Downloads/logo.png assets/` lose nothing."""
    places = analysis.places
    if places.workspace == places.home or not within(analysis.path(target, command), places.workspace):
        return False
    old = places.portable(analysis.path(source, command))
    return old == places.portable(f"{places.workspace}/*") or bool(_DOWNLOADED_FILE.fullmatch(old))


def write_copy(analysis: Analysis, command: Command, source: str, target: str, flow: Flow) -> None:
    """Add the writes of copying one file. The target may be the new file, or the folder for it."""
    if not target.endswith(("/", "/.", "..")) and target != ".":
        analysis.touch(Kind.WRITE, target, command, flow)
    inside = posixpath.join(target, posixpath.basename(source.rstrip("/")))
    analysis.touch(Kind.WRITE, inside, command, flow)
    # An agent's settings can also be replaced by copying a whole folder over theirs.
    if command.program == "mv" or command.arguments.has("-r", "-R", "-a", "-s", "--recursive", "--archive"):
        for folder in (inside, target):
            if posixpath.basename(folder) in analysis.places.agents.folders and not folder.startswith("/tmp/"):
                analysis.touch_only(Kind.DELETE, folder, command)


def _overwrite(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    flow = stdin or ANYTHING
    only_adds = command.program == "touch" or arguments.has("-a")
    only_adds |= arguments.first_value("-s", "--size").startswith(("+", ">", "%"))
    for name in filter(None, arguments.operands):
        if only_adds or analysis.path(name, command) in flow.sources:
            analysis.touch(Kind.WRITE, name, command, flow)
        else:
            analysis.overwrite(name, command, flow)
    return ANYTHING


def _edit(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    for name in filter(None, command.arguments.operands):
        analysis.touch(Kind.WRITE, name, command, analysis.read(name, command))
    return ANYTHING


def _patch(walk: Walk, command: Command, stdin: Input) -> None:
    analysis = walk.scope.analysis
    if command.program == "patch" and command.arguments.operands:
        analysis.touch(Kind.WRITE, command.arguments.operands[0] or ".", command)
    piped = stdin or NOTHING
    if command.arguments.has("-R", "--reverse") and not command.arguments.has("--dry-run"):
        threaten_reversal(analysis, command, piped)
    patch = "\n".join([*command.words[1:], piped.text])
    for kind, name, added in patched(patch):
        analysis.touch(kind, name, command, Flow(added))
    for name in added_files(patch):
        analysis.threaten_overwrite(name, command, ANYTHING)


def _dd(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    given = {}
    for word in command.words[1:]:
        key, _, value = word.partition("=")
        if value.startswith("~"):
            given[key] = analysis.places.home + value[1:]
        elif value:
            given[key] = value
    flow = stdin or ANYTHING
    if "if" in given:
        flow = analysis.read(given["if"], command)
    if "of" in given and "append" in given.get("oflag", "") and "notrunc" in given.get("conv", ""):
        analysis.touch(Kind.WRITE, given["of"], command, flow)
    elif "of" in given:
        analysis.overwrite(given["of"], command, flow)
    return flow


def _permit(walk: Walk, command: Command, _: Input) -> Flow:
    kind = Kind.LOOK
    if command.arguments.has("-R", "--recursive"):
        kind = Kind.PERMIT_TREE
    names = command.arguments.operands
    # The first operand is the mode or the owner, unless the mode looks like an option, as in `chmod -x`.
    if not any(re.fullmatch("-[rwx]+", word) for word in command.words):
        names = names[1:]
    for name in names:
        walk.scope.analysis.touch(kind, name or ".", command)
    return NOTHING


class _Archiving(NamedTuple):
    archives: list[str]
    members: list[str]
    packs: bool


def _archiving(command: Command) -> _Archiving:
    arguments = command.arguments
    names = arguments.operands
    if command.program != "tar":
        if command.program.startswith("7z"):
            names = names[1:]  # Its first operand is a verb.
        return _Archiving(names[:1], names[1:], packs=command.program != "unzip")
    # tar's first word may be its options without a dash, as in `tar czf`.
    mode = ""
    if names and command.words[1] == names[0]:
        mode, *names = names
    packs = "c" in mode or arguments.has("-c", "-r", "--create")
    if "f" in mode:
        return _Archiving(names[:1], names[1:], packs)
    return _Archiving(arguments.value_of("-f", "--file"), names, packs)


def _archive(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    archives, members, packs = _archiving(command)
    folder = command.arguments.first_value("-C", "--directory", "-d")
    if not packs:
        if _unpacks_over_files(command):
            _threaten_unpacking(analysis, command, archives, members, folder)
        return _unpack(analysis, command, archives, folder, stdin)
    paths = [posixpath.join(folder, name) for name in members]
    contents = joined([analysis.read(path, command) for path in paths])
    flow = Flow(UNKNOWN, contents.sources)
    for name in archives:
        if name == "-":
            continue
        # The others add to an archive that is there.
        if command.program == "tar" and not command.arguments.has("-r"):
            analysis.overwrite(name, command, flow)
        else:
            analysis.touch(Kind.WRITE, name, command, flow)
    if command.arguments.has("--remove-files"):
        for path in paths:
            analysis.touch(Kind.DELETE_TREE, path, command)
    return flow


def _unpacks_over_files(command: Command) -> bool:
    arguments = command.arguments
    if command.program == "unzip":
        return arguments.has("-o") and not arguments.has("-l", "-t", "-p", "-c")
    if command.program != "tar" or arguments.has("-k", "-O", "--keep-old-files", "--skip-old-files", "--to-stdout"):
        return False
    return arguments.has("-x", "--extract") or bool(_EXTRACTS.fullmatch("".join(command.words[1:2])))


def _threaten_unpacking(
    analysis: Analysis, command: Command, archives: list[str], members: list[str], folder: str
) -> None:
    stripped = command.arguments.first_value("--strip-components")
    for archive in archives:
        path = as_given(folder or ".", command.cwd)
        threat = Unpacking(command=command, path=path, archive=as_given(archive, command.cwd), members=tuple(members))
        if re.fullmatch("[0-9]{1,3}", stripped):
            threat.stripped = int(stripped)
        analysis.threaten(threat)


def _unpack(analysis: Analysis, command: Command, archives: list[str], folder: str, stdin: Input) -> Flow:
    contents = [analysis.read(name, command) for name in archives if name != "-"]
    flow = Flow(UNKNOWN, joined(contents or [stdin or ANYTHING]).sources)
    if folder:
        targets = [folder]
    else:
        # With no folder given, an archive usually unpacks into one of its own name.
        targets = [posixpath.basename(_ARCHIVE_SUFFIX.split(name)[0]) for name in archives]
    for target in targets:
        analysis.touch(Kind.WRITE, target or ".", command, flow)
    return flow


HANDLERS: Handlers = {
    "ls stat test [ file du df tree mkdir mkfifo rmdir lsof md5sum sha1sum sha256sum shasum ssh-add ssh-keygen "
    "ssh-copy-id virtualenv venv": _look,
    "rm unlink shred srm rimraf del-cli trash trash-put": _remove,
    "cp mv ln install ditto": _copy,
    "touch truncate sponge": _overwrite,
    "vi vim nvim nano emacs ed ex dos2unix": _edit,
    "patch apply_patch": _patch,
    "dd": _dd,
    "chmod chown chgrp": _permit,
    "tar zip unzip 7z 7za": _archive,
}
