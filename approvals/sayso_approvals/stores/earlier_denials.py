"""People's denials of artifacts, kept so that a later Ask for the same one can show them."""

from sayso_approvals.model.artifacts import EarlierDenial
from sayso_approvals.model.asks import Ask, Choice, State
from sayso_approvals.model.topic_globs import folded
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.store import Plan, Store
from sayso_base.times import DAY

_KEPT = 30 * DAY
_MOST_SHOWN = 3


class EarlierDenials:
    """The last Deny on each topic is kept, so that one on a laxer topic cannot take the place of another."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def leave(self, plan: Plan, ask: Ask) -> None:
        """Have the plan remember the Ask's outcome, if a person denied it and it names an artifact."""
        artifact = ask.subject.artifact
        vote = next((each for each in ask.votes if each.choice is Choice.DENY), None)
        if artifact is None or vote is None or ask.state is not State.DENIED:
            return
        topic = ask.subject.topic
        denial = EarlierDenial(code=ask.code, person=vote.person, reason=vote.reason, topic=topic, at=ask.closed)
        key = self._key(artifact.name)
        plan.write("HSET", key, folded(topic), dump(denial))
        plan.write("PEXPIRE", key, _KEPT)

    async def of(self, artifact: str, topic: str) -> tuple[EarlierDenial, ...]:
        """The denials to show on a new Ask: that on its own topic first, and then the newest."""
        stored = await self._store.call("HVALS", self._key(artifact))
        denials = [load(each, EarlierDenial) for each in stored]
        denials.sort(key=lambda each: (folded(each.topic) == folded(topic), each.at), reverse=True)
        return tuple(denials[:_MOST_SHOWN])

    def _key(self, artifact: str) -> str:
        return self._store.keys.denials(self._store.keyring.digest("denied artifact", folded(artifact).encode()))
