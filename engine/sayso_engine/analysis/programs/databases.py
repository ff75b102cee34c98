"""Database clients, and the statements that they are given."""

import itertools
import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.programs.files import unknown_program
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_PRIVATE = Flow(UNKNOWN, frozenset([Source.PRIVATE]))
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1")


def _client(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis, arguments = walk.scope.analysis, command.arguments
    unknown_program(analysis, command)
    if any(name == ":memory:" or re.fullmatch(r"/tmp/[\w./-]+\.(?:db|sqlite3?)", name) for name in arguments.operands):
        return ANYTHING
    texts = [*arguments.operands, *(value for _, value in arguments.values), *([stdin.text] if stdin else [])]
    paths = [analysis.path(name or ".", command) for name in arguments.value_of("-f", "--file")]
    for path in [*paths, *(source for source in (stdin.sources if stdin else ()) if source[0] == "/")]:
        analysis.spend(5)
        written = analysis.written(path)
        texts.append(written.text if written else analysis.on_disk(path))
    for text in texts:
        if " " in text or "(" in text:
            analysis.query(text, command)
    return ANYTHING


def _redis(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis, arguments = walk.scope.analysis, command.arguments
    for socket in arguments.value_of("-s"):
        analysis.touch(Kind.LOOK, socket or ".", command)
    host, port = (arguments.value_of("-h") or ["localhost"])[0], (arguments.value_of("-p") or ["6379"])[0]
    for url in arguments.value_of("-u"):
        host, _, port = (
            url.rpartition("@")[2].removeprefix("redis://").removeprefix("rediss://").partition("/")[0].partition(":")
        )
    address, own = (_LOOPBACK.sub("", each) for each in (f"{host}:{port or 6379}", analysis.places.own.redis))
    if (address == own and not arguments.has("-s")) or any("{sayso}" in word for word in command.words):
        analysis.sign(Sign.TOUCHES_SAYSO, command)
    lines = [" ".join(arguments.operands), *(stdin.text.splitlines() if stdin else ())]
    for line in lines:
        analysis.query(f"redis {line.strip()}", command)
    return ANYTHING


def _dump(walk: "Walk", command: Command, _: Input) -> Flow:
    words = command.words
    for option, name in itertools.pairwise(words):
        if option in ("-f", "--file", "-o", "--out", "-r") and name:
            walk.scope.analysis.touch(Kind.WRITE, name, command, _PRIVATE)
    walk.scope.analysis.sign(Sign.READS_PRIVATE, command)
    return _PRIVATE


HANDLERS: "Handlers" = {
    "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus clickhouse clickhouse-client cockroach cqlsh snowsql "
    "wrangler prisma usql bq mongo mongosh cypher-shell influx turso trino": _client,
    "redis-cli valkey-cli keydb-cli": _redis,
    "pg_dump pg_dumpall mysqldump mongodump mongoexport": _dump,
}
