"""A session's marks. They are written only for a call that is let through."""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from os.path import commonprefix

from sayso_approvals.model.asks import Mark
from sayso_approvals.model.marks import SomeMarks, Wanted
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.replies import pairs
from sayso_approvals.redis.store import Plan, Store
from sayso_base.times import DAY

_FEW = 64
"""Up to this many marks, to read them all costs about as much as to ask for some."""
_STEP = 256
_MOST_SCANS = 8
_LISTING_LIFE = DAY


class Sessions:
    """The marks of every session, in one hash for each."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def marks(self, caller_id: str, session: str) -> dict[str, Mark]:
        """All of a session's marks, however many."""
        if not session:
            return {}
        return _loaded(await self._store.call("HGETALL", self._store.keys.session(caller_id, session)))

    async def first_marks(self, caller_id: str, session: str, usual: Sequence[str]) -> Mapping[str, Mark]:
        """All of a small session's marks. Of a large one's, `SomeMarks` with the usual names."""
        if not session:
            return {}
        flat = await self._store.call("HRANDFIELD", self._store.keys.session(caller_id, session), _FEW, "WITHVALUES")
        if len(flat) < 2 * _FEW:
            return _loaded(flat)
        return await self.more_marks(caller_id, session, SomeMarks({}, Wanted()), Wanted(set(usual)))

    async def more_marks(self, caller_id: str, session: str, marks: SomeMarks, wanted: Wanted) -> SomeMarks:
        """The marks together with those that are wanted. They are read in steps, so that no step holds others up."""
        key = self._store.keys.session(caller_id, session)
        found = dict(marks.found)
        names = list(wanted.names)
        for start in range(0, len(names), _STEP):
            some = names[start : start + _STEP]
            replies = await self._store.call("HMGET", key, *some)
            found |= {name: load(stored, Mark) for name, stored in zip(some, replies, strict=True) if stored}
        prefixes = [f"{folder}/" for folder in wanted.folders]
        if len(prefixes) > _MOST_SCANS:
            prefixes = [commonprefix(prefixes)]  # noqa: RUF071
        for prefix in prefixes:
            pattern = re.sub(r"[\\*?\[\]]", r"\\\g<0>", prefix) + "*"
            cursor = ""
            while cursor != "0":
                cursor, flat = await self._store.call("HSCAN", key, cursor or 0, "MATCH", pattern, "COUNT", _STEP)
                found |= _loaded(flat)
        return SomeMarks(found, Wanted(marks.asked.names | wanted.names, marks.asked.folders | wanted.folders))

    async def keep_listing(self, caller_id: str, session: str, listing: bytes) -> None:
        """Keep a session's listing of its workspace, unless it has one already."""
        key = self._store.keys.listing(caller_id, session)
        await self._store.call("SET", key, b64encode(listing).decode(), "NX", "PX", _LISTING_LIFE)

    async def listing(self, caller_id: str, session: str) -> bytes:
        """A session's listing, which is then kept for another day. Empty if it has none."""
        key = self._store.keys.listing(caller_id, session)
        stored, _ = await self._store.batch(("GET", key), ("PEXPIRE", key, _LISTING_LIFE))
        return b64decode(stored or "")

    async def add_ahead(self, caller_id: str, session: str, marks: Mapping[str, Mark]) -> Mapping[str, Mark]:
        """Of a great many marks, writes the new ones in steps. Returns those that the call's commit is to write.

        A new mark on a file can only tighten, so it does no harm if that commit fails. Any other could loosen.
        """
        if not session or len(marks) <= _STEP:
            return marks
        key = self._store.keys.session(caller_id, session)
        names = list(marks)
        left = {}
        for start in range(0, len(names), _STEP):
            some = names[start : start + _STEP]
            new = {}
            replies = await self._store.call("HMGET", key, *some)
            for name, stored in zip(some, replies, strict=True):
                if stored is None and name.startswith("/"):
                    new[name] = marks[name]
                elif stored != dump(marks[name]):
                    left[name] = marks[name]
            await self._store.commit(self.add(Plan(intake=True), caller_id, session, new))
        return left

    def add(self, plan: Plan, caller_id: str, session: str, marks: Mapping[str, Mark]) -> Plan:
        """Have the plan write these marks, and note that the session has made a call. Returns the plan."""
        if not session:
            return plan
        key = self._store.keys.session(caller_id, session)
        flat = []
        for name, mark in marks.items():
            flat += [name, dump(mark)]
        for start in range(0, len(flat), 2 * _STEP):
            plan.write("HSET", key, *flat[start : start + 2 * _STEP])
        plan.used.append((key, self._store.keys.sessions()))
        return plan


def _loaded(flat: Sequence[str]) -> dict[str, Mark]:
    return {name: load(stored, Mark) for name, stored in pairs(flat).items()}
