"""The `[[test]]` tables of `policy.toml`: what they may say. They bear on no verdict."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sayso_approvals.model.roster import LOCAL
from sayso_base.errors import BadInput
from sayso_base.settings import Duration
from sayso_engine.model.calls import Label
from sayso_engine.model.verdicts import Level


class TestTable(Struct, frozen=True, kw_only=True):
    """One `[[test]]` table, as it is written: a request, and what is expected of it. None is for a key not set."""

    name: str = ""
    topic: Label | None = None
    command: str | None = None
    tool: str | None = None
    input: dict[str, Any] | None = None
    caller: str = LOCAL

    verdict: Level
    rule: tuple[str, ...] = ()
    """Each is among the call's findings."""
    route: int | None = None
    """0 is for no route."""
    quorum: int | None = None
    group: str | None = None
    require: dict[str, int] | None = None
    self_approval: bool | None = None
    timeout: Duration | None = None
    receipt_ttl: Duration | None = None
    channels: tuple[str, ...] | None = None


def check_tests(tests: Sequence[TestTable]) -> None:
    """Raises `BadInput`, naming the test, if one does not say what it tries. Tests are numbered from 1."""
    for number, test in enumerate(tests, 1):
        requests = [each for each in (test.topic, test.command, test.tool) if each is not None]
        if len(requests) != 1:
            raise BadInput(f"test {number}: give it one of `topic`, `command` and `tool`.")
        if test.topic is None and not requests[0].strip():
            raise BadInput(f"test {number}: its command or tool is empty. Fill it in.")
        if test.input is not None and test.tool is None:
            raise BadInput(f"test {number}: `input` goes with `tool`. Remove it, or name the tool.")
