"""What the tests of outages share."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from channel_contracts.waiting import until
from sayso.agents.api.wiring import Stage
from sayso.agents.hooks.command import hook_command

# Stands in for the clock of a hook or client, and says on stderr whenever that pauses to try again.
_TELLING = """\
import sys, time
pause = time.sleep
def sleep(seconds):
    print("pausing", file=sys.stderr, flush=True)
    pause(seconds)
time.sleep = sleep
"""


def age_outage(machine, seconds=60):
    """Makes the present outage that much older, in place of waiting."""
    then = time.time() - seconds
    for name in ("lib/heartbeat", "outage"):
        with suppress(FileNotFoundError):
            os.utime(machine.home.path / name, (then, then))


async def telling_hook(machine, body, agent="claude-code", seconds=60, **wiring):
    """The installed hook, but for a launcher that reports each pause."""
    launcher = Path(machine.folder, "telling", "hook.py")
    if not launcher.exists():
        launcher.parent.mkdir()
        launcher.write_text(_TELLING + (machine.home.path / "lib" / "launcher.py").read_text())
    line = hook_command(machine.home, agent, seconds, **wiring).replace(str(machine.home.hook), str(launcher))
    return await machine.spawn("/bin/sh", "-c", line.replace(" 2>&1", ""), stdin=json.dumps(body))


async def telling_python(machine, code):
    return await machine.spawn(str(machine.home.path / "python"), "-S", "-c", _TELLING + code)


async def has_failed_once(*processes):
    """Returns when each has met the outage, and has either paused or given up."""
    await until(lambda: all("pausing" in each.err or not each.alive for each in processes), 40)


async def raw_result(machine, agent, sent, stage=Stage.RESULT):
    """What the installed hook makes of these bytes."""
    file = machine.folder / f"sent-{len(machine.started)}"
    file.write_bytes(sent)
    line = hook_command(machine.home, agent, 60, stage=stage)
    done = await (await machine.spawn("/bin/sh", "-c", f"exec <{file}; {line}")).done()
    file.unlink()
    return done
