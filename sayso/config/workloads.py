"""`[workloads.NAME]`: which identity tokens are callers, and whom they run for."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from sayso.config.claims import Claims, as_text, leaves, pins_owner
from sayso.config.issuers import IssuerSettings

MOST_CLAIMS = 12

_PLACEHOLDER = re.compile(r"\{([^{}\s]+)\}")
_UNPINNED = (
    "No claim pins the owner, so other people's jobs would be let in. In `claims`, spell the owner out before any "
    'wildcard, as in repository = "acme/*", project_path = "acme/shop" or sub = "system:serviceaccount:shop:*". '
    "A whole repository_owner, namespace_path, kubernetes.io.namespace or id of the owner or project also does"
)


class Workload(IssuerSettings, frozen=True, kw_only=True, dict=True):
    """One table. A token fits it if its issuer, its audience and every one of `claims` do."""

    audience: str
    claims: dict[str, Any]
    topics: tuple[str, ...] | None = None
    requester: str = ""

    def __post_init__(self) -> None:
        IssuerSettings.__post_init__(self)
        if not self.audience.strip():
            raise ValueError('audience is empty. Set it to what jobs ask their issuer for, such as "sayso"')
        if self.topics is not None and not (self.topics and all(map(str.strip, self.topics))):
            raise ValueError("topics is empty, or has an empty topic. Name some, or leave the key out to admit all")
        if re.search("[{}$]", _PLACEHOLDER.sub("", self.requester)):
            raise ValueError('requester names each claim in one pair of braces, as in "github:{actor}"')
        if len(self.globs) > MOST_CLAIMS:
            raise ValueError(f"claims may name {MOST_CLAIMS} claims at most")
        if not any(all(pins_owner(name, glob) for glob in globs) for name, globs in self.globs.items()):
            raise ValueError(_UNPINNED)

    @cached_property
    def globs(self) -> Claims:
        """`claims` by dotted name. One of a claim's globs has to fit."""
        globs: dict[str, tuple[str, ...]] = {}
        for name, values in leaves(self.claims):
            if name in globs:
                raise ValueError(f"claims.{name} is given twice. Keep one, with a list if either value will do")
            globs[name] = tuple(map(as_text, values))
            if not values or not all(globs[name]):
                raise ValueError(f"claims.{name} must be a glob, a number, true or false, or a list of those")
        return globs

    @property
    def requester_claims(self) -> list[str]:
        """The claims that `requester` is made of."""
        return _PLACEHOLDER.findall(self.requester)

    def misfits(self, claims: Claims) -> list[str]:
        """The names of the claims in which a token of this issuer differs from what is asked."""
        names = []
        if self.audience not in claims.get("aud", ()):
            names.append("aud")
        for name, globs in self.globs.items():
            if not any(fnmatchcase(value, glob) for value in claims.get(name, ()) for glob in globs):
                names.append(name)
        return names

    def requester_in(self, claims: Claims) -> str:
        """`requester`, filled in from a token that has each of `requester_claims`."""
        return _PLACEHOLDER.sub(lambda match: claims[match[1]][0], self.requester).strip()
