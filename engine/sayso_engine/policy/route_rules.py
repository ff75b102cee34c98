"""The `[[route]]` tables of `policy.toml`: what they may say, and which Asks each is for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from sayso_approvals.model.asks import LONGEST_TIMEOUT
from sayso_approvals.model.quorums import spell_require
from sayso_approvals.model.roster import check_name
from sayso_base.errors import BadInput
from sayso_base.settings import Duration, nearest
from sayso_base.times import DAY
from sayso_engine.policy.packed import PackedOnce
from sayso_engine.policy.permissions import Form, Permission
from sayso_engine.policy.rule_lists import RuleList

T = TypeVar("T")

REQUESTER = "@requester"
_LONGEST_RECEIPT_LIFE = 7 * DAY


class Escalation(Struct, frozen=True):
    """A route's `escalate`: the group that is also asked once this long has passed."""

    after: Duration
    group: str


class RouteTable(Struct, frozen=True, kw_only=True):
    """One `[[route]]` table, as it is written. None is for a key that is not set."""

    match: tuple[str, ...] | None = None
    callers: tuple[str, ...] | None = None
    group: str | None = None
    quorum: int | None = None
    require: dict[str, int] | None = None
    self_approval: bool | None = None
    timeout: Duration | None = None
    remind: Duration | None = None
    escalate: Escalation | None = None
    channels: tuple[str, ...] | None = None
    dm: bool = True
    grants: bool = True
    receipt_ttl: Duration | None = None

    @property
    def needed(self) -> int:
        """How many people must allow."""
        if self.require:
            return sum(self.require.values())
        return self.quorum or 1

    @property
    def needs(self) -> str:
        """Who must allow, in words."""
        if self.require:
            return spell_require(self.require.items())
        if self.group == REQUESTER:
            return "the requester"
        if self.group:
            return f"{self.needed} from {self.group}"
        if self.needed > 1:
            return f"{self.needed} people"
        return "1 person"

    @property
    def bars_requester(self) -> bool:
        """Whether people may not allow their own Asks. By default that is so when it takes more than one."""
        if self.self_approval is None:
            return self.needed > 1
        return not self.self_approval

    @property
    def bars_workload(self) -> bool:
        """Whether whoever set off a workload may not allow its Asks. By default that is so at any quorum."""
        if self.self_approval is None:
            return self.group != REQUESTER
        return not self.self_approval

    @property
    def offers_grants(self) -> bool:
        """Whether one person's Allow may stand for later calls too."""
        return self.grants and self.needed == 1 and not self.require


@dataclass(frozen=True, eq=False)
class RouteRule:
    """A route, with its `match` sorted into patterns for tools, for rule ids and for topics."""

    number: int
    table: RouteTable
    tools: tuple[Permission, ...]
    rules: tuple[str, ...]
    topics: tuple[str, ...]

    @property
    def name(self) -> str:
        """What messages call the route. Routes are numbered from 1."""
        return f"route {self.number}"

    def serves(self, caller: str) -> bool:
        """Whether the route is for the caller of this name."""
        return self.table.callers is None or _any_fits(self.table.callers, caller)

    def names_rule(self, rule: str) -> bool:
        """Whether one of its `rule:` patterns matches this id."""
        return _any_fits(self.rules, rule)

    def takes_rule(self, rule: str) -> bool:
        """Whether it takes an Ask that this rule raised. A route with no `match` takes any."""
        return self.table.match is None or self.names_rule(rule)

    def takes_topic(self, topic: str) -> bool:
        """Whether it takes a plain Ask with this topic. A route with no `match` takes any."""
        if self.table.match is None:
            return True
        topic = topic.strip()
        return bool(topic) and _any_fits(self.topics, topic)


def table_of(rule: RouteRule | None) -> RouteTable:
    """A route's table. With no route, every key has its default."""
    if rule is None:
        return RouteTable()
    return rule.table


class Routes(PackedOnce):
    """A policy's routes in their order, with their tool patterns in one index."""

    def __init__(self, routes: Iterable[RouteRule] = ()) -> None:
        self._routes = tuple(routes)
        self.tools = RuleList(tool for route in self._routes for tool in route.tools)
        self.owners = [route for route in self._routes for _ in route.tools]
        """The route of each of `tools`."""
        self._by_name = [route for route in self._routes if route.rules or route.topics or route.table.match is None]

    def __len__(self) -> int:
        return len(self._routes)

    def __iter__(self) -> Iterator[RouteRule]:
        return iter(self._routes)

    def __getitem__(self, position: int) -> RouteRule:
        return self._routes[position]

    def arguments(self) -> tuple[object, ...]:
        return (self._routes,)

    def prepare(self) -> None:
        """Do now what the first call would otherwise wait for."""
        self.tools.prepare()
        _ = self.by_program
        _ = self.packed

    def by_name(self, caller: str) -> list[RouteRule]:
        """The caller's routes that can take an Ask for its rules or its topic."""
        return [route for route in self._by_name if route.serves(caller)]

    @cached_property
    def by_program(self) -> dict[str, dict[int, list[str]]]:
        """For each program, the `tools` that go on to name more words: by position, the words before any wildcard."""
        found: dict[str, dict[int, list[str]]] = {}
        for position, tool in enumerate(self.tools):
            words = tool.pattern.removesuffix(":*").partition("*")[0].split()
            if tool.form is Form.COMMAND and len(words) > 1:
                found.setdefault(words[0], {})[position] = words[1:]
        return found


