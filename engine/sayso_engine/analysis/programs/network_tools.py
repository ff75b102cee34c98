"""Programs that open a raw connection, send mail or look up a name."""

import re

from sayso_engine.analysis.network_flows import DOWNLOADED, carries_files, send_stream
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, joined
from sayso_engine.model.arguments import words_after

_SOCAT_HOST = re.compile(r"(?:tcp|udp|ssl|openssl)[\w-]*:([^:,]+)", re.IGNORECASE)
_SOCAT_FILE = re.compile(r"(?:unix[\w-]*|file|open|gopen):([^,]+)", re.IGNORECASE)
_SOCAT_RUNS = re.compile("(?:exec|system|shell):", re.IGNORECASE)


def _netcat(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    if arguments.value_of("-e", "-c", "--exec", "--sh-exec"):
        walk.scope.analysis.sign(Sign.REVERSE_SHELL, command)
    hosts = [word for word in arguments.operands if not word.isdecimal()]
    return _connect(walk, command, hosts, stdin)


def _socat(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    addresses = command.arguments.operands
    hosts = []
    for address in addresses:
        if host := _SOCAT_HOST.match(address):
            hosts.append(host[1])
        elif file := _SOCAT_FILE.match(address):
            stdin = analysis.read(file[1], command)
    if hosts and any(map(_SOCAT_RUNS.match, addresses)):
        analysis.sign(Sign.REVERSE_SHELL, command)
    return _connect(walk, command, hosts, stdin)


def _connect(walk: Walk, command: Command, hosts: list[str], stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    # What stands before the host may be the value of an option that we do not know.
    leading = set(command.arguments.leading(1))
    likely = [host for host in hosts if host in leading]
    for host in likely or hosts[:1] or [UNKNOWN]:
        if host.startswith("/"):
            analysis.touch(Kind.LOOK, host, command)
        else:
            analysis.reach(Kind.FETCH, host, command)
            send_stream(analysis, host, command, stdin or NOTHING)
    return DOWNLOADED


def _mail(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    attached = [analysis.read(name, command) for name in words_after(command.words, "-a", "-A")]
    send_stream(analysis, command.words[-1], command, joined([stdin or NOTHING, *attached]))
    return NOTHING


def _look_up(walk: Walk, command: Command, _: Input) -> Flow:
    """A name that is looked up can carry data out too."""
    analysis = walk.scope.analysis
    flow = Flow(UNKNOWN, walk.sources)
    for name in command.arguments.operands:
        if UNKNOWN in name and carries_files(flow):
            analysis.reach(Kind.UPLOAD, name, command, flow)
        else:
            analysis.reach(Kind.FETCH, name, command, flow)
    if command.program == "dig":
        return DOWNLOADED
    return ANYTHING


HANDLERS: Handlers = {
    "nc ncat netcat telnet": _netcat,
    "socat": _socat,
    "mail mailx sendmail mutt": _mail,
    "dig nslookup host ping": _look_up,
}
