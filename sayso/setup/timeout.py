"""`timeout` in policy.toml, which ends an Ask however long its agent would wait."""

import fcntl
import tomllib

import tomlkit

from sayso.home import Home, write_private
from sayso_approvals.settings import read_text
from sayso_approvals.times import SECOND, parse_duration, spell_duration
from sayso_engine.catalog import Catalog
from sayso_engine.policy import policy_from, read_policy


def keep_asks_open(home: Home, length: int) -> bool:
    """Raises the timeout to `length`, and says if it had to. A longer one stays, since other callers may need it."""
    catalog, path = Catalog(), home.policy
    with (home.path / "policy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if read_policy(path, catalog).timeout >= length:
            return False
        spelt = spell_duration(length).replace(" ", "")
        spelt = spelt if parse_duration(spelt) >= length else f"{-(-length // SECOND)}s"
        text = read_text(path) if path.exists() else ""
        document = tomlkit.parse(text)
        if "timeout" in document:
            document["timeout"] = spelt
            text = tomlkit.dumps(document)
        else:
            text = f'timeout = "{spelt}"    # how long people have to answer\n' + (text and f"\n{text}")
        policy_from(tomllib.loads(text), path, catalog)
        write_private(path.resolve(), text)
        return True
