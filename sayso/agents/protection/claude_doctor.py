"""One value of the wrong type makes Claude Code drop a whole settings file, hooks and all. Only it knows the types."""

import os
import re
import subprocess
from pathlib import Path

from sayso.agents.protection.places import Level, Place, program_of

_PATIENCE = 20
_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
_COMPLAINT = re.compile(r"^- (/.+?) › (.+)$", re.MULTILINE)
_ONLY_THAT_ENTRY = re.compile(r"\b(skipped|ignored)\b")


def invalid_value(place: Place) -> str:
    """What `claude doctor` holds against the place's file. Empty if nothing, or if it cannot be asked."""
    if not (program := program_of(place.agent)):
        return ""
    try:
        done = subprocess.run(
            [program, "doctor"],
            cwd=place.folder.parent if place.level is Level.PROJECT else place.folder,
            env=os.environ | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    for file, complaint in _COMPLAINT.findall(done.stdout.decode(errors="replace")):
        if Path(file).resolve() == place.settings.resolve() and not _ONLY_THAT_ENTRY.search(complaint):
            return str(complaint)
    return ""
