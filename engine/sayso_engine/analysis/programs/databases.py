"""Database clients, and the statements that they are given."""

import re

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.remote_writes import migrations
from sayso_engine.analysis.programs.remote_writes.clients import weigh_client, weigh_redis
from sayso_engine.analysis.programs.unknown.opened_files import open_arguments
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source
from sayso_engine.model.arguments import Arguments, words_after

_PRIVATE = Flow(UNKNOWN, frozenset([Source.PRIVATE]))
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1")
_THROWAWAY = re.compile(r":memory:|/tmp/[\w./-]+\.(?:db|sqlite3?)")
_TAKE_STATEMENTS_AFTER = {
    "wrangler": "execute",
    "prisma": "execute",
    "bq": "query",
    "turso": "shell",
    "cockroach": "sql",
    "snow": "sql",
    "pscale": "shell",
}


def _client(walk: Walk, command: Command, stdin: Input) -> Flow:
    open_arguments(walk.scope.analysis, command)
    if any(map(_THROWAWAY.fullmatch, command.arguments.operands)):
        return ANYTHING
    _note_statements(walk, command, stdin)
    weigh_client(walk.scope, command, stdin)
    return ANYTHING


def _service(walk: Walk, command: Command, stdin: Input) -> None:
    """A program that takes statements, and has other subcommands of which nothing is known."""
    subcommand = _TAKE_STATEMENTS_AFTER.get(command.program)
    if subcommand is None or subcommand in command.words:
        weigh_client(walk.scope, command, stdin)
    _note_statements(walk, command, stdin)
    migrations.weigh_migration(walk.scope, command, command.program, command.words[1:])


def _note_statements(walk: Walk, command: Command, stdin: Input) -> None:
    analysis = walk.scope.analysis
    arguments = command.arguments
    texts = arguments.operands + [value for _, value in arguments.values]
    paths = [analysis.path(name or ".", command) for name in arguments.value_of("-f", "--file")]
    if stdin:
        texts.append(stdin.text)
        paths += [source for source in stdin.sources if source[0] == "/"]
    for path in paths:
        analysis.spend(5)
        if written := analysis.written(path):
            texts.append(written.text)
        else:
            texts.append(analysis.on_disk(path))
    for text in texts:
        if " " in text or "(" in text:
            analysis.query(text, command)


def _redis(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    for socket in arguments.value_of("-s"):
        analysis.touch(Kind.LOOK, socket or ".", command)
    address = _LOOPBACK.sub("", _redis_address(arguments))
    is_ours = address == _LOOPBACK.sub("", analysis.places.own.redis) and not arguments.has("-s")
    if is_ours or any("{sayso}" in word for word in command.words):
        analysis.sign(Sign.TOUCHES_SAYSO, command)
    lines = [" ".join(arguments.operands)]
    if stdin:
        lines += stdin.text.splitlines()
    for line in lines:
        analysis.query(f"redis {line.strip()}", command)
    weigh_redis(walk.scope, command, stdin)
    return ANYTHING


def _redis_address(arguments: Arguments) -> str:
    """The `host:port` that redis-cli connects to."""
    host = arguments.first_value("-h", default="localhost")
    port = arguments.first_value("-p")
    for url in arguments.value_of("-u"):
        location = url.rpartition("@")[2].removeprefix("redis://").removeprefix("rediss://")
        host, _, port = location.partition("/")[0].partition(":")
    return f"{host}:{port or 6379}"


def _dump(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    for name in words_after(command.words, "-f", "--file", "-o", "--out", "-r"):
        if name:
            analysis.overwrite(name, command, _PRIVATE)
    analysis.sign(Sign.READS_PRIVATE, command)
    return _PRIVATE


HANDLERS: Handlers = {
    **migrations.HANDLERS,
    "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus clickhouse clickhouse-client cqlsh snowsql usql "
    "mongo mongosh cypher-shell trino": _client,
    "wrangler prisma bq influx turso cockroach snow pscale": _service,
    "redis-cli valkey-cli keydb-cli": _redis,
    "pg_dump pg_dumpall mysqldump mongodump mongoexport": _dump,
}
