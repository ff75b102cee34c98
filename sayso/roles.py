"""Wires the roles together and runs them: all of them for `sayso up`, one for `sayso serve`."""

import asyncio
import resource
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import uvloop
from sayso_engine.classifier.stages import Classifier

from sayso.config import Channel, Config
from sayso.gateway.listening import on_port
from sayso.gateway.server import Gateway
from sayso.hooks.command import install_forwarder
from sayso.logs import start_logging
from sayso.owner_queue import OwnerQueue, at_a_terminal
from sayso.private_redis.program import find_server
from sayso.private_redis.server import PrivateRedis
from sayso_approvals.approvals import Approvals
from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.signing import Signer
from sayso_approvals.codes import new_id
from sayso_approvals.errors import SaysoError
from sayso_approvals.keyring import Keyring
from sayso_approvals.presence import Health
from sayso_approvals.settings import secrets_in
from sayso_approvals.store import Store
from sayso_approvals.sweeper import Sweeper
from sayso_approvals.times import MINUTE
from sayso_approvals.tokens import new_secret
from sayso_channels.adapter import TwoWay
from sayso_channels.callbacks import callbacks_app
from sayso_channels.worker import Worker
from sayso_engine.catalog import Catalog
from sayso_engine.guardrails import Guardrails, Loosening
from sayso_engine.judge import Judge
from sayso_engine.policy_file import PolicyFile

Job = Callable[[], Coroutine[Any, Any, object]]


@dataclass(frozen=True, kw_only=True)
class Cast:
    """Which roles one process plays."""

    gateway: bool = False
    sweeper: bool = False
    archiver: bool = False
    channels: Sequence[str] = ()
    owner: bool = False
    """`sayso up`: there is an owner, and the key and Redis are provided if the config has none."""
    loosening: Loosening = field(default_factory=Loosening)


def run(config: Config, cast: Cast, *, verbose: bool = False) -> None:
    """Until SIGINT, SIGTERM or SIGHUP."""
    # Each waiting caller holds a connection, and macOS starts at 256.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10240 if hard < 0 else min(hard, 65536)), hard))

    async def until_signalled() -> None:
        work = asyncio.create_task(_Process(config, cast).run(verbose=verbose))
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(each, lambda: work.cancelling() or work.cancel())
        with suppress(asyncio.CancelledError):
            await work

    try:
        uvloop.run(until_signalled())
    except ExceptionGroup as group:
        if isinstance(group.exceptions[0], SaysoError):
            raise group.exceptions[0] from None
        raise


@asynccontextmanager
async def shared_store(config: Config) -> AsyncIterator[Approvals]:
    """A fleet's Redis, for a command that goes to it directly."""
    async with Store(_redis_url(config), config.redis.namespace, Keyring(_key(config)), config.audit.backlog) as store:
        await store.join()
        yield Approvals(store, config.limits)


def _redis_url(config: Config) -> str:
    if config.redis.url is None:
        raise config.error("redis.url", "A fleet's roles share a Redis, so set it. `sayso up` needs none.")
    return config.reveal("redis.url", config.redis.url)


def _key(config: Config) -> str:
    if config.secrets.key is None:
        raise config.error("secrets.key", "Set it, the same for every role. Make one with: openssl rand -hex 32")
    return config.reveal("secrets.key", config.secrets.key)


def _signer(config: Config, keyring: Keyring) -> Signer:
    if config.audit.signing_key:
        secret = config.reveal("audit.signing_key", config.audit.signing_key)
        if len(secret) < 32:
            raise config.error("audit.signing_key", "It needs 32 characters. Make one with: openssl rand -hex 32")
        keyring = Keyring(secret)
    return Signer(keyring, config.redis.namespace)


