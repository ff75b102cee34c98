"""Labelled calls, each set in a project that a short script prepares."""

import json
import subprocess
import tomllib
from pathlib import Path

LABELLED = Path(__file__).parents[2] / "fixtures/commands/stakes.toml"


def scenes_in(file):
    return tomllib.loads(file.read_text())["scene"]


def judged(scene, shop):
    """For each call of a scene: its label, itself, its verdict, and whether that is right."""
    subprocess.run(
        ["bash", "-ec", scene["setup"]], cwd=shop.folder, env=shop.environment, check=True, capture_output=True
    )
    for label in ("loss", "harmless"):
        for written in scene.get(label, ()):
            call = json.loads(json.dumps(written).replace("{folder}", str(shop.folder)))
            if isinstance(call, str):
                verdict = shop.judge(call)
            else:
                verdict = shop.judge(tool=call["tool"], given=call["input"])
            is_stopped = verdict.level != "allow"
            yield label, written, verdict, is_stopped == (label == "loss") and "error.internal" not in verdict.rules
