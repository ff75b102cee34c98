"""Finds a Redis server to run: the one on PATH, or else conda-forge's build, fetched once."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from sayso_base.errors import SaysoError


def find_server() -> Path:
    """The path of a Redis or Valkey server, version 7 or newer. Raises `SaysoError` if none can be had."""
    for name in ("redis-server", "valkey-server"):
        found = shutil.which(name)
        if found and _major_version(Path(found)) >= 7:
            return Path(found).absolute()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute() / "sayso"
    server = cache / "redis" / "bin" / "redis-server"
    if not server.exists():
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (cache / "redis.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not server.exists():
                _fetch(cache / "redis")
    return server


def _fetch(prefix: Path) -> None:
    print(f"No Redis 7 or newer is on PATH. Fetching conda-forge's into {prefix}, once.", file=sys.stderr)
    staging = prefix.with_name("redis.partial")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        command = [sys.executable, "-P", "-m", "sayso.server.private_redis.fetch", "redis-server >=7", str(staging)]
        try:
            said = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False).stderr
        except subprocess.TimeoutExpired:
            said = "it took over ten minutes"
        if not (staging / "complete").exists() or _major_version(staging / "env" / "bin" / "redis-server") < 7:
            cause = "it does not run here"
            if lines := said.strip().splitlines():
                cause = lines[-1]
            raise SaysoError(
                f"Redis could not be fetched ({cause}). Install it (`apt install redis-server`, `brew install redis`) "
                "or set redis.url."
            )
        shutil.rmtree(prefix, ignore_errors=True)
        (staging / "env").rename(prefix)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _major_version(server: Path) -> int:
    try:
        said = subprocess.run([server, "--version"], capture_output=True, text=True, timeout=20, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    if version := re.search(r"v=(\d+)\.", said):
        return int(version[1])
    return 0
