"""Programs that copy files between machines: `scp`, `rsync`, and the cloud stores' copy commands."""

import posixpath
import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.network_flows import DOWNLOADED
from sayso_engine.analysis.programs.files.file_commands import read_for_copy, write_copy
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.remote_writes.clients import weigh_hosted
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, joined
from sayso_engine.model.stakes.threats import Transfer

_REMOTE_PATH = re.compile(r"(?:[\w.\0-]+@)?[\w.\0-]+:|\w+://")
_COPY_VERBS = frozenset({"cp", "sync", "mv", "copy", "move", "rsync", "copyto"})


def _copy(walk: Walk, command: Command, stdin: Input) -> Flow:
    names = [name for name in command.arguments.operands if name]
    return _transfer(walk.scope.analysis, command, names, stdin)


def _cloud_store(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    arguments = command.arguments
    weigh_hosted(walk.scope, command, stdin)
    verbs = [name for name in arguments.leading(6) if name in _COPY_VERBS]
    if not verbs:
        return None
    start = arguments.operands.index(verbs[0]) + 1
    if command.program == "aws":
        names = _two_ends(arguments.operands[start:], arguments.firm[start:])
    else:
        names = [name for name in arguments.operands[start:] if name]
    return _transfer(walk.scope.analysis, command, names, stdin)


def _two_ends(operands: list[str], firm: list[bool]) -> list[str]:
    """The source and the target of `aws s3 cp`, which has its options' values among its operands."""
    names: list[str] = []
    sure = []
    for name, is_firm in zip(operands, firm, strict=True):
        if not name:
            continue
        if is_firm:
            sure.append(len(names))
        names.append(name)
    if len(sure) >= 2:
        return [names[sure[0]], names[sure[1]]]
    # A flag without a value stands before one of them.
    start = 0
    if sure:
        start = max(sure[0] - 1, 0)
    return names[start : start + 2]


def _transfer(analysis: Analysis, command: Command, names: list[str], stdin: Input) -> Flow:
    if len(names) < 2:
        return ANYTHING
    arguments = command.arguments
    *sources, target = names
    is_upload = _REMOTE_PATH.match(target)
    flows = []
    for source in sources:
        flow = _contents(analysis, command, source, target, stdin)
        flows.append(flow)
        if not is_upload and target != "-":
            write_copy(analysis, command, source, target, flow)
    is_trial = arguments.has("--dry-run", "--dryrun") or (command.program == "rsync" and "-n" in arguments.flags)
    if is_trial:
        return ANYTHING
    if "--remove-source-files" in arguments.flags:
        for source in sources:
            analysis.touch(Kind.MOVE, source, command)
    if is_upload:
        _upload(analysis, command, target, flows)
        return joined(flows)
    mirrors = any(flag.startswith("--del") for flag in arguments.flags)
    if mirrors:
        analysis.touch_only(Kind.DELETE_TREE, target, command)
    if target != "-":
        for source in sources:
            analysis.threaten(_threat(analysis, command, source, target, mirrors=mirrors))
    return joined(flows)


def _threat(analysis: Analysis, command: Command, source: str, target: str, *, mirrors: bool) -> Transfer:
    arguments = command.arguments
    transfer = analysis.transfer(source, target, command, is_move=False)
    if _REMOTE_PATH.match(source):
        transfer.source = f"/{UNKNOWN}/{posixpath.basename(source.rpartition(':')[2].rstrip('/'))}"
    transfer.goes_inside = not source.endswith("/") and "sync" not in arguments.leading(3)
    transfer.replaces &= not arguments.has("--ignore-existing", "--backup", "--append")
    transfer.mirrors = mirrors
    if not arguments.has("--delete-excluded"):
        transfer.spared = tuple(arguments.value_of("--exclude"))
    return transfer


def _contents(analysis: Analysis, command: Command, source: str, target: str, stdin: Input) -> Flow:
    if _REMOTE_PATH.match(source):
        analysis.reach(Kind.FETCH, source, command)
        return DOWNLOADED
    if source == "-":
        return stdin or ANYTHING
    if _REMOTE_PATH.match(target):
        return analysis.read(source, command)
    return read_for_copy(analysis, command, source, target)


def _upload(analysis: Analysis, command: Command, target: str, flows: list[Flow]) -> None:
    # A copy from one remote place to another takes nothing of this machine's.
    if any(flow is not DOWNLOADED for flow in flows):
        analysis.reach(Kind.UPLOAD, target, command, joined(flows))
    path = target.partition(":")[2]
    if "://" in target or not path:
        return
    if not path.startswith("/"):
        path = f"{analysis.places.home}/{path.removeprefix('~/')}"
    analysis.touch(Kind.WRITE, path, command)


HANDLERS: Handlers = {
    "scp rsync": _copy,
    "aws gsutil rclone azcopy s3cmd mc": _cloud_store,
}
