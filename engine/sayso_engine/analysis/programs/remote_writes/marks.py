"""Whether a line marks the database of one of its commands as production.

The mark may be in the command's own words, in the names of the variables that they came from, in its environment, or
in what runs it. It is never in a statement, or in the name of a file of them: a dump of production is often loaded
into a developer's own database.
"""

import re
from collections.abc import Iterator

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.remote_effects.production import may_name_production, note_production_write, production_in
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import UNKNOWN, Command, Kind
from sayso_engine.model.arguments import option_set
from sayso_engine.model.tasks import UNKNOWN_IN_TEXT

_WRITTEN_WORD = re.compile(r"""(?:\$\([^()]*+\)|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s'"\\])++""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*+)\)|`([^`]*+)`")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*+)")
_ASSIGNMENT = re.compile(rf"(?<![\w-])([A-Za-z_]\w*+)=({_WRITTEN_WORD.pattern})", re.DOTALL)
_CONNECTION_SETTINGS = re.compile(r"""["']?(?:host|hostaddr|dbname|user|service|server|port|data source)=""", re.I)
_A_FILE_OF_DATA = re.compile(r"\.(?:sql|dump|gz|bz2|xz|zst|tar|bak|backup|csv|json|bson|archive|js|cql|log|txt)\W*$")
_NOT_THE_DATABASE = option_set(
    "--table --collection --dir --archive --file --name --message --password --pass --pwd --exclude-table --output"
)
"""Options whose value names something else."""
_PASSWORD_OPTIONS = {
    **dict.fromkeys(("mysql", "mariadb", "mycli", "mysqlimport", "mongo", "mongosh", "cqlsh", "cypher-shell"), "-p"),
    **dict.fromkeys(("mongorestore", "mongoimport"), "-p"),
    **dict.fromkeys(("redis-cli", "valkey-cli", "keydb-cli"), "-a"),
    "sqlcmd": "-P",
    "sshpass": "-p",
}
_HOLDS_A_PASSWORD = re.compile(r"\w*(?:PASS|PWD|AUTH|SECRET|TOKEN)\w*=|--pass\w*=", re.IGNORECASE)
_CLIENTS_READ = re.compile(r"PG(?:HOST|DATABASE|SERVICE)|MYSQL_HOST|SQLCMD(?:SERVER|DBNAME)|CLOUDSDK_CORE_PROJECT")
_APPLICATIONS_READ = re.compile(
    rf"{_CLIENTS_READ.pattern}|(?:\w*_)?(?:ENV|ENVIRONMENT|STAGE|PROFILE|SETTINGS_MODULE|DBSTRING|DSN)"
    r"|(?!PROD)(?:\w*_)?(?:DATABASE|DB|POSTGRES|MYSQL|MONGO|MONGODB|FLYWAY|DIRECT)(?:_(?:UR[LI]|HOST|NAME|DATABASE))?"
)
_SETTINGS_FILE = re.compile(r"\.env[\w.-]*+|[\w.-]{1,100}\.env")


def note_write(scope: Scope, command: Command, data: list[str], *, is_application: bool = False) -> None:
    """The command writes to a database: add the act if that is production."""
    name = production_named_by(scope, command, data, is_application=is_application)
    note_production_write(scope.analysis, name, command)


def production_named_by(scope: Scope, command: Command, data: list[str], *, is_application: bool) -> str:
    """The name that marks a command's database as production, or "". `data` is its words that name no database.

    An application finds its database through its environment, where a client is mostly told in its words.
    """
    return production_in(_Marks(scope, command, data, is_application).names())


def is_in_question(scope: Scope, command: Command) -> bool:
    """A quick look at whether anything that the call has run so far could mark production."""
    lines = scope.analysis.lines
    scope.analysis.spend(len(lines) // 2 + sum(map(len, lines)) // 64)
    return any(map(may_name_production, [*command.words, *lines]))


class _Marks:
    """Gathers the names that may say which database a command uses."""

    def __init__(self, scope: Scope, command: Command, data: list[str], is_application: bool) -> None:
        self._scope = scope
        self._analysis: Analysis = scope.analysis
        self._command = command
        self._data = set(data)
        self._is_application = is_application
        self._variables_seen: set[str] = set()
        self._assigned: dict[str, list[str]] | None = None

    def names(self) -> Iterator[str]:
        """The nearest first."""
        command: Command | None = self._command
        is_from_outside = False
        while command:
            self._analysis.spend(10 + 4 * len(command.words) + len(command.text))
            yield from self._naming(command.words[1:], command.program)
            if is_from_outside:
                yield from self._behind(command.text)
            is_from_outside = False
            for word in self._naming(_WRITTEN_WORD.findall(command.text), self._command.program):
                # An outer shell has put a value that is not known into the text of this one.
                is_from_outside |= UNKNOWN_IN_TEXT in word
                yield from self._behind(word)
            command = command.parent
        yield from self._environment()

    def _naming(self, words: list[str], program: str) -> Iterator[str]:
        """The words that may name a database, a host or an environment."""
        password_option = _PASSWORD_OPTIONS.get(program, "--password")
        previous = ""
        for word in words:
            option, _, value = word.partition("=")
            is_skipped = previous in _NOT_THE_DATABASE or option in _NOT_THE_DATABASE or previous.endswith(("<", ">"))
            is_password = word.startswith(password_option) or bool(_HOLDS_A_PASSWORD.match(word))
            # A bare `-p` has mysql ask for the password.
            is_password = is_password or (previous == password_option and not program.startswith(("my", "maria")))
            previous = word
            if is_password and "$" not in word:
                continue
            if not is_skipped and not self._is_data(word, value):
                yield word

    def _is_data(self, word: str, value: str) -> bool:
        if not self._data.isdisjoint((word, word.strip("\"'"))) or (value and value in self._data):
            return word != UNKNOWN
        bare = _SUBSTITUTION.sub("", word)
        if word.startswith(("<", ">")) or _A_FILE_OF_DATA.search(bare):
            return True
        return len(bare.split(maxsplit=1)) > 1 and not _CONNECTION_SETTINGS.match(bare)

    def _behind(self, written: str) -> Iterator[str]:
        """The variables and the commands that a word takes its value from, and those that they do."""
        for found in _SUBSTITUTION.finditer(written):
            yield from found[0].split()
        for name in _VARIABLE.findall(written):
            yield from self._variable(name)

    def _variable(self, name: str) -> Iterator[str]:
        if name in self._variables_seen:
            return
        self._variables_seen.add(name)
        yield f"${name}"
        variable = self._scope.variables.get(name)
        if variable is None or any(UNKNOWN in value for value in variable.values):
            for written in self._assignments().get(name, ()):
                self._analysis.spend(5 + len(written) // 4)
                yield from self._behind(written)

    def _assignments(self) -> dict[str, list[str]]:
        """What the call assigns to each variable, as it is written."""
        if self._assigned is None:
            self._assigned = {}
            for line in self._analysis.lines:
                self._analysis.spend(2 + len(line) // 4)
                for name, written in _ASSIGNMENT.findall(line):
                    self._assigned.setdefault(name, []).append(written)
        return self._assigned

    def _environment(self) -> Iterator[str]:
        read = _CLIENTS_READ
        if self._is_application:
            read = _APPLICATIONS_READ
        self._analysis.spend(4 * len(self._scope.variables))
        for name, variable in self._scope.variables.items():
            if read.fullmatch(name):
                yield from variable.values
                yield from self._variable(name)
        takes_variables = any(UNKNOWN in word for word in self._command.words if word not in self._data)
        if self._is_application or takes_variables:
            yield from self._loaded_settings()

    def _loaded_settings(self) -> Iterator[str]:
        """The last file of settings that the line has loaded, as in `source .env.production`."""
        self._analysis.spend(len(self._analysis.acts) // 4)
        for act in reversed(self._analysis.acts):
            if act.kind is Kind.RUN and act.value in ("source", ".", "export", "eval"):
                for word in _WRITTEN_WORD.findall(_SUBSTITUTION.sub(r" \1 ", act.command.text).replace('"', " ")):
                    name = word.rpartition("/")[2]
                    if _SETTINGS_FILE.fullmatch(name):
                        yield name
                        return
