"""The work that judging one call may take. Every step is paid for before it is done."""

_WHOLE = 400_000
_LIGHT = 1_500
"""About what can be done on a gateway's event loop without other callers noticing."""


class TooIntricate(Exception):
    """The call could not be read to its end."""


class Heavy(BaseException):
    """The work belongs in a worker process. It is no `Exception`, so that no handler turns it into a verdict."""


class Budget:
    def __init__(self, *, light: bool = False) -> None:
        """A light budget raises `Heavy` early, and the call is then judged afresh with a whole one."""
        self._light = light
        self.spent = 0

    def leave_the_loop(self) -> None:
        """Before work that is heavy by its size alone. It costs a whole budget nothing."""
        if self._light:
            raise Heavy

    def spend(self, cost: int) -> None:
        self.spent += cost
        if self._light and self.spent > _LIGHT:
            raise Heavy
        if self.spent > _WHOLE:
            raise TooIntricate
