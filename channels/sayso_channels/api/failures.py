"""The ways a platform can fail. An adapter raises these, with a message that gives the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager

from sayso_base.errors import StoreDown, Unreadable


class ChannelError(Exception):
    """The base of the four failures below. Catch this, but raise one of those."""


class Retryable(ChannelError):
    """The attempt may work later: a 5xx, a timeout, a dropped connection. A send may have gone through."""


class RetryAfter(ChannelError):
    """A rate limit: the platform wants nothing more sent to this place for `seconds`."""

    def __init__(self, seconds: float, message: str = "The platform is limiting the rate of messages.") -> None:
        super().__init__(message)
        self.seconds = seconds


class Permanent(ChannelError):
    """This message will never be taken at this place."""


class Unauthorized(ChannelError):
    """The platform refuses the channel's credentials. Sayso tries them again only now and then."""


@contextmanager
def retryable_if_down() -> Iterator[None]:
    """Raise a failure of Redis as Retryable, since adapters know nothing of Redis."""
    try:
        yield
    except (StoreDown, Unreadable) as error:
        raise Retryable(str(error)) from error
