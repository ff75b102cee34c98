"""A job is a piece of pure work, such as judging one call. A runner decides where it is done."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sayso_engine.model.budget import Budget

T = TypeVar("T")

Job = Callable[[Budget], T]
"""It must be picklable and change nothing, since one that turns out to be heavy is begun again elsewhere."""


class Submitter(NamedTuple):
    """Whose job it is. The session is empty until the request has been read."""

    caller_id: str
    session: str = ""


@dataclass(frozen=True)
class Finished:
    """A worker process's reply."""

    result: Any
    error: Exception | None
    logged: list[logging.LogRecord]


class Runner:
    """Does each job on the spot. That suits a process with only one caller."""

    async def run(self, job: Job[T], submitter: Submitter) -> T:
        """The job's result. Whatever the job raises is raised here."""
        return job(Budget())
