"""The terminal channel, with what it prints captured."""

from unittest import mock

from channel_contracts.rig import Rig, Shown


class TerminalRig(Rig):
    name = "terminal"
    takes_faults = False
    routes = throttled = refused = unauthorized = None

    async def start(self):
        self._printed = []
        self._patch = mock.patch(
            "sayso_channels.platforms.terminal.print", lambda text, **_: self._printed.append(text), create=True
        )
        self._patch.start()

    async def stop(self):
        self._patch.stop()

    def config(self):
        return {"type": "terminal"}

    async def shown(self, place):
        return [
            Shown(
                place,
                str(number),
                text.replace("\n  │ ", "\n"),
                live=tuple(c for c in text if c < " " and c not in "\n\t"),
            )
            for number, text in enumerate(self._printed)
        ]


RIGS = [TerminalRig]
