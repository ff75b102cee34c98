"""Data that goes to a host or comes from one, whether through a program or through bash's own `/dev/tcp`."""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source

DOWNLOADED = Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
"""Whatever a host sends back."""

RECEIVED = Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
"""What a raw connection gives. It equals `DOWNLOADED`, and is told apart by identity: copying it away is an upload."""


def carries_files(flow: Flow) -> bool:
    """Whether some of the data came from a file, or from something private."""
    return any(source[0] == "/" or source == Source.PRIVATE for source in flow.sources)


def contents_of(analysis: Analysis, command: Command, name: str, stdin: Input) -> Flow:
    """Add the read of a file that a client is to send, which may be its standard input."""
    if name in ("-", ".", "/dev/stdin"):
        return stdin or ANYTHING
    return analysis.read(with_home(analysis, name), command)


def with_home(analysis: Analysis, name: str) -> str:
    """The path for a program that expands a `~` or `~user` which the shell has left alone."""
    if name.startswith("~/"):
        return analysis.places.home + name[1:]
    if name.startswith("~") and "/" in name:
        return f"/home/{name[1:]}"
    return name


def send_stream(analysis: Analysis, host: str, command: Command, flow: Flow) -> None:
    """Add the acts of writing data to a connection."""
    if Source.SHELL in flow.sources:
        analysis.sign(Sign.REVERSE_SHELL, command)
    if not flow.text.strip():
        return
    if carries_files(flow):
        analysis.reach(Kind.UPLOAD, host, command, flow)
    else:
        analysis.reach(Kind.SEND, host, command, flow)
