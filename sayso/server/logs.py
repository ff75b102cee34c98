"""The log of a running role. SDKs quote tokens and chat text freely, so every line is scrubbed on its way out."""

import copy
import json
import logging
import re
from collections.abc import Iterable

from aiohttp import ClientError

from sayso_base.codes import PAIRING_CODE
from sayso_base.text.masking import MASK, mask
from sayso_base.text.visible import reveal
from sayso_base.times import SECOND, iso

_OURS = ("sayso", "sayso_base", "sayso_approvals", "sayso_engine", "sayso_channels")
_BROKEN_CONNECTION = (ConnectionError, TimeoutError, ClientError)
_PAIR_ATTEMPT = re.compile(r"(?i)(?<=\bpair )(?=\S*[0-9-])[\w-]{10,}")


class Scrubbing(logging.Formatter):
    """Masks secrets and pairing codes in each line, and makes hidden characters visible."""

    def __init__(self, secrets: Iterable[str], *, as_json: bool = False) -> None:
        layout = "%(asctime)s %(levelname)s %(message)s"
        if as_json:
            layout = "%(message)s"
        super().__init__(layout, "%Y-%m-%d %H:%M:%S")
        self._as_json = as_json
        self._secrets: list[str] = []
        self.hide(secrets)

    def hide(self, secrets: Iterable[str]) -> None:
        """Masks these from now on, too. The longest goes first, in case one secret contains another."""
        long_enough = {secret for secret in secrets if len(secret) >= 6}
        self._secrets = sorted(long_enough.union(self._secrets), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(_briefly(record))
        for secret in self._secrets:
            line = line.replace(secret, MASK)
        line = mask(line)
        line = PAIRING_CODE.sub(MASK, line)
        line = _PAIR_ATTEMPT.sub(MASK, line)
        line = reveal(line)
        if not self._as_json:
            return line
        at = iso(round(record.created * SECOND))
        return json.dumps({"at": at, "level": record.levelname.lower(), "logger": record.name, "message": line})


def _briefly(record: logging.LogRecord) -> logging.LogRecord:
    """SDKs log a whole stack when a connection breaks, which reads like a crash and tells no more than its last line.

    Such an error keeps its stack if it reached our own log or asyncio's, since then nothing was ready for it.
    """
    if not record.exc_info:
        return record
    error = record.exc_info[1]
    if not isinstance(error, _BROKEN_CONNECTION) or record.name.partition(".")[0] in (*_OURS, "asyncio"):
        return record
    said = record.getMessage()
    cause = type(error).__name__
    if str(error) not in said:
        cause += f": {error}"
    brief = copy.copy(record)
    brief.msg = f"{said} ({cause})"
    brief.args = ()
    brief.exc_info = None
    brief.exc_text = None
    return brief


def start_logging(secrets: Iterable[str], *, verbose: bool, as_json: bool = False) -> Scrubbing:
    """Sends the log to stderr. Returns the formatter, which can be given more secrets to hide."""
    if verbose:
        our_level = logging.DEBUG
        libraries_level = logging.DEBUG
    else:
        our_level = logging.INFO
        libraries_level = logging.WARNING
    scrubbing = Scrubbing(secrets, as_json=as_json)
    handler = logging.StreamHandler()
    handler.setFormatter(scrubbing)
    logging.basicConfig(handlers=[handler], level=libraries_level, force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(our_level)
    return scrubbing
