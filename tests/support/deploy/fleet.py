"""A Compose file's services as plain processes. Only paths, hosts and ports are changed."""

import asyncio
import json
import re
import signal
from collections import defaultdict

from channel_contracts.servers import free_port
from channel_contracts.waiting import until
from tests.support.deploy.containers import Root, fill, image_environment, instructions
from tests.support.deploy.programs import run


def compose_services(deploy):
    return json.loads(run(deploy, "docker-compose", "config", "--format", "json"))["services"]


class Service:
    def __init__(self, machine, name, described, programs):
        self._machine = machine
        self.described = described
        self.ports = defaultdict(free_port)
        mounts = {
            each["target"]: machine.folder / each["source"]
            if each["type"] == "bind"
            else fill(machine.folder / "volumes" / each["source"], {})
            for each in described["volumes"]
        }
        self.root = Root(machine.folder / "containers" / name, mounts)
        ours = described["image"].startswith("sayso:")
        self._entrypoint = json.loads(instructions("ENTRYPOINT")[0]) if ours else []
        environment = (image_environment() if ours else {}) | described.get("environment", {})
        self._env = {name: self._moved(value) for name, value in environment.items()}
        self._env["PATH"] = f"{programs}:{machine.env['PATH']}"
        # Redis listens everywhere unless it is told otherwise.
        self._extra = [] if ours else ["--bind", "127.0.0.1"]

    def _moved(self, text):
        text = re.sub(r"\b(?:6379|746[345])\b", lambda port: str(self.ports[int(port[0])]), text)
        return self.root.moved(text.replace("0.0.0.0", "127.0.0.1"))

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    async def start(self, *more):
        command = [*self._entrypoint, *map(self._moved, self.described["command"]), *self._extra, *more]
        self.running = await self._machine.spawn(*command, **self._env)

        async def settled():
            assert self.running.alive, self.running.err
            return await self.is_healthy()

        await until(settled, 120)

    async def stop(self):
        self.running.signal(signal.SIGTERM)
        assert (await self.running.done()).code == 0

    async def execute(self, *words):
        """As `docker compose exec`."""
        return await (await self._machine.spawn(*words, **self._env)).done()

    async def is_healthy(self):
        kind, *words = (self._moved(word).replace("$$", "$") for word in self.described["healthcheck"]["test"])
        return (await self.execute(*(["sh", "-c"] if kind == "CMD-SHELL" else []), *words)).code == 0


async def start_all(services):
    await asyncio.gather(*(each.start() for each in services))


async def stop_all(services):
    await asyncio.gather(*(each.stop() for each in services))
