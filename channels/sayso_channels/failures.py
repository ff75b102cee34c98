"""The ways a platform can fail. An adapter raises these, with a message that gives the cause and the cure."""


class ChannelError(Exception):
    pass


class Retryable(ChannelError):
    """It may work later: a 5xx, a timeout, a dropped connection. A send may have gone through."""


class RetryAfter(ChannelError):
    """The platform wants nothing more sent to this place for a while."""

    def __init__(self, seconds: float, message: str = "The platform is limiting the rate of messages.") -> None:
        super().__init__(message)
        self.seconds = seconds


class Permanent(ChannelError):
    """This message will never be taken at this place."""


class Unauthorized(ChannelError):
    """The platform refuses the channel's credentials. It is tried again only now and then."""
