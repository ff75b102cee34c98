"""The secrets that a call has loaded or fetched. A flow carries one as a source, and never as text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sayso_engine.model.acts import Act, Command, Source

FROM_ENV_FILE = frozenset([Source.ENV_SECRET, Source.ENV_SETTING])
SECRETS = FROM_ENV_FILE | {Source.SECRET_STORE}
ANY_VARIABLE = "$*"
"""Stands for every variable, where a session is told what it has loaded and the names are not known."""


class EnvText(NamedTuple):
    """A substitution that only reads env files and tidies their lines, as `$(grep -v '^#' .env | xargs)`."""

    written: str
    reads: list[Act]


@dataclass(slots=True)
class Secrets:
    """What must be remembered of a call's secrets while it is followed."""

    in_play: bool = False
    """Whether the call has any. Until it does, its commands are not watched."""
    file: str = ".env"
    """The name of the env file that was last loaded."""
    store: Command | None = None
    """The last command that fetched a secret from a store."""
    tracer: Command | None = None
    """The last command that made a shell print what it runs."""
    handed: frozenset[str] = frozenset()
    """The secrets in the words of the commands under way. They may come back as `$1`, or in a nested line."""
    in_container: dict[str, frozenset[str]] = field(default_factory=dict)
    """The secrets in the variables that are handed to the container under way, whose shell starts afresh."""
    shown_at_exit: frozenset[str] = frozenset()
    """The variables that a trap prints, as sources. They may be loaded after it is set."""
    copied: frozenset[str] = frozenset()
    """The secrets on the clipboard."""
    waiting: list[EnvText] = field(default_factory=list)
    """Substitutions whose command has not run yet. It decides whether they load the files or read them."""
    loaded_texts: set[str] = field(default_factory=set)
    """The env files whose reading was taken for loading. As a source, such a path is a secret."""

    def among(self, sources: frozenset[str]) -> frozenset[str]:
        """The kinds of secret that these sources hold."""
        if not self.loaded_texts.isdisjoint(sources):
            return (sources & SECRETS) | {Source.ENV_SECRET}
        return sources & SECRETS


def inherited_among(sources: frozenset[str]) -> frozenset[str]:
    """The sources that are variables from outside the call. An earlier call of the session may have loaded them."""
    return frozenset(source for source in sources if source[0] == "$")


def used_up(sources: frozenset[str]) -> frozenset[str]:
    """The sources of an unknown program's output. It is taken to use the variables and secrets that it is given."""
    if not sources:
        return sources
    return sources - SECRETS - inherited_among(sources) - {Source.SECRET_VARIABLE}
