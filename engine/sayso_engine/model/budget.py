"""The work that judging one call may take. Every step is paid for before it is done.

A unit is about two thirds of a microsecond of processor time.
`benchmarks/growth.py` shows how closely the prices keep to that.
"""

UNITS_A_SECOND = 1_500_000
_WHOLE = 25_000_000
_LIGHT = 6_000
"""About what can be done on a gateway's event loop without other callers noticing."""


class TooIntricate(Exception):
    """The call could not be read to its end."""


class Heavy(BaseException):
    """The work belongs in a worker process. It is no `Exception`, so that no handler turns it into a verdict."""


class Budget:
    """Counts the work done for one call, and stops it at a limit."""

    def __init__(self, *, light: bool = False) -> None:
        """A light budget raises `Heavy` early, and the call is then judged afresh with a whole one."""
        self._light = light
        self._limit = _LIGHT if light else _WHOLE
        self.spent = 0

    @property
    def left(self) -> int:
        """How much more can be spent. It is below zero once the budget has run out."""
        return self._limit - self.spent

    def leave_the_loop(self) -> None:
        """Raises `Heavy` if the budget is light. Call it before work that is too large for the event loop."""
        if self._light:
            raise Heavy

    def spend(self, cost: int) -> None:
        """Pay for work that is about to be done. Once that has raised `TooIntricate`, it always does."""
        self.spent += cost
        if self.spent > self._limit:
            if self._light:
                raise Heavy
            raise TooIntricate
