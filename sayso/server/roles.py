"""Wires the roles together and runs them: all of them for `sayso up`, one for `sayso serve`."""

import asyncio
import gc
import logging
import resource
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import unquote

import uvloop

from sayso.agents.hooks.command import install_forwarder
from sayso.agents.hooks.sandbox_setup import install_launcher
from sayso.agents.registry import GUARDED
from sayso.config import heartbeat
from sayso.config.config import Channel, Config, LogFormat
from sayso.config.home import is_out_of_space, make_way
from sayso.sandbox.policy import LAUNCHER
from sayso.server.channel_workers import Crew
from sayso.server.engine import Engine
from sayso.server.gateway_role import Gateway
from sayso.server.http.listeners import on_port
from sayso.server.logs import start_logging
from sayso.server.metrics import Metrics
from sayso.server.monitor import Monitor
from sayso.server.owner_queue import OwnerQueue, at_a_terminal
from sayso.server.private_redis.program import find_server
from sayso.server.private_redis.server import PrivateRedis
from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.signatures import Signer
from sayso_approvals.jobs.health_alerts import Watchman
from sayso_approvals.jobs.session_sweeper import SessionSweeper
from sayso_approvals.jobs.sweeper import Sweeper
from sayso_approvals.redis.store import Store
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.presence import Health
from sayso_approvals.stores.tokens import new_secret
from sayso_base.backoff import backoff
from sayso_base.codes import new_id
from sayso_base.errors import SaysoError, StoreDown
from sayso_base.keyring import Keyring
from sayso_base.times import MINUTE, SECOND
from sayso_channels.api.adapter import TwoWay
from sayso_engine.classifier.stages import Classifier
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.model.guardrails import Guardrails, Loosening
from sayso_engine.rules.catalog import Catalog

_log = logging.getLogger(__name__)
_PATIENCE = 10.0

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
        process = _Process(config, cast)
        work = asyncio.create_task(process.run(verbose=verbose))

        def stop(number: signal.Signals) -> None:
            """A first signal drains, and a second does not wait for that."""
            # A service manager sends SIGTERM to restart, too. The others come from a terminal.
            process.is_stopped_on_purpose |= number is not signal.SIGTERM
            if process.started and not process.stopping.is_set():
                process.stopping.set()
            elif not work.cancelling():
                work.cancel()

        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(each) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(each, stop, each)
        with suppress(asyncio.CancelledError):
            await work

    try:
        uvloop.run(until_signalled())
    except (ExceptionGroup, OSError) as error:
        first: Exception = error
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        if is_out_of_space(first):
            raise SaysoError(config.home.full_disk) from None
        if isinstance(first, SaysoError | OSError):
            raise first from None
        raise


@asynccontextmanager
async def shared_store(config: Config) -> AsyncIterator[Approvals]:
    """A fleet's Redis, for a command that goes to it directly."""
    async with _store(config, _redis_url(config), Keyring(_key(config))) as store:
        await store.join()
        yield Approvals(store, config.limits)


def _store(config: Config, url: str | Callable[[], str], keyring: Keyring) -> Store:
    return Store(url, config.redis.namespace, keyring, config.audit.backlog, config.redis.min_replicas)


