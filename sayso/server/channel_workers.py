"""The channel workers of one process, kept in step with `config.toml` and with the files that hold their secrets."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import NoReturn

from sayso.config.config import Channel, Config
from sayso.server.http.listeners import on_port
from sayso_approvals.stores.approvals import Approvals
from sayso_base.errors import BadInput, SaysoError
from sayso_base.settings import read_toml, secrets_in, stamp_of
from sayso_channels.worker.callbacks import callbacks_app
from sayso_channels.worker.worker import Worker
from sayso_engine.policy.file_versions import STILL, Stamp

_log = logging.getLogger(__name__)
_GLANCE = 0.25
_PATIENCE = 10.0


def secrets_of(channel: Channel) -> list[str]:
    return [secret.reveal() for _, secret in secrets_in(channel.settings)]


@dataclass(frozen=True)
class _Hand:
    channel: Channel
    hired_on: object
    """Its table and its secrets, as they were."""


@dataclass(frozen=True)
class _Change:
    stamp: Stamp
    terms: dict[str, object]
    """Each channel's table and secrets, if `config.toml` itself is as it was."""


class Crew:
    """A channel that changes gets a new worker, which finds its Asks and messages in Redis as after any restart."""

    def __init__(
        self,
        config: Config,
        approvals: Approvals,
        instance: str,
        only: Sequence[str] | None,
        hide: Callable[[Iterable[str]], None],
    ) -> None:
        """`only` names this process's channels, or is None for all. `hide` keeps new secrets out of the log."""
        self._first = self._config = config
        self._approvals = approvals
        self._instance = instance
        self._only = only
        self._hide = hide
        self._stamp = stamp_of(config.home.config)
        self._hands: dict[str, _Hand] = {}
        self._tasks: dict[str, asyncio.Task[NoReturn]] = {}
        self._called: dict[str, Worker] = {}
        self._listening = AsyncExitStack()
        self.workers: dict[str, Worker] = {}
        self.callbacks = ""
        """The address at which platforms call, once one needs to."""
        self.problem = ""
        """Why the latest edit was not taken up."""

    async def __aenter__(self) -> "Crew":
        await self._follow(self._config)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._listening.aclose()

    @property
    def urls(self) -> list[str]:
        return [f"http://{self.callbacks}/channels/{name}" for name in self._called]

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            while True:
                for name in self.workers.keys() - self._tasks.keys():
                    self._tasks[name] = tasks.create_task(self.workers[name].run())
                await asyncio.sleep(_GLANCE)
                await self._look()

    async def drain(self) -> None:
        await asyncio.gather(*(worker.drain() for worker in self.workers.values()))

    def unready(self) -> str:
        return " ".join(f"Channel {name}: {worker.unready}" for name, worker in self.workers.items() if worker.unready)

    async def _look(self) -> None:
        """An editor's save passes through half a file, so a change counts only once it has lasted for a second."""
        try:
            change = self._change()
            if change is None:
                return
            await asyncio.sleep(STILL)
            if self._change() != change:
                return
            config = self._reread()
            # A save may have begun while it was read.
            if self._change() != change:
                return
            await self._follow(config)
            self._stamp = change.stamp
            self.problem = ""
        except SaysoError as error:
            if (problem := f"{error} The channels stay as they were.") != self.problem:
                self.problem = problem
                _log.error("%s", problem)

    def _change(self) -> _Change | None:
        """The state of the files, unless the workers are already in step with it."""
        stamp = stamp_of(self._config.home.config)
        if stamp != self._stamp or self.problem:
            return _Change(stamp, {})
        terms = {name: self._terms(name, hand.channel) for name, hand in self._hands.items()}
        if all(terms[name] == hand.hired_on for name, hand in self._hands.items()):
            return None
        return _Change(stamp, terms)

    def _reread(self) -> Config:
        path = self._config.home.config
        config = Config(self._config.home)
        if not read_toml(path) and set(self._config.channel_names) - set(config.channel_names):
            state = "empty" if path.exists() else "missing"
            raise BadInput(f"{path} is {state}. Put it back, or to have no channels, write just [channels] in it.")
        return config

    async def _follow(self, config: Config) -> None:
        """All that can be wrong is found before any worker is touched."""
        names = [name for name in config.channel_names if self._only is None or name in self._only]
        # Loading a platform's SDK can take a second.
        channels = await asyncio.to_thread(lambda: [config.channel(name) for name in names])
        wanted = {each.name: _Hand(each, (config.table(each.name), secrets_of(each))) for each in channels}
        kept = {name for name, hand in self._hands.items() if name in wanted and hand.hired_on == wanted[name].hired_on}
        self._hide(secret for channel in channels for secret in secrets_of(channel))
        new = {name: self._worker(hand.channel) for name, hand in wanted.items() if name not in kept}
        if called := [name for name, worker in new.items() if worker.adapter.traits.callbacks]:
            await self._listen(config, called)

        for name in self._hands.keys() - kept:
            await self._let_go(name)
        self._config, self._first.channel_names[:] = config, config.channel_names
        for name, worker in new.items():
            self._hands[name], self.workers[name] = wanted[name], worker
            self._called |= {name: worker} if name in called else {}

    def _terms(self, name: str, channel: Channel) -> object:
        return self._config.table(name), secrets_of(channel)

    def _worker(self, channel: Channel) -> Worker:
        folder, site = self._first.home.channels / channel.name, self._first.gateway.site
        return Worker(
            self._approvals,
            channel.name,
            channel.kind,
            channel.settings,
            folder=folder,
            instance=self._instance,
            site=site,
        )

    async def _listen(self, config: Config, called: Sequence[str]) -> None:
        if self.callbacks:
            return
        if config.webhooks.address is None:
            raise config.error("webhooks.listen", f"It is off, but {', '.join(called)} takes callbacks.")
        listener = on_port(callbacks_app(self._called), config.webhooks.address, "webhooks.listen")
        self.callbacks = await self._listening.enter_async_context(listener)

    async def _let_go(self, name: str) -> None:
        _log.info("Channel %s has changed or gone, so its worker stops.", name)
        del self._hands[name]
        self._called.pop(name, None)
        worker = self.workers.pop(name)
        if task := self._tasks.pop(name, None):
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    await worker.drain()
            task.cancel()
            await asyncio.wait([task])
