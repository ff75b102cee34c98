"""Trusting a directory from the command line."""

import os
import time
from pathlib import Path

from sayso.config.home import Home
from sayso_approvals.model.asks import Trust
from sayso_base.errors import BadInput, NotFound
from sayso_base.text.visible import reveal_line
from sayso_base.times import SECOND, iso
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.projects import NAME, Project


def trust(home: Home, folder: Path, by: str = "(command line)") -> str:
    """Trust the folder with its `.sayso.toml` as that is now. Returns what to tell the person."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a directory. Name the project's folder.")
    real = os.path.realpath(folder)
    project = Project.read(folder / NAME) if os.path.lexists(folder / NAME) else None
    home.create()
    decision = Trust(folder=real, digest=project.digest if project else "", by=by, at=round(time.time() * SECOND))
    TrustFile(home.trusted).change([decision])
    allows = ", ".join(each.text for each in project.permissions[Level.ALLOW]) if project else ""
    return reveal_line(f"Trusted {real}." + (f" Until its {NAME} changes, it allows: {allows}" if allows else ""))


def listed(home: Home) -> list[dict[str, object]]:
    return [
        {"folder": each.folder, "state": _state(each), "by": each.by, "at": iso(each.at)}
        for each in TrustFile(home.trusted).read().values()
    ]


def distrust(home: Home, folder: Path) -> str:
    file, real = TrustFile(home.trusted), os.path.realpath(folder)
    if real not in file.read():
        raise NotFound(f"Nothing is decided about {real}. `sayso trust list` shows what is.")
    file.change(remove=[real])
    return real


def _state(decision: Trust) -> str:
    path = Path(decision.folder, NAME)
    try:
        digest = Project.read(path).digest if os.path.lexists(path) else ""
    except BadInput:
        return "changed"
    return "changed" if digest != decision.digest else "trusted" if decision.trusted else "declined"
