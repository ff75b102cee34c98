"""A worker process: does the jobs that come on its standard input, until the gateway closes that."""

import gc
import logging
import queue
import signal
import socket
import sys
import traceback
from contextlib import suppress
from logging.handlers import QueueHandler

from sayso_engine.model.budget import Budget
from sayso_engine.pool import frames
from sayso_engine.pool.jobs import Finished, Job


def _finish(job: Job[object], log: "queue.SimpleQueue[logging.LogRecord]") -> Finished:
    result = None
    failure = None
    try:
        result = job(Budget())
    except Exception as error:
        error.add_note(traceback.format_exc())
        failure = error
    return Finished(result, failure, [log.get() for _ in range(log.qsize())])


def main(deadline: int) -> None:
    """Does jobs until the gateway goes. The process ends if one takes over `deadline` seconds."""
    # The gateway writes these out, with its own format and its secrets scrubbed.
    log: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.getLogger().addHandler(QueueHandler(log))
    # Parsed JSON has millions of objects and no cycles.
    gc.set_threshold(200_000)
    gateway = socket.socket(fileno=sys.stdin.fileno())
    stream = gateway.makefile("rb")
    while job := frames.read(stream):
        # A gateway that was killed outright cannot end a job that runs on.
        signal.alarm(deadline)
        for frame in frames.framed(_finish(job, log)):
            gateway.sendall(frame)
        signal.alarm(0)
        del job


if __name__ == "__main__":
    with suppress(ConnectionError):
        main(int(sys.argv[1]))
