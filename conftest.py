"""What both test trees share: a real Redis, and a namespace in it for each test."""

import os
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

import pytest

from channel_contracts.servers import CACHE
from sayso.server.private_redis.program import find_server
from sayso_approvals.redis.store import Store
from sayso_approvals.stores.all_stores import Approvals
from sayso_base.keyring import Keyring


def pytest_addoption(parser):
    parser.addoption("--rig", action="append", default=[], help="Run the contract on this rig (module:Class) instead.")


@pytest.fixture(scope="session")
def redis_program():
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(CACHE)):
        return find_server()


@pytest.fixture(scope="session")
def redis_url(redis_program):
    with tempfile.TemporaryDirectory(prefix="sayso-", dir="/tmp") as folder:
        address = f"{folder}/redis.sock"
        command = [redis_program, "--port", "0", "--unixsocket", address, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                with socket.socket(socket.AF_UNIX) as probe:
                    while not Path(address).exists() or probe.connect_ex(address):
                        assert server.poll() is None, "redis-server did not start"
                        time.sleep(0.01)
                yield f"unix://{address}"
            finally:
                server.terminate()


@pytest.fixture
async def approvals(redis_url):
    async with Store(redis_url, uuid.uuid4().hex, Keyring("k" * 32)) as store:
        yield Approvals(store)
