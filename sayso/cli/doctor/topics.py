"""Whether a plain Ask can get around its route by a misspelt topic."""

from collections.abc import Iterator, Sequence

from sayso.cli.doctor.checks import Check, ok, warning
from sayso.cli.doctor.installation import Installation
from sayso_engine.policy.policy import Unrouted
from sayso_engine.policy.route_rules import RouteRule

_SETTING = 'unrouted = "deny"'


def unrouted(found: Installation) -> Iterator[Check]:
    """Suggests `unrouted = "deny"` where routes name topics, and says where a route leaves it nothing to refuse."""
    if found.why_not_here or not found.policy:
        return
    routes = list(found.policy.routes)
    catch_alls = [rule for rule in routes if _takes_any_topic(rule)]
    if found.policy.unrouted is Unrouted.DENY:
        yield from map(_makes_it_void, catch_alls)
        if not catch_alls:
            yield ok("unrouted", "A plain Ask that no route takes is refused.")
        return

    by_topic = [rule for rule in routes if rule.topics and rule not in catch_alls]
    if by_topic and all(rule.table.callers for rule in catch_alls):
        text = f"An Ask with a misspelt topic, or none, gets around {by_topic[0].name}, and one person can allow it."
        yield warning("unrouted", text, f"Put {_SETTING} at the top of policy.toml.")
        return
    for catch_all in catch_alls:
        if stricter := _stricter(by_topic, than=catch_all):
            text = f"An Ask with a misspelt topic gets around {stricter.name}, and {catch_all.name} then needs only "
            cure = f"Have that route match only what it is meant for, and put {_SETTING} at the top of policy.toml."
            yield warning("unrouted", f"{text}{catch_all.table.needs}.", cure)


def _takes_any_topic(rule: RouteRule) -> bool:
    return rule.table.match is None or any(not pattern.strip("*") for pattern in rule.topics)


def _makes_it_void(rule: RouteRule) -> Check:
    whose = ""
    if rule.table.callers:
        whose = f" of the callers {', '.join(rule.table.callers)}"
    text = f"{_SETTING} refuses no misspelt topic{whose}, since {rule.name} takes every topic."
    return warning("unrouted", text, "Give that route a `match` with only what it is meant for.")


def _stricter(routes: Sequence[RouteRule], *, than: RouteRule) -> RouteRule | None:
    """The first of the routes that needs more people than this one, or names groups where this one names none."""
    is_open = not (than.table.group or than.table.require)
    for rule in routes:
        if rule.table.needed > than.table.needed or (is_open and (rule.table.group or rule.table.require)):
            return rule
    return None
