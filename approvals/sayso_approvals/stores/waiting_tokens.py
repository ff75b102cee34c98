"""Identity tokens that may wait for an Ask after they have expired. Only their hashes are stored."""

from sayso_approvals.model.asks import Ask
from sayso_approvals.redis.store import Store
from sayso_base.times import MINUTE

AFTER_DEADLINE = 5 * MINUTE


class WaitingTokens:
    """Each entry is for one token and one Ask, and ends shortly after that Ask's deadline."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def keep(self, token_id: str, ask: Ask) -> None:
        """Let the token with this hash, which is the Ask's caller's, go on reading and cancelling the Ask."""
        await self._store.call("SET", self._key(token_id, ask.id), ask.caller, "PXAT", ask.deadline + AFTER_DEADLINE)

    async def workload_of(self, token_id: str, ask_id: str) -> str:
        """The workload as which the token was kept for this Ask, or "" if it was not."""
        return await self._store.call("GET", self._key(token_id, ask_id)) or ""

    def _key(self, token_id: str, ask_id: str) -> str:
        both = f"{token_id} {ask_id}".encode(errors="replace")
        return self._store.keys.waiting_token(self._store.keyring.digest("waiting token", both))
