"""Globs over topics. As in a route, letter case and outer blanks do not count."""

import re
from fnmatch import fnmatchcase
from glob import escape

from sayso_base.errors import BadInput
from sayso_base.text.masking import MASK

_LONGEST = 200
_PIECE = re.compile(r"\[!?+.[^\]]*\]|.", re.DOTALL)
"""A set of characters, or one character, which may be a wildcard."""


def folded(text: str) -> str:
    """A topic or a glob as it is compared."""
    return text.strip().casefold()


def fits(topic: str, glob: str) -> bool:
    """Whether the topic fits the glob. No glob takes an empty topic."""
    topic = folded(topic)
    return bool(topic) and fnmatchcase(topic, folded(glob))


def topic_glob(text: str) -> str:
    """The glob as it is stored. Raises `BadInput`."""
    glob = folded(text)
    if not glob:
        raise BadInput("Name a topic, or a glob such as 'prod-*'.")
    if len(glob) > _LONGEST:
        raise BadInput(f"The glob is over the limit of {_LONGEST} characters. Shorten it.")
    if not glob.isprintable():
        raise BadInput(f"{glob!a:.80} has a line break or a hidden character. Give one glob, in plain text.")
    return glob


def may_fit(topic: str, glob: str) -> bool:
    """Whether an Ask's topic may have fitted a stored glob as it was sent. A part that is masked could be anything."""
    topic = folded(topic)
    if MASK in topic:
        return overlap("*".join(map(escape, topic.split(MASK))), glob)
    return fits(topic, glob)


def overlap(one: str, other: str) -> bool:
    """Whether some topic fits both globs. Two sets of characters in the same place are taken to share one."""
    ours = _PIECE.findall(folded(one))
    theirs = _PIECE.findall(folded(other))
    # Each pair is how far into the two globs some start of a topic gets.
    reached = {(0, 0)}
    for here in range(len(ours) + 1):
        for there in range(len(theirs) + 1):
            if (here, there) not in reached:
                continue
            pieces = ours[here : here + 1] + theirs[there : there + 1]
            if "*" in pieces:
                reached |= {(here + 1, there), (here, there + 1)}
            elif len(pieces) == 2 and _share_a_character(*pieces):
                reached.add((here + 1, there + 1))
    return (len(ours), len(theirs)) in reached


def _share_a_character(one: str, other: str) -> bool:
    if "?" in (one, other) or min(len(one), len(other)) > 1:
        return True
    return fnmatchcase(one, other) or fnmatchcase(other, one)
