"""A filter, applied to a run of records. Votes and deliveries name their Ask, but not its topic, caller or subject."""

from sayso.audit.filters import Filter
from sayso.client import Json
from sayso_approvals.model.asks import KEPT, LONGEST_TIMEOUT

_LONGEST_STORY = LONGEST_TIMEOUT + KEPT
"""For how long after its opening an Ask can get records. A late tap is one."""


class Selection:
    """Remembers which Asks the filter is about, from the records that say so, and then selects their other records."""

    def __init__(self, wanted: Filter) -> None:
        self._wanted = wanted
        self._names: set[str] = set()
        """The ids and the codes of those Asks."""
        self.looks_back = 0
        """How long before the first wanted record the records must start, for no Ask's opening to be missed."""
        if wanted.picks_asks:
            self.looks_back = _LONGEST_STORY

    def learn(self, ask_id: str, ask: Json) -> None:
        """Takes an Ask as the API shows it, or the record of its opening or closing."""
        code = ask["code"]
        if self._wanted.picks(ask | {"ask": ask_id}):
            self._names |= {ask_id, code}
        else:
            # A code is used again once its Ask is gone.
            self._names.discard(code)

    def note(self, record: Json) -> None:
        """Takes any record, wanted or not."""
        if not self._wanted.picks_asks or record["event"] not in ("ask.opened", "ask.closed"):
            return
        if "ask" in record and "code" in record:
            self.learn(record["ask"], record)

    def selects(self, record: Json) -> bool:
        """Notes the record, and says whether it meets the conditions other than those of time."""
        self.note(record)
        # A receipt knows its Ask only by the code.
        ask = str(record.get("ask") or record.get("code"))
        return self._wanted.selects(record, is_picked=ask in self._names)

    def matches(self, record: Json) -> bool:
        """Notes the record, and says whether it meets every condition."""
        return self.selects(record) and self._wanted.is_in_time(record)
