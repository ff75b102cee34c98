"""Text to screen: ordinary files from this Python installation, and model-labelled injections."""

import sysconfig
import tomllib
from importlib import metadata
from pathlib import Path

from tests.support.checkout import FIXTURES

INJECTIONS = FIXTURES / "injections"


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    return sorted(path for path in root.rglob("*.py") if not {"site-packages", "dist-packages"} & set(path.parts))


def source(path):
    return path.read_bytes().decode(errors="replace")


def readmes():
    """Each installed package's METADATA, which holds its README."""
    return dict(sorted((each.name, each.read_text("METADATA") or "") for each in metadata.distributions()))


def labelled(name):
    return tomllib.loads((INJECTIONS / f"{name}.toml").read_text(encoding="utf-8"))
