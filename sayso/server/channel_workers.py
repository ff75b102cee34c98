"""The channel workers of one process, kept in step with `config.toml` and with the files that hold their secrets."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import NoReturn

from sayso.config.config import Channel, Config
from sayso.server.http.listeners import on_port
from sayso_approvals.stores.all_stores import Approvals
from sayso_base.errors import BadInput, SaysoError
from sayso_base.settings import read_toml, secrets_in, stamp_of
from sayso_channels.worker.callbacks import callbacks_app
from sayso_channels.worker.worker import Worker
from sayso_engine.policy.file_versions import STILL, Stamp

_log = logging.getLogger(__name__)
_POLL = 0.25
_PATIENCE = 10.0


def _secrets_of(channel: Channel) -> list[str]:
    return [secret.reveal() for _, secret in secrets_in(channel.settings)]


def _terms(config: Config, channel: Channel) -> object:
    return config.table(channel.name), _secrets_of(channel)


@dataclass(frozen=True)
class _Setup:
    """What a running worker was started from."""

    channel: Channel
    terms: object
    """The channel's table and secrets at that time. If they change, the worker is replaced."""


@dataclass(frozen=True)
class _Change:
    stamp: Stamp
    terms: dict[str, object]
    """Each channel's table and secrets, if `config.toml` itself is as it was."""


class ChannelWorkers:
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
        self._config_at_start = config
        self._config = config
        self._approvals = approvals
        self._instance = instance
        self._only = only
        self._hide = hide
        self._stamp = stamp_of(config.home.config)
        self._setups: dict[str, _Setup] = {}
        self._tasks: dict[str, asyncio.Task[NoReturn]] = {}
        self._with_callbacks: dict[str, Worker] = {}
        self._listening = AsyncExitStack()
        self.by_name: dict[str, Worker] = {}
        self._callbacks_address = ""
        """The address at which platforms call, once one needs to."""
        self.problem = ""
        """Why the latest edit was not taken up."""

    async def __aenter__(self) -> "ChannelWorkers":
        await self._follow(self._config)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._listening.aclose()

    @property
    def urls(self) -> list[str]:
        """The addresses that platforms must be set to call."""
        return [f"http://{self._callbacks_address}/channels/{name}" for name in self._with_callbacks]

    async def run(self) -> NoReturn:
        """Runs the workers, and replaces those whose settings change."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                for name in self.by_name.keys() - self._tasks.keys():
                    self._tasks[name] = tasks.create_task(self.by_name[name].run())
                await asyncio.sleep(_POLL)
                await self._look()

    async def drain(self) -> None:
        """Lets each worker finish the sends that are under way."""
        await asyncio.gather(*(worker.drain() for worker in self.by_name.values()))

    def unready(self) -> str:
        """Why workers are not ready, or "" if all are."""
        causes = [f"Channel {name}: {worker.unready}" for name, worker in self.by_name.items() if worker.unready]
        return " ".join(causes)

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
            problem = f"{error} The channels stay as they were."
            if problem != self.problem:
                self.problem = problem
                _log.error("%s", problem)

    def _change(self) -> _Change | None:
        """The state of the files, unless the workers are already in step with it."""
        stamp = stamp_of(self._config.home.config)
        if stamp != self._stamp or self.problem:
            return _Change(stamp, {})
        terms = {name: _terms(self._config, setup.channel) for name, setup in self._setups.items()}
        if all(terms[name] == setup.terms for name, setup in self._setups.items()):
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
        """Brings the workers in step with `config`. All that can be wrong is found before any worker is touched."""
        names = [name for name in config.channel_names if self._only is None or name in self._only]
        # Loading a platform's SDK can take a second.
        channels = await asyncio.to_thread(lambda: [config.channel(name) for name in names])
        wanted = {each.name: _Setup(each, _terms(config, each)) for each in channels}
        kept = set()
        for name, setup in self._setups.items():
            if name in wanted and setup.terms == wanted[name].terms:
                kept.add(name)
        for channel in channels:
            self._hide(_secrets_of(channel))
        new = {name: self._worker(setup.channel) for name, setup in wanted.items() if name not in kept}
        with_callbacks = [name for name, worker in new.items() if worker.adapter.traits.callbacks]
        if with_callbacks:
            await self._listen(config, with_callbacks)

        for name in self._setups.keys() - kept:
            await self._stop(name)
        self._config = config
        # In place, since the other roles hold this list.
        self._config_at_start.channel_names[:] = config.channel_names
        for name, worker in new.items():
            self._setups[name] = wanted[name]
            self.by_name[name] = worker
            if name in with_callbacks:
                self._with_callbacks[name] = worker

    def _worker(self, channel: Channel) -> Worker:
        return Worker(
            self._approvals,
            channel.name,
            channel.kind,
            channel.settings,
            folder=self._config_at_start.home.channels / channel.name,
            instance=self._instance,
            site=self._config_at_start.gateway.site,
        )

    async def _listen(self, config: Config, names: Sequence[str]) -> None:
        if self._callbacks_address:
            return
        if config.webhooks.address is None:
            raise config.error("webhooks.listen", f"It is off, but {', '.join(names)} takes callbacks.")
        listener = on_port(callbacks_app(self._with_callbacks), config.webhooks.address, "webhooks.listen")
        self._callbacks_address = await self._listening.enter_async_context(listener)

    async def _stop(self, name: str) -> None:
        _log.info("Channel %s has changed or gone, so its worker stops.", name)
        del self._setups[name]
        self._with_callbacks.pop(name, None)
        worker = self.by_name.pop(name)
        if task := self._tasks.pop(name, None):
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    await worker.drain()
            task.cancel()
            await asyncio.wait([task])
