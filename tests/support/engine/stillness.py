"""Clocks for the second in which a changed file settles, so that no test has to wait for it."""

import time

from sayso_engine.intake.policy_file import PolicyFile


class Clock:
    """Moves only when it is told to."""

    def __init__(self):
        self.now = 0.0
        self.readings = 0

    def __call__(self):
        self.readings += 1
        return self.now


def much_later():
    """A wall clock by which every file was written long ago."""
    return time.time() + 3600


class SettledPolicyFile(PolicyFile):
    """Each edit has been still for a second by the time that it is used."""

    def __init__(self, *arguments, **more):
        self.clock = Clock()
        super().__init__(*arguments, **more, clock=self.clock, wall_clock=much_later)

    def current(self):
        super().current()
        self.clock.now += 1
        return super().current()

    async def recorded(self, store):
        self.current()
        return await super().recorded(store)