async def _join(store: Store, patience: float) -> None:
    """A fleet's roles may start a moment before their Redis."""
    give_up, failures = time.monotonic() + patience, 0
    while True:
        try:
            return await store.join()
        except StoreDown as error:
            if time.monotonic() >= give_up or "refused the login" in str(error):
                raise
        await asyncio.sleep(backoff(failures := failures + 1, longest=1))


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

    started: bool = False
    is_stopped_on_purpose: bool = False
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    async def run(self, *, verbose: bool) -> None:
        config, cast, home = self.config, self.cast, self.config.home
        # All that a file can get wrong is found before anything starts.
        channels = [config.channel(name) for name in cast.channels]
        catalog = Catalog(GUARDED) if cast.gateway else None
        guardrails = Guardrails(config.guardrails, cast.loosening)
        policy = PolicyFile(home.policy, catalog, config.channel_names, guardrails) if catalog else None
        url = "" if cast.owner and config.redis.url is None else _redis_url(config)

        async with AsyncExitStack() as stack:
            if cast.gateway:
                stack.enter_context(home.claimed())
                stack.callback(self._sign_off)
            key = home.ensure_key() if cast.owner and config.secrets.key is None else _key(config)
            keyring = Keyring(key)
            signer = _signer(config, keyring) if cast.archiver else None
            password = url.rpartition("@")[0].rpartition(":")[2]
            as_json = config.log.format is LogFormat.JSON
            scrubbing = start_logging([key, password, unquote(password)], verbose=verbose, as_json=as_json)

            store = await self._open_store(stack, keyring, is_private=not url)
            await _join(store, 0 if cast.owner else _PATIENCE)
            self.banner.setdefault("Redis", store.address)
            approvals = Approvals(store, config.limits)
            # The home's lock makes `up` the only one of its name, so it can take back its leases after a crash.
            instance = home.secret(home.instance, new_id) if cast.owner else new_id()

            only = None if cast.owner else cast.channels
            crew = await stack.enter_async_context(Crew(config, approvals, instance, only, scrubbing.hide))
            monitor = await self._monitor(stack, approvals, crew)
            if signer:
                await self._archiver(stack, approvals, signer, instance, monitor)

            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            if cast.owner:
                await approvals.people.ensure_owner()
            if catalog and policy:
                await self._gateway(stack, approvals, Judge(catalog), policy, instance, monitor, crew)
            if cast.sweeper:
                self.jobs += [Sweeper(store, approvals.ledger).run, Watchman(approvals, config.channel_names).run]
                self.jobs.append(SessionSweeper(store).run)
                self.jobs.append(lambda: approvals.presence.announce(instance, lambda: Health(role="sweeper")))
                self.banner["Sweeper"] = "turns silence into a deny"
            if cast.owner and at_a_terminal():
                self.jobs.append(OwnerQueue(approvals).run)

            await self._greet(approvals, channels, crew)
            running = [tasks.create_task(job()) for job in (*self.jobs, crew.run)]
            # What is loaded by now stays, and need not be gone through at each collection.
            gc.freeze()
            gc.set_threshold(10_000)
            self.started = True
            await self.stopping.wait()
            await self._drain(monitor, crew)
            for task in running:
                task.cancel()

    def _sign_off(self) -> None:
        if self.is_stopped_on_purpose:
            heartbeat.sign_off(self.config.home)

    async def _drain(self, monitor: Monitor, crew: Crew) -> None:
        """Stop being ready, and finish what is under way. Those who only wait will find their Asks elsewhere."""
        monitor.draining = True
        await asyncio.sleep((self.config.gateway.drain or 0) / SECOND if self.cast.gateway else 0)
        try:
            async with asyncio.timeout(_PATIENCE):
                await crew.drain()
                while monitor.has_work_under_way():
                    await asyncio.sleep(0.02)
        except TimeoutError:
            _log.warning("Stopping with requests or sends still under way after %d seconds", _PATIENCE)

    async def _monitor(self, stack: AsyncExitStack, approvals: Approvals, crew: Crew) -> Monitor:
        cast = self.cast
        playing = {
            "gateway": cast.gateway,
            "sweeper": cast.sweeper,
            "archiver": cast.archiver,
            "channel": cast.channels,
        }
        metrics = Metrics(approvals, [role for role, plays in playing.items() if plays], crew.workers)
        approvals.store.on_record = metrics.count
        monitor = Monitor(approvals.store, metrics)
        monitor.checks.append(crew.unready)
        if address := self.config.metrics.address:
            bound = await stack.enter_async_context(on_port(monitor.app(), address, "metrics.listen"))
            self.banner["Metrics"] = f"http://{bound}/metrics"
        return monitor

    async def _open_store(self, stack: AsyncExitStack, keyring: Keyring, *, is_private: bool) -> Store:
        if not is_private:
            return await stack.enter_async_context(_store(self.config, partial(_redis_url, self.config), keyring))
        redis = PrivateRedis(find_server(), self.config.home.redis)
        self.jobs.append(redis.supervise)
        self.banner["Redis"] = f"private, in {self.config.home.redis}"
        url = await stack.enter_async_context(redis.running())
        store = await stack.enter_async_context(_store(self.config, url, keyring))
        store.explain_loss = redis.explain_loss
        return store

    async def _gateway(
        self,
        stack: AsyncExitStack,
        approvals: Approvals,
        judge: Judge,
        policy: PolicyFile,
        instance: str,
        monitor: Monitor,
        crew: Crew,
    ) -> None:
        home = self.config.home
        install_forwarder(home)
        if (home.path / LAUNCHER).exists():
            install_launcher(home)
        if not self.cast.owner:
            home.admin_token.unlink(missing_ok=True)
        owner_token = home.secret(home.admin_token, new_secret) if self.cast.owner else ""
        classifier, loosening = await stack.enter_async_context(Classifier(self.config.classifier)), self.cast.loosening
        engine = Engine(self.config, approvals, judge, policy, classifier)
        gateway = Gateway(self.config, approvals, engine, monitor, owner_token=owner_token)
        monitor.metrics.waiters = lambda: gateway.waiters.count
        if self.config.redis.url is None:
            await gateway.waiters.presume_gone(2 * MINUTE)
        address = await stack.enter_async_context(gateway.listening())
        make_way(home.heartbeat)
        heartbeat.beat(home)
        self.jobs.append(lambda: heartbeat.keep_beating(home, approvals.store, self.stopping.is_set))

        def health() -> Health:
            return Health(role="gateway", problem=classifier.problem or crew.problem, loosened=tuple(loosening.named))

        self.jobs += [gateway.run, lambda: approvals.presence.announce(instance, health)]
        scheme = "https" if self.config.gateway.tls_cert else "http"
        self.banner["Gateway"] = f"{home.socket}" + (f" and {scheme}://{address}" if address else "")
        self.banner["Screening"] = classifier.summary
        if loosening.named:
            self.banner["LOOSENED"] = " ".join(loosening.named)

    async def _archiver(
        self, stack: AsyncExitStack, approvals: Approvals, signer: Signer, instance: str, monitor: Monitor
    ) -> None:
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
        monitor.checks.append(lambda: archiver.health().problem)
        self.banner["Archive"] = str(duties.folder)

    async def _greet(self, approvals: Approvals, channels: Sequence[Channel], crew: Crew) -> None:
        if channels:
            self.banner["Channels"] = ", ".join(f"{each.name} ({each.settings.type})" for each in channels)
        if crew.urls:
            self.banner["Webhooks"] = ", ".join(crew.urls)
        if self.config.log.format is LogFormat.JSON:
            _log.info("Sayso is running. %s", " ".join(f"{name}: {text}." for name, text in self.banner.items()))
            return
        lines = ["Sayso is running. Ctrl-C stops it.", *(f"  {name:9} {text}" for name, text in self.banner.items())]
        if self.cast.owner:
            lines += ["", "Next, in another terminal:"]
            if not any(issubclass(channel.kind, TwoWay) for channel in channels):
                lines.append("  sayso setup                 add a chat channel, to answer from your phone")
            elif not any(person.accounts for person in (await approvals.people.roster()).people.values()):
                lines.append("  sayso pair                  enrol your chat account")
            where = "here" if at_a_terminal() else "with `sayso allow CODE`"
            lines.append(f"  sayso ask 'Does it work?'   try an Ask, and answer it {where}")
            lines.append("  sayso protect AGENT         put a coding agent behind Sayso (`sayso detect` lists them)")
        print("\n".join(lines), file=sys.stderr, flush=True)
