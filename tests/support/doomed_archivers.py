"""Runs `sayso serve archiver` again and again, forked from one loaded process, and kills each with SIGKILL.

Two in three are killed from outside at a random moment. The third kills itself in the middle of a write, which a timer
would hardly ever hit. Prints how many left a torn line, and how many archived something.
"""

import json
import os
import random
import signal
import sys
import time
from functools import partial

from sayso.config.config import Config
from sayso.config.home import Home
from sayso.server import roles
from sayso_approvals.archive.folder import Folder


def live(config, chance, tears, ready):
    os.dup2(ready, sys.stderr.fileno())
    write = os.write
    left = chance.randint(1, 3)

    def tearing(descriptor, data):
        nonlocal left
        left -= 1
        if not left:
            write(descriptor, data[: chance.randint(0, len(data))])
            os.kill(os.getpid(), signal.SIGKILL)
        return write(descriptor, data)

    if tears:
        os.write = tearing
    roles.run(config, roles.Cast(archiver=True))


def main(kills, seed):
    chance = random.Random(seed)
    config = Config(Home())
    folder = Folder(config.archive)
    torn = 0
    worked = 0
    roles.Duties = partial(roles.Duties, linger=0)
    roles._signer(config, roles.Keyring("k" * 32))  # loads the curve
    for number in range(kills):
        tears = number % 3 == 2
        early = chance.random() < 0.25
        delay = chance.uniform(0, 0.03)
        size = folder.size()
        reader, ready = os.pipe()
        if not (pid := os.fork()):
            try:
                live(config, chance, tears, ready)
            except BaseException as error:
                print(repr(error), file=sys.__stdout__, flush=True)
            os._exit(1)
        os.close(ready)
        if not tears:
            if not early:
                os.read(reader, 1)
            time.sleep(delay)
            os.kill(pid, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
        os.close(reader)
        torn += any(not line.ended for line, _ in zip(folder.backwards(), [0], strict=False))
        worked += folder.size() > size
    print(json.dumps({"torn": torn, "worked": worked}))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
