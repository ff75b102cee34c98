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
    def __init__(self, secrets: Iterable[str], *, as_json: bool = False) -> None:
        super().__init__("%(message)s" if as_json else "%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._as_json = as_json
        self._secrets: list[str] = []
        self.hide(secrets)

    def hide(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({*self._secrets, *(each for each in secrets if len(each) >= 6)}, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(_briefly(record))
        for secret in self._secrets:
            line = line.replace(secret, MASK)
        line = reveal(_PAIR_ATTEMPT.sub(MASK, PAIRING_CODE.sub(MASK, mask(line))))
        if not self._as_json:
            return line
        at = iso(round(record.created * SECOND))
        return json.dumps({"at": at, "level": record.levelname.lower(), "logger": record.name, "message": line})


def _briefly(record: logging.LogRecord) -> logging.LogRecord:
    """SDKs log a whole stack when a connection breaks, which reads like a crash and tells no more than its last line.

    Such an error keeps its stack if it reached our own log or asyncio's, since then nothing was ready for it.
    """
    error = record.exc_info[1] if record.exc_info else None
    if not isinstance(error, _BROKEN_CONNECTION) or record.name.partition(".")[0] in (*_OURS, "asyncio"):
        return record
    brief, said = copy.copy(record), record.getMessage()
    cause = type(error).__name__ if str(error) in said else f"{type(error).__name__}: {error}"
    brief.msg, brief.args, brief.exc_info, brief.exc_text = f"{said} ({cause})", (), None, None
    return brief


def start_logging(secrets: Iterable[str], *, verbose: bool, as_json: bool = False) -> Scrubbing:
    handler, scrubbing = logging.StreamHandler(), Scrubbing(secrets, as_json=as_json)
    handler.setFormatter(scrubbing)
    logging.basicConfig(handlers=[handler], level=logging.DEBUG if verbose else logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.DEBUG if verbose else logging.INFO)
    return scrubbing
