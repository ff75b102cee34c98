"""Data that goes to a host or comes from one, whether through a program or through bash's own `/dev/tcp`."""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Kind, Sign, Source

DOWNLOADED = Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
"""Whatever a host sends back."""

RECEIVED = Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
"""What a raw connection gives. It equals `DOWNLOADED`, and is told apart by identity: copying it away is an upload."""


def carries_files(flow: Flow) -> bool:
    """Whether some of the data came from a file, or from something private."""
    return any(source[0] == "/" or source == Source.PRIVATE for source in flow.sources)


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