@dataclass
class _Process:
    config: Config
    cast: Cast
    jobs: list[Job] = field(default_factory=list)
    banner: dict[str, str] = field(default_factory=dict)

    async def run(self, *, verbose: bool) -> None:
        config, cast, home = self.config, self.cast, self.config.home
        # All that a file can get wrong is found before anything starts.
        channels = [config.channel(name) for name in cast.channels]
        catalog = Catalog() if cast.gateway else None
        guardrails = Guardrails(config.guardrails, cast.loosening)
        policy = PolicyFile(home.policy, catalog, config.channel_names, guardrails) if catalog else None
        url = "" if cast.owner and config.redis.url is None else _redis_url(config)

        async with AsyncExitStack() as stack:
            if cast.gateway:
                stack.enter_context(home.claimed())
            key = home.secret(home.key) if cast.owner and config.secrets.key is None else _key(config)
            keyring = Keyring(key)
            signer = _signer(config, keyring) if cast.archiver else None
            password = url.rpartition("@")[0].rpartition(":")[2]
            tokens = [secret.reveal() for channel in channels for _, secret in secrets_in(channel.settings)]
            start_logging([key, password, unquote(password), *tokens], verbose=verbose)

            store = await stack.enter_async_context(
                Store(url or await self._redis(stack), config.redis.namespace, keyring, config.audit.backlog)
            )
            await store.join()
            self.banner.setdefault("Redis", store.address)
            approvals = Approvals(store, config.limits)
            # The home's lock makes `up` the only one of its name, so it can take back its leases after a crash.
            instance = home.secret(home.path / "instance", new_id) if cast.owner else new_id()

            if signer:
                await self._archiver(stack, approvals, signer, instance)

            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            if cast.owner:
                await approvals.people.ensure_owner()
            if catalog and policy:
                await self._gateway(stack, approvals, Judge(catalog), policy, instance)
            if cast.sweeper:
                self.jobs.append(Sweeper(store, approvals.ledger).run)
                self.jobs.append(lambda: approvals.presence.announce(instance, lambda: Health(role="sweeper")))
                self.banner["Sweeper"] = "turns silence into a deny"
            await self._workers(stack, approvals, channels, instance)
            if cast.owner and at_a_terminal():
                self.jobs.append(OwnerQueue(approvals).run)

            await self._greet(approvals, channels)
            for job in self.jobs:
                tasks.create_task(job())
            await asyncio.Future()

    async def _redis(self, stack: AsyncExitStack) -> str:
        redis = PrivateRedis(find_server(), self.config.home.redis)
        self.jobs.append(redis.supervise)
        self.banner["Redis"] = f"private, in {self.config.home.redis}"
        return await stack.enter_async_context(redis.running())

    async def _gateway(
        self, stack: AsyncExitStack, approvals: Approvals, judge: Judge, policy: PolicyFile, instance: str
    ) -> None:
        home = self.config.home
        install_forwarder(home)
        if not self.cast.owner:
            home.admin_token.unlink(missing_ok=True)
        owner_token = home.secret(home.admin_token, new_secret) if self.cast.owner else ""
        classifier, loosening = await stack.enter_async_context(Classifier(self.config.classifier)), self.cast.loosening
        gateway = Gateway(self.config, approvals, judge, policy, classifier, owner_token=owner_token)
        if self.config.redis.url is None:
            await gateway.waiters.presume_gone(2 * MINUTE)
        address = await stack.enter_async_context(gateway.listening())

        def health() -> Health:
            return Health(role="gateway", problem=classifier.problem, loosened=tuple(loosening.named))

        self.jobs += [gateway.run, lambda: approvals.presence.announce(instance, health)]
        self.banner["Gateway"] = f"{home.socket}" + (f" and http://{address}" if address else "")
        self.banner["Screening"] = classifier.summary
        if loosening.named:
            self.banner["LOOSENED"] = " ".join(loosening.named)

    async def _archiver(self, stack: AsyncExitStack, approvals: Approvals, signer: Signer, instance: str) -> None:
        audit = self.config.audit
        if not audit.dir:
            self.config.home.create()
        duties = Duties(
            folder=self.config.archive,
            retain=audit.retention,
            window=audit.window,
            notify=audit.notify,
            notify_every=audit.notify_every,
            abandon=audit.abandon,
        )
        archiver = await stack.enter_async_context(Archiver(approvals.store, signer, duties))
        # Alone, it refuses a wrong folder by exiting. Under `up` it only says so, and the other roles go on.
        if not self.cast.owner:
            with suppress(OSError):
                await archiver.resume()
        self.jobs += [archiver.run, lambda: approvals.presence.announce(instance, archiver.health)]
        self.banner["Archive"] = str(duties.folder)

    async def _workers(
        self, stack: AsyncExitStack, approvals: Approvals, channels: Sequence[Channel], instance: str
    ) -> None:
        folder = self.config.home.channels
        workers = [
            Worker(approvals, c.name, c.kind, c.settings, folder=folder / c.name, instance=instance) for c in channels
        ]
        self.jobs += [worker.run for worker in workers]
        if channels:
            self.banner["Channels"] = ", ".join(f"{each.name} ({each.settings.type})" for each in channels)
        if called := {worker.name: worker for worker in workers if worker.adapter.traits.callbacks}:
            if self.config.webhooks.address is None:
                raise self.config.error("webhooks.listen", f"It is off, but {', '.join(called)} takes callbacks.")
            listener = on_port(callbacks_app(called), self.config.webhooks.address, "webhooks.listen")
            address = await stack.enter_async_context(listener)
            self.banner["Webhooks"] = ", ".join(f"http://{address}/channels/{name}" for name in called)

    async def _greet(self, approvals: Approvals, channels: Sequence[Channel]) -> None:
        lines = ["Sayso is running. Ctrl-C stops it.", *(f"  {name:9} {text}" for name, text in self.banner.items())]
        if self.cast.owner:
            lines += ["", "Next, in another terminal:"]
            if not any(issubclass(channel.kind, TwoWay) for channel in channels):
                lines.append(f"  To answer from your phone, add a chat channel to {self.config.home.config}")
            elif not any(person.accounts for person in (await approvals.people.roster()).people.values()):
                lines.append("  sayso pair                  enrol your chat account")
            where = "here" if at_a_terminal() else "with `sayso allow CODE`"
            lines.append(f"  sayso ask 'Does it work?'   try an Ask, and answer it {where}")
            lines.append("  sayso protect AGENT         put a coding agent behind Sayso (`sayso detect` lists them)")
        print("\n".join(lines), file=sys.stderr, flush=True)
