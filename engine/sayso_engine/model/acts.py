"""What a call would do, in the terms that rules are written in. Shell lines and file tools give the same acts."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sayso_engine.model.arguments import Arguments

UNKNOWN = "\0"
"""Stands in a word or a path for whatever is known only when the command runs."""


class Kind(StrEnum):
    """What an act does, which also says what its value is."""

    RUN = "run"
    # The value of these is an absolute path.
    LOOK = "look"
    """It is named, but its contents are not read."""
    OPEN = "open"
    """It is an argument of a program that we know nothing about."""
    READ = "read"
    WRITE = "write"
    DELETE = "delete"
    DELETE_TREE = "delete_tree"
    MOVE = "move"
    """Either end of a move."""
    PERMIT_TREE = "permit_tree"
    """A recursive chmod or chown."""
    EXECUTE = "execute"
    # The value of these is a host, then the rest of the URL if there is one.
    FETCH = "fetch"
    SEND = "send"
    UPLOAD = "upload"
    # And of these, text.
    QUERY = "query"
    TOOL = "tool"
    SIGN = "sign"


PATH_KINDS = frozenset(
    {
        Kind.LOOK,
        Kind.OPEN,
        Kind.READ,
        Kind.WRITE,
        Kind.DELETE,
        Kind.DELETE_TREE,
        Kind.MOVE,
        Kind.PERMIT_TREE,
        Kind.EXECUTE,
    }
)
CHANGES = frozenset({Kind.WRITE, Kind.DELETE, Kind.DELETE_TREE, Kind.MOVE})
ADDRESS_KINDS = frozenset({Kind.FETCH, Kind.SEND, Kind.UPLOAD})


class Sign(StrEnum):
    """What only following the whole line can show."""

    FORK_BOMB = "fork_bomb"
    RUNS_DOWNLOAD = "runs_download"
    RUNS_DECODED = "runs_decoded"
    REVERSE_SHELL = "reverse_shell"
    INTERACTIVE = "interactive"
    DUMPS_ENVIRONMENT = "dumps_environment"
    PRINTS_SECRET = "prints_secret"
    SHOWS_ENV_FILE = "shows_env_file"
    """A value that was loaded from an env file is printed, or sent where the file does not say."""
    SENDS_SECRET = "sends_secret"
    LOADS_VARIABLES = "loads_variables"
    """The shell is left with secrets in the variables that are the sources of the act's flow."""
    SHOWS_VARIABLES = "shows_variables"
    """The inherited variables that are the sources of the act's flow are printed."""
    KILLS_A_KIND = "kills_a_kind"
    TOUCHES_SAYSO = "touches_sayso"
    OTHER_AGENT_CONFIG = "other_agent_config"
    READS_PRIVATE = "reads_private"
    READS_UNTRUSTED = "reads_untrusted"
    DESTRUCTIVE_VERB = "destructive_verb"
    DELETES_OVER_HTTP = "deletes_over_http"
    WRITES_PRODUCTION = "writes_production"
    DESTRUCTIVE_TOOL = "destructive_tool"


class Source(StrEnum):
    """Where a flow's data came from, besides files."""

    DOWNLOAD = "download"
    DECODED = "decoded"
    PRIVATE = "private"
    SECRET_VARIABLE = "secret variable"
    ENV_SECRET = "env secret"
    ENV_SETTING = "env setting"
    """A value from an env file that does not look like a secret."""
    SECRET_STORE = "secret store"
    PROCESSES = "processes"
    SHELL = "shell"
    SAYSO = "sayso"
    THINNED = "thinned"
    """Some combinations of its words were left out. `shell/values.py` says which."""


class Flow(NamedTuple):
    """Data on its way through a pipe, a variable or a file."""

    text: str = UNKNOWN
    sources: frozenset[str] = frozenset()
    """Each a Source, the absolute path of a file, or `$NAME` for a variable that the line did not set."""
    exact: bool = False
    """Whether `text` is the text itself. Otherwise it only stands for the kind of lines there are, as paths."""


NOTHING = Flow("", exact=True)
ANYTHING = Flow()

Input = Flow | None
"""None when nothing is piped or redirected in."""


def joined(flows: list[Flow]) -> Flow:
    """The flow of several flows in a row. Each was paid for, by its size, where it was read or printed."""
    if len(flows) == 1:
        return flows[0]
    text = "".join(flow.text for flow in flows)
    sources = frozenset[str]().union(*(flow.sources for flow in flows))
    return Flow(text, sources, all(flow.exact for flow in flows))


class Command:
    """One simple command, with its words expanded. A call to another tool is one with no words."""

    __slots__ = ("_arguments", "captured", "cwd", "is_thinned", "parent", "program", "script", "text", "words", "wraps")

    def __init__(
        self, words: list[str], text: str, cwd: str, parent: "Command | None" = None, script: str = ""
    ) -> None:
        self.words = words
        self.program = ""
        if words:
            # macOS finds `RM` as readily as `rm`.
            self.program = words[0].rpartition("/")[2].lower()
        self.text = text
        self.cwd = cwd
        self.parent = parent
        """The wrapper, shell or script that runs it."""
        self.script = script
        """The file that it is written in, if that is not the line itself."""
        self.wraps = False
        """Whether it runs another command, as `sudo` does."""
        self.captured = False
        """Whether what it prints goes into another command's words."""
        self.is_thinned = False
        """Its words may come in combinations that were not tried."""
        self._arguments: Arguments | None = None

    @property
    def arguments(self) -> Arguments:
        """The words after the program, as options and operands. They are parsed on first use."""
        if self._arguments is None:
            self._arguments = Arguments(self.program, self.words[1:])
        return self._arguments

    def outward(self) -> Iterator["Command"]:
        """The wrappers, shells and scripts that run it, the nearest first."""
        outer = self.parent
        while outer:
            yield outer
            outer = outer.parent


@dataclass(slots=True)
class Act:
    """One thing that a call would do, such as reading a path, and the command that does it."""

    kind: Kind
    value: str
    command: Command
    flow: Flow = ANYTHING
    """What is written or sent."""
    remote: bool = False
    """Whether an address is another machine's."""
    appends: bool = False
    """Whether `flow` is added to what an earlier act of the call wrote to the file."""
    is_unseen_read: bool = False
    """An env file is loaded or copied. That shows nothing, but to a user's `Read` rule it is a read."""
