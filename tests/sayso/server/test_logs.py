import logging

import pytest
from aiohttp import ServerDisconnectedError

from sayso.server.logs import Scrubbing


def logged(logger, message, error):
    try:
        raise error
    except Exception:
        record = logging.LogRecord(logger, logging.ERROR, "", 0, message, (), (type(error), error, error.__traceback__))
    return Scrubbing(["my-own-token"]).format(record).partition(" ERROR ")[2]


def test_a_log_line_is_scrubbed_traceback_and_all():
    line = logged("sdk", "\x1b[2J", ValueError("my-own-token, pair acdef23467, ACDEF-23467, sayso_" + "a" * 48))
    assert line.startswith("⟨U+001B⟩[2J\nTraceback")
    assert line.endswith("\nValueError: [masked], pair [masked], [masked], [masked]")


@pytest.mark.parametrize(
    ("message", "error", "line"),
    [
        ("No ack: reset", ConnectionResetError("reset"), "No ack: reset (ConnectionResetError)"),
        ("100% down", ServerDisconnectedError("my-own-token"), "100% down (ServerDisconnectedError: [masked])"),
        ("Retrying", TimeoutError(), "Retrying (TimeoutError)"),
    ],
)
def test_a_broken_connection_in_an_sdk_is_one_line(message, error, line):
    assert logged("slack_bolt.AsyncApp", message, error) == line


@pytest.mark.parametrize("logger", ["sayso_channels.worker.worker", "asyncio"])
def test_a_broken_connection_that_nothing_expected_keeps_its_traceback(logger):
    assert "Traceback" in logged(logger, "It crashed", ConnectionResetError())
