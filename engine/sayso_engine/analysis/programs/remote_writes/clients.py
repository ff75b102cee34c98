"""What each database client is told to do, and whether that writes to production."""

import re
from typing import NamedTuple

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import ELSEWHERE
from sayso_engine.analysis.programs.remote_writes.marks import is_in_question, note_write
from sayso_engine.analysis.remote_effects.statements import only_reads, redis_writes, writes
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input
from sayso_engine.model.arguments import Grammar, option_set


class _Client(NamedTuple):
    grammar: Grammar
    statement_options: list[str]
    file_options: list[str]


def _client(statements: str = "", files: str = "", *, has_clusters: bool = True) -> _Client:
    """The options whose value is `statements`, and those whose value names `files` of them."""
    grammar = Grammar(option_set(f"{statements} {files}"), has_clusters=has_clusters)
    return _Client(grammar, statements.split(), files.split())


_CLIENTS = {
    name: client
    for names, client in {
        "psql pgcli usql": _client("-c --command", "-f --file"),
        "mysql mariadb mycli": _client("-e --execute", has_clusters=False),
        "sqlite3 duckdb": _client("-c -cmd -s", "-init -f", has_clusters=False),
        "sqlcmd": _client("-Q -q", "-i", has_clusters=False),
        "clickhouse clickhouse-client": _client("-q --query", "--queries-file", has_clusters=False),
        "cockroach cqlsh trino": _client("-e --execute", "-f --file", has_clusters=False),
        "snowsql snow": _client("-q --query", "-f --filename", has_clusters=False),
        "mongo mongosh": _client("--eval", "-f --file", has_clusters=False),
        "cypher-shell": _client("", "-f --file", has_clusters=False),
        "wrangler prisma": _client("--command", "--file", has_clusters=False),
        "gcloud aws": _client("--sql --statement", has_clusters=False),
        "heroku fly flyctl": _client("-c --command", "-f --file", has_clusters=False),
        "influx": _client("-execute", has_clusters=False),
    }.items()
    for name in names.split()
}
_ANY_CLIENT = _client("-c --command --execute --query --sql", "--file", has_clusters=False)
_HOSTED_CLIENTS = re.compile(r"\b(?:pg:psql|(?:pg|postgres|mpg|sql) connect|execute-sql|execute-statement)\b")
_HOSTED_WRITES = re.compile(r"\bdynamodb (?:put-item|update-item|batch-write-item|transact-write-items)\b")
_A_SCRIPT = re.compile(r"@?(\S+\.(?:js|sql))")
_REDIS = Grammar(
    option_set(
        "-h -p -a -n -u -s -r -i -d -D -t --user --pass --pattern --count --cacert --cacertdir --cert --key --sni "
        "--rdb --eval --cluster"
    ),
    own_operands=0,
)
_REDIS_CLUSTER_READS = ("check", "info", "help", "backup")


def weigh_client(scope: Scope, command: Command, stdin: Input) -> None:
    """Add the act of a client's write to production. Statements that cannot be read are taken to write."""
    if not is_in_question(scope, command):
        return
    analysis = scope.analysis
    client = _CLIENTS.get(command.program, _ANY_CLIENT)
    arguments = client.grammar.parse([_spelt_apart(word, client) for word in command.words[1:]])
    analysis.spend(20 + 2 * sum(map(len, command.words)))
    statements = arguments.value_of(*client.statement_options)
    statements += [word for word in arguments.operands if _is_a_statement(word)]
    files = arguments.value_of(*client.file_options)
    files += [found[1] for found in map(_A_SCRIPT.fullmatch, arguments.operands) if found]
    if files == ["-"] or not (statements or files) or "stdin" in " ".join(statements).lower():
        files = [name for name in files if name != "-"]
    else:
        stdin = None

    does_write = writes(";".join(statements))
    for name in files:
        does_write = does_write or _may_write(analysis, command, _file(analysis, command, name))
    if does_write or (stdin and _may_write(analysis, command, stdin)):
        note_write(scope, command, statements + files)


def weigh_hosted(scope: Scope, command: Command, stdin: Input) -> None:
    """The same, for the subcommands of a cloud's or a host's own program that are database clients."""
    operands = " ".join(command.arguments.operands[:8])
    if _HOSTED_CLIENTS.search(operands):
        weigh_client(scope, command, stdin)
    elif _HOSTED_WRITES.search(operands) and is_in_question(scope, command):
        note_write(scope, command, [word for word in command.words if word.startswith(("{", "["))])


def weigh_redis(scope: Scope, command: Command, stdin: Input) -> None:
    """Add the act of redis-cli's write to production."""
    if not is_in_question(scope, command):
        return
    arguments = _REDIS.parse(command.words[1:])
    commands = [arguments.rest]
    if stdin and not arguments.rest:
        text = _text_of(scope.analysis, command, stdin)
        scope.analysis.spend(len(text) // 2)
        commands = [line.split() for line in text.splitlines()]
    if arguments.has("--cluster"):
        if arguments.first_value("--cluster") not in _REDIS_CLUSTER_READS:
            note_write(scope, command, [])
    elif arguments.has("--eval") or any(map(redis_writes, commands)):
        note_write(scope, command, arguments.rest)


def _spelt_apart(word: str, client: _Client) -> str:
    """`-e"…"` and `-Ne` as the parser reads them where it takes no clusters, since `-pSECRET` is none."""
    if client.grammar.has_clusters or "-e" not in client.statement_options:
        return word
    if found := re.match(r"-[BNstvAE]{0,6}e(?=$|.*\s)", word):
        if found.end() == len(word):
            return "-e"
        return f"--execute={word[found.end() :]}"
    return word


def _is_a_statement(word: str) -> bool:
    is_a_setting = "=" in word.partition(" ")[0] or "://" in word.partition(" ")[0]
    return (" " in word or "(" in word) and not is_a_setting


def _file(analysis: Analysis, command: Command, name: str) -> Flow:
    path = analysis.path(name or ".", command)
    return analysis.written(path) or Flow(UNKNOWN, frozenset([path]))


def _may_write(analysis: Analysis, command: Command, flow: Flow) -> bool:
    text = _text_of(analysis, command, flow)
    analysis.spend(2 * len(text))
    if flow.exact:
        return writes(text)
    return not only_reads(text)


def _text_of(analysis: Analysis, command: Command, flow: Flow) -> str:
    """The data itself, or else the files that all of it came from."""
    if flow.exact or not flow.sources:
        return flow.text
    if command.cwd.startswith(ELSEWHERE) or any(source[0] != "/" for source in flow.sources):
        return UNKNOWN
    return ";\n".join(analysis.on_disk(path) or UNKNOWN for path in sorted(flow.sources))
