"""Reading a key that must not outlive its time because Redis's clock was set back."""

from sayso_approvals.redis.store import Store
from sayso_base.times import MINUTE


async def read_short_lived(store: Store, key: str, life: int) -> str | None:
    """The value of a key that was given `life` at most. None if it has more left: the clock has gone back since."""
    stored, left = await store.batch(("GET", key), ("PTTL", key))
    if stored is None or left > life + MINUTE:
        return None
    return str(stored)
