"""A route's quorum in words: what it needs, and why the people who are enrolled cannot meet it."""

from collections.abc import Collection, Iterable, Sequence

from sayso_approvals.model.asks import Route
from sayso_approvals.model.places import Memberships, places_of


def spell_require(require: Iterable[tuple[str, int]]) -> str:
    """Such as `1 from sre and 2 from security`."""
    return " and ".join(f"{count} from {group}" for group, count in require)


def too_few(route: Route, barred: Sequence[str], eligible: Collection[str], memberships: Memberships) -> str:
    """Why those who may answer could never allow an Ask on the route. Empty if they could."""
    not_counting = ""
    if barred:
        not_counting = f", not counting {', '.join(barred)}"
    if route.require:
        places = places_of(route.require, eligible, memberships)
        if not places.wanted:
            return ""
        lack = f"It needs {spell_require(route.require)}, and too few are in {' or '.join(places.wanted)}"
    elif len(eligible) < route.quorum:
        lack = f"It needs {route.quorum} to allow, and {len(eligible)} can"
        if groups := " or ".join(group for group in (route.group, route.escalation) if group):
            lack += f" in {groups}"
    else:
        return ""
    return f"{lack}{not_counting}. Enrol people with `sayso pair`."
