"""Makes a large, unchanging object cheap to send to a worker process with every call."""

import pickle
import zlib
from functools import cached_property, lru_cache
from typing import Any


class PackedOnce:
    """Pickles as compressed bytes that are made once. The receiver unpacks the same bytes only once."""

    def arguments(self) -> tuple[object, ...]:
        """What the class is called with to make this object again."""
        raise NotImplementedError

    @cached_property
    def packed(self) -> bytes:
        """The compressed pickle. Read it ahead of time to keep the work off an event loop."""
        return zlib.compress(pickle.dumps((type(self), self.arguments())), level=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self.packed,)


@lru_cache(maxsize=64)
def _unpacked(packed: bytes) -> object:
    kind, arguments = pickle.loads(zlib.decompress(packed))
    return kind(*arguments)
