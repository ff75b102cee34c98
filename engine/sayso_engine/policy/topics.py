"""What `unrouted = "deny"` refuses: a topic that no route takes, or one that only looks like a route's."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sayso_base.text.invisible_characters import INVISIBLE, name_of
from sayso_base.text.masking import mask
from sayso_base.text.visible import clip, reveal_line
from sayso_engine.classifier.disguises import LOOK_ALIKES
from sayso_engine.policy.policy import Policy, Unrouted
from sayso_engine.policy.route_rules import RouteRule

_UNSEEN = re.compile(f"[\x00-\x1f\x7f-\x9f\u2800{INVISIBLE}]")
_DASHES = re.compile("[\u2010-\u2015\u2043\u2212\u2500]")
_LONGEST_SHOWN = 100


def why_refused(policy: Policy, caller: str, topic: str) -> str:
    """Why this version of the policy puts a plain Ask to nobody. Empty if it does not refuse it."""
    if policy.unrouted is Unrouted.ASK:
        return ""
    routes = policy.routes.by_name(caller)
    seen = _as_seen(topic)
    for route in routes:
        if route.takes_topic(topic):
            return ""
        for pattern in route.topics:
            if seen and fnmatchcase(seen, _as_seen(pattern)):
                return _only_looks_like(topic, pattern, route)
    return _unrouted(topic, caller, routes)


def _as_seen(text: str) -> str:
    """One spelling for all those that people cannot tell apart on a card."""
    text = unicodedata.normalize("NFKC", _UNSEEN.sub("", text))
    return _DASHES.sub("-", text).strip().casefold().translate(LOOK_ALIKES)


def _only_looks_like(topic: str, pattern: str, route: RouteRule) -> str:
    told = f"The topic {_quoted(topic)} only looks like {_quoted(pattern)} of {route.name}"
    for character in topic:
        is_plain = character.isascii() and character.isprintable()
        if not is_plain and character.casefold() not in pattern.casefold():
            told += f": it has {name_of(character)}"
            break
    return f"{told}. Type it as policy.toml has it."


def _unrouted(topic: str, caller: str, routes: Sequence[RouteRule]) -> str:
    what = "an Ask with no topic"
    if topic.strip():
        what = f"the topic {_quoted(topic)}"
    told = f'No route takes {what}, and policy.toml says unrouted = "deny".'
    patterns = {pattern.casefold(): pattern for route in routes for pattern in route.topics}
    if not patterns:
        return f"{told} No route for the caller {caller} names a topic. Add one."
    if not topic.strip():
        return f"{told} Give it one that a route has, such as {_quoted(next(iter(patterns.values())))}."
    [closest] = difflib.get_close_matches(topic.strip().casefold(), patterns, n=1, cutoff=0)
    return f"{told} The nearest that a route has is {_quoted(patterns[closest])}."


def _quoted(topic: str) -> str:
    return f"'{clip(reveal_line(mask(topic)), _LONGEST_SHOWN)}'"
