"""A real Synapse on loopback, one for each test process."""

import functools
import json
import secrets
import subprocess
import sys
import tempfile
import urllib.request
from base64 import b64encode
from pathlib import Path

from channel_contracts import servers

VERSION = "1.163.2"
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}


def _install(folder):
    uv = Path(sys.executable).with_name("uv")
    for command in (
        [uv, "venv", "--python", sys.executable, folder],
        [uv, "pip", "install", "--compile-bytecode", "--python", folder / "bin/python", f"matrix-synapse=={VERSION}"],
    ):
        subprocess.run(command, check=True, capture_output=True, text=True)


def _config(folder, port):
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"], "resources": [{"names": ["client"]}]}
    return {
        "server_name": "sayso.test",
        "report_stats": False,
        "signing_key": f"ed25519 a_test {b64encode(secrets.token_bytes(32)).decode().rstrip('=')}",
        "macaroon_secret_key": secrets.token_hex(),
        "media_store_path": str(folder / "media"),
        "pid_file": str(folder / "synapse.pid"),
        "log_config": str(folder / "log.yaml"),
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "listeners": [listener],
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "presence": {"enabled": False},
        "push": {"enabled": False},
        "stats": {"enabled": False},
        "caches": {"sync_response_cache_duration": 0},
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation", "rc_joins_per_room"), _UNLIMITED),
        "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), _UNLIMITED),
        "rc_joins": dict.fromkeys(("local", "remote"), _UNLIMITED),
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _UNLIMITED),
    }


@functools.cache
def url():
    python = servers.installed(f"synapse-{VERSION}", _install) / "bin/python"
    folder = Path(tempfile.mkdtemp(prefix="sayso-synapse-"))
    port = servers.free_port()
    handlers = {"console": {"class": "logging.StreamHandler"}}
    logs = {"version": 1, "handlers": handlers, "root": {"level": "WARNING", "handlers": ["console"]}}
    (folder / "log.yaml").write_text(json.dumps(logs))
    (folder / "synapse.yaml").write_text(json.dumps(_config(folder, port)))
    address = f"http://127.0.0.1:{port}"
    command = [python, "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
    servers.launch(command, folder, f"{address}/_matrix/client/versions")
    return address


def call(method, path, body=None, *, login=None):
    """A request straight to Synapse, past the rig's faults."""
    headers = {"Authorization": f"Bearer {login['access_token']}"} if login else {}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"{url()}/_matrix/client/v3/{path}", data, headers, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
        return json.load(reply)


def register(name, password):
    account = {"username": f"{name}-{secrets.token_hex(4)}", "password": password}
    return call("POST", "register", account | {"auth": {"type": "m.login.dummy"}})


def log_in(user, password):
    who = {"type": "m.id.user", "user": user}
    return call("POST", "login", {"type": "m.login.password", "identifier": who, "password": password})
