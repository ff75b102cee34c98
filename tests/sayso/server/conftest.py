"""A machine on which `sayso service` meets stand-ins for systemctl and launchctl."""

import os

import pytest

from sayso.server.autostart import service
from sayso.server.autostart.managers import Systemd
from tests.support.machine import Machine
from tests.support.service_units import AWKWARD, add_stand_ins


@pytest.fixture
async def user(tmp_path, redis_program, monkeypatch):
    """Its home and its Redis are in awkward places, and this process has its environment."""
    user = Machine(tmp_path, redis_program, home=AWKWARD)
    programs = tmp_path / "50% $off bin"
    programs.mkdir()
    (programs / "redis-server").symlink_to(redis_program)
    add_stand_ins(user, programs)
    user.env["PATH"] = str(programs)
    for name in [name for name in os.environ if name.startswith(("XDG_", "SAYSO_"))]:
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(service, "manager_for", Systemd)
    yield user
    await user.close()
