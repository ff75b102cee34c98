"""Sayso works when installed as its users install it, outside the checkout and with no Redis on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkout import CHECKOUT

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_in_a_fresh_environment(source, tmp_path, redis_program):
    if source == "wheel":
        run(UV, "build", "--no-build-isolation", "--python", sys.executable, "--out-dir", tmp_path, CHECKOUT)
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    run(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    run(UV, "pip", "install", "--python", tmp_path / "venv", package, cwd=tmp_path)

    path = str(tmp_path / "venv" / "bin") + (f":{redis_program.parent}" if source == "git" else "")
    assert bool(shutil.which("redis-server", path=path)) == (source == "git")
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SAYSO_", "XDG_", "PYTHON"))}
    demo = run("sayso", "demo", cwd=tmp_path, env=env | {"HOME": str(tmp_path), "PATH": path})

    assert ("Fetching conda-forge's" in demo.stderr) == (source == "wheel")
    for line in ("Allow: Sayso has no objection", "Sayso denied this call (fs.wipe", "Nobody answered within 3s"):
        assert line in demo.stdout
    assert not (tmp_path / ".sayso").exists()
