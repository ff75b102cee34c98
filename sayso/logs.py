"""The log of a running role. SDKs quote tokens and chat text freely, so every line is scrubbed on its way out."""

import logging
import re
from collections.abc import Iterable

from sayso_approvals.codes import PAIRING_CODE
from sayso_approvals.masking import MASK, mask
from sayso_approvals.visible import reveal

_OURS = ("sayso", "sayso_approvals", "sayso_engine", "sayso_channels")
_PAIR_ATTEMPT = re.compile(r"(?i)(?<=\bpair )(?=\S*[0-9-])[\w-]{10,}")


class Scrubbing(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = sorted((secret for secret in secrets if len(secret) >= 6), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for secret in self._secrets:
            line = line.replace(secret, MASK)
        return reveal(_PAIR_ATTEMPT.sub(MASK, PAIRING_CODE.sub(MASK, mask(line))))


def start_logging(secrets: Iterable[str], *, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Scrubbing(secrets))
    logging.basicConfig(handlers=[handler], level=logging.DEBUG if verbose else logging.WARNING, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.DEBUG if verbose else logging.INFO)
