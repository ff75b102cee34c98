"""The `[classifier]` table of `config.toml`."""

from enum import StrEnum
from urllib.parse import urlsplit

from msgspec import Struct

from sayso_base.settings import Duration, Secret


class Kind(StrEnum):
    """The first stage: the built-in patterns alone, or the local model as well."""

    PATTERNS = "patterns"
    ONNX = "onnx"


class Provider(StrEnum):
    """Who runs the decision model of the second stage."""

    TYPESAFE = "typesafe"
    CUSTOM = "custom"


class Effort(StrEnum):
    """How closely the decision model is asked: one question, all of them, or all about shorter passages."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class ClassifierSettings(Struct, frozen=True):
    """Which stages run, and the scores at which the second one allows and denies."""

    kind: Kind = Kind.PATTERNS
    provider: Provider | None = None
    model: str = "jev-latest"
    effort: Effort = Effort.MEDIUM
    url: str = ""
    api_key: Secret | None = None
    content: bool = True
    calls: bool = True
    allow_at: float = 0.10
    deny_at: float = 0.90
    timeout: Duration = Duration(5000)

    def __post_init__(self) -> None:
        if not 0 <= self.allow_at < self.deny_at <= 1:
            raise ValueError("allow_at and deny_at are scores from 0 to 1, and allow_at must be the lower")
        if self.timeout <= 0:
            raise ValueError('timeout must be more than nothing, such as "5s"')
        if self.model.split() != [self.model] or not self.model.isprintable():
            raise ValueError('model must be one of the provider\'s names, such as "jev-latest"')
        if self.provider == Provider.CUSTOM and not self.url:
            raise ValueError('The provider "custom" needs a url, such as "http://127.0.0.1:8000"')
        if self.url and not _is_plain_address(self.url):
            raise ValueError("url must start with https:// or http://, and hold no password or query. Use api_key")


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("https", "http") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return whole and url.isprintable() and "@" not in parts.netloc and not set(url) & set(" ?#")
