"""Jobs for the tests of the pool, in a module that a worker process can import."""

import logging
import os
import time

from sayso_base.errors import BadInput
from sayso_engine.pool.parcels import Parcel


def light_pid(budget):
    return os.getpid()


def heavy_pid(budget):
    budget.leave_the_loop()
    return os.getpid()


def wrapped(data, budget):
    return Parcel(data.read(budget))


def complain(budget):
    budget.leave_the_loop()
    logging.getLogger(__name__).error("about to fail")
    raise BadInput("It is no good.")


def wait_in(folder, name, budget):
    """Leaves a file named for its process, and waits for one named `go`."""
    budget.leave_the_loop()
    (folder / f"{os.getpid()}.{name}").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)


def die(budget):
    budget.leave_the_loop()
    os._exit(1)
