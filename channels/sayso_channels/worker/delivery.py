"""Works out whom a pending Ask has reached on one channel, for the Ask's record. No I/O."""

from collections.abc import Mapping, Sequence

from sayso_approvals.model.asks import Delivery, Reach
from sayso_approvals.stores.channel_state import Copy
from sayso_channels.worker.floods import Sifted


def delivery_on(
    channel: str, places: Mapping[str, str], copies: Sequence[Copy], sifted: Sifted, failures: Mapping[str, str]
) -> Delivery:
    """How far an Ask's prompt has got.

    `places` are those that are to get it, with what each is called. `failures` say why the latest send to each failed.
    """
    lost = _losses(copies)
    problems = {**sifted.problems, **lost, **failures}
    reached = {copy.place for copy in copies if not copy.part and not copy.problem} - lost.keys()
    missed = [place for place in places if place in problems and place not in reached]
    told = {places[place] for place in reached if places.get(place)}
    told |= {f"{places[place] or 'its readers'} (in a summary)" for place in sifted.summarised}

    if reached or sifted.summarised:
        status = Reach.SENT
    elif missed:
        status = Reach.FAILED
    elif places:
        status = Reach.WAITING
    else:
        status = Reach.NOBODY

    problem = ""
    if missed:
        problem = problems[missed[0]]
        if who := places[missed[0]]:
            problem = f"To {who}: {problem}"
    return Delivery(channel=channel, status=status, to=tuple(sorted(told)), problem=problem)


def _losses(copies: Sequence[Copy]) -> dict[str, str]:
    """For each place where some part of the card never arrived, why not."""
    arrived = {(copy.place, copy.part) for copy in copies if not copy.problem}
    # The cause to report is what stopped the latest try, not the loss that led to it.
    by_finality = sorted(copies, key=lambda copy: (not copy.resend, copy.ref))
    return {copy.place: copy.problem for copy in by_finality if (copy.place, copy.part) not in arrived}