def _any_fits(patterns: Iterable[str], name: str) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.strip().casefold()) for pattern in patterns)


def parse_routes(
    tables: Sequence[RouteTable], *, timeout: int, rule_ids: Sequence[str], channels: Sequence[str]
) -> Routes:
    """The routes of a policy, whose own timeout is `timeout`. Raises `BadInput`, naming the route.

    A route that could never work as it reads is refused, since the Asks meant for it would go to others.
    """
    routes: list[RouteRule] = []
    for number, table in enumerate(tables, 1):
        try:
            _check(table, timeout, channels)
            if routes:
                _check_reachable(after=routes[-1])
            routes.append(_parsed(number, table, rule_ids))
        except BadInput as error:
            raise BadInput(f"route {number}: {error}") from error
    return Routes(routes)


def _check_reachable(after: RouteRule) -> None:
    if after.table.match is None and after.table.callers is None:
        raise BadInput(f"it is never reached, since {after.name} takes every Ask. Move that one to the end.")


def _parsed(number: int, table: RouteTable, rule_ids: Sequence[str]) -> RouteRule:
    tools: list[Permission] = []
    named: dict[str, list[str]] = {"rule": [], "topic": []}
    for text in table.match or ():
        kind, colon, pattern = (each.strip() for each in text.partition(":"))
        if not colon or "(" in kind:
            tools.append(_keyed("match", Permission.parse, text))
        elif kind.lower() in named and pattern:
            named[kind.lower()].append(pattern)
        else:
            raise BadInput(f"match: {text!r:.80} is no pattern. Write Tool(pattern), rule:ID or topic:NAME.")
    for pattern in named["rule"]:
        if not any(_any_fits([pattern], each) for each in rule_ids):
            raise BadInput(f"match: no rule fits {pattern!r:.80}. {nearest(pattern, rule_ids)}")
    return RouteRule(number, table, tuple(tools), tuple(named["rule"]), tuple(named["topic"]))


def _check(table: RouteTable, usual_timeout: int, channels: Sequence[str]) -> None:
    for key in ("match", "callers", "channels"):
        if getattr(table, key) == ():
            raise BadInput(f"{key} is empty. Fill it in, or leave the key out to mean all.")
    if table.require is not None:
        _check_require(table, table.require)
    if table.quorum is not None and table.quorum < 1:
        raise BadInput("quorum must be at least 1.")
    check_receipt_ttl(table.receipt_ttl)
    if table.group == REQUESTER and (table.needed > 1 or table.bars_requester):
        raise BadInput(f'group "{REQUESTER}" is one person, who must be able to answer. Name a group instead.')
    if table.group not in (None, REQUESTER):
        _keyed("group", lambda name: check_name("group", name), table.group or "")
    timeout = table.timeout or usual_timeout
    if timeout > LONGEST_TIMEOUT:
        raise BadInput("timeout: the longest is 7 days.")
    if table.escalate:
        _keyed("escalate.group", lambda name: check_name("group", name), table.escalate.group)
        if table.group is None:
            raise BadInput("escalate adds nobody, since with no `group` everyone is asked. Name a group.")
    waits = {"remind": table.remind}
    if table.escalate:
        waits["escalate.after"] = table.escalate.after
    for key, wait in waits.items():
        if wait and wait >= timeout:
            raise BadInput(f"{key} must be shorter than the timeout. Set a longer `timeout` on this route.")
    for name in table.channels or ():
        if channels and name not in channels:
            raise BadInput(f"channels: config.toml has no channel {name!r:.80}. {nearest(name, channels)}")


def _check_require(table: RouteTable, require: dict[str, int]) -> None:
    if table.group is not None or table.quorum is not None:
        raise BadInput("require takes the place of `group` and `quorum`. Remove those, or remove `require`.")
    if table.escalate:
        raise BadInput("require cannot go with `escalate`, whose people would have no place to fill. Remove one.")
    if not require:
        raise BadInput("require is empty. Name its groups, as in { sre = 1, security = 1 }.")
    spellings: dict[str, str] = {}
    for group, count in require.items():
        if group.casefold() == REQUESTER:
            raise BadInput(f'require: "{REQUESTER}" is one person, and no group. Name groups only.')
        _keyed("require", lambda name: check_name("group", name), group)
        if count < 1:
            raise BadInput(f"require: {group} must be at least 1. To need nobody from it, leave it out.")
        first = spellings.setdefault(group.casefold(), group)
        if first != group:
            raise BadInput(f"require: {first} and {group} are one group, since letter case does not count. Keep one.")


def check_receipt_ttl(life: int | None) -> None:
    """Raises `BadInput` if a policy or a route gives its receipts too long a life."""
    if life and life > _LONGEST_RECEIPT_LIFE:
        raise BadInput("receipt_ttl: the longest is 7 days, since a receipt cannot be taken back.")


def _keyed(key: str, parse: Callable[[str], T], text: str) -> T:
    """Parses the value of a key, and puts the key's name before any complaint."""
    try:
        return parse(text)
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from error
