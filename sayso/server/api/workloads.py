"""Which workload an identity token belongs to, and the caller that it makes."""

import hashlib
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from sayso.config.claims import Claims
from sayso.config.workloads import MOST_CLAIMS, Workload
from sayso.server.oidc.discovery import Discovery
from sayso.server.oidc.identity_tokens import IdentityToken
from sayso.server.oidc.key_cache import KeyCache
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.tokens import token_id
from sayso_base.errors import NotFound, Unauthenticated
from sayso_base.text.masking import mask_data
from sayso_base.text.visible import clip, reveal_line
from sayso_engine.model.callers import Caller

# GitHub's, GitLab's and Kubernetes', in the order in which a card shows them.
_PLACES = ("repository", "project_path", "kubernetes.io.namespace")
_TELLING = (
    *_PLACES,
    "kubernetes.io.serviceaccount.name",
    "kubernetes.io.pod.name",
    "ref",
    "sha",
    "workflow",
    "pipeline_source",
    "environment",
    "actor",
    "user_login",
    "run_id",
    "run_attempt",
    "pipeline_id",
    "job_id",
)
_LONGEST_VALUE = 200


class Workloads:
    """The config's workloads, with their issuers' keys."""

    def __init__(
        self, tables: Mapping[str, Workload], folder: Path, approvals: Approvals, clock: Callable[[], float] = time.time
    ) -> None:
        """The tables' files are looked for from `folder`."""
        self._tables = tables
        self._approvals = approvals
        self._clock = clock
        self._caches = {each.key_source: KeyCache(each.issuer, Discovery(each, folder)) for each in tables.values()}

    async def caller(self, bearer: str, ask: str = "") -> Caller:
        """Who presents this JWT. Raises `Unauthenticated`, or `IssuerDown` if the issuer's keys cannot be had.

        `ask` is the id or code of the Ask that the request reads or cancels, if that is all that it does. A token
        that has opened or read that Ask is good for it still, whatever has become of its expiry and its issuer.
        """
        token = IdentityToken(bearer)
        misfits = {
            name: workload.misfits(token.claims)
            for name, workload in self._tables.items()
            if workload.issuer == token.issuer
        }
        if not misfits:
            raise Unauthenticated("No workload has the identity token's issuer (iss). Add one to config.toml.")
        name = await self._waiting_as(bearer, ask)
        if name not in misfits or misfits[name]:
            token.check_times(self._clock())
            name = await self._only_fit(token, misfits)
            await self._check_name(name)
        return _caller(name, self._tables[name], token)

    async def _waiting_as(self, bearer: str, ask: str) -> str:
        if not ask:
            return ""
        try:
            ask_id = await self._approvals.ledger.id_for(ask)
        except NotFound:
            return ""
        return await self._approvals.waiting_tokens.workload_of(token_id(bearer), ask_id)

    async def _only_fit(self, token: IdentityToken, misfits: Mapping[str, list[str]]) -> str:
        """The one workload whose keys signed the token and whose claims it has."""
        signed = []
        for name in misfits:
            if not misfits[name]:
                with suppress(Unauthenticated):
                    await token.check_signature(self._keys_of(name))
                    signed.append(name)
        if len(signed) == 1:
            return signed[0]
        if signed:
            raise Unauthenticated(
                f"The identity token fits several workloads ({', '.join(sorted(signed))}), so it is taken for none. "
                "Give each its own audience, or claims that do not overlap."
            )
        # The signature comes first, so that a forged token cannot be used to guess the configured values.
        await self._check_signed_by_any(token, list(misfits))
        nearest = min(filter(None, misfits.values()), key=len, default=["kid"])
        if nearest[0] == "aud":
            raise Unauthenticated("The identity token's audience (aud) is not its workload's. Ask for that audience.")
        raise Unauthenticated(
            f"The identity token fits no workload: its claim {nearest[0]} is missing or has another value. "
            "Compare it with `claims` in the gateway's config.toml."
        )

    async def _check_signed_by_any(self, token: IdentityToken, names: list[str]) -> None:
        *others, last = dict.fromkeys(map(self._keys_of, names))
        for cache in others:
            with suppress(Unauthenticated):
                return await token.check_signature(cache)
        return await token.check_signature(last)

    def _keys_of(self, name: str) -> KeyCache:
        return self._caches[self._tables[name].key_source]

    async def _check_name(self, name: str) -> None:
        """Routes, cards and receipts know a caller by its name, so two must not share one."""
        roster = await self._approvals.people.roster()
        if roster.token_named(name):
            raise Unauthenticated(f"A token has the name of the workload {name}. Revoke it, or rename the workload.")


def _caller(name: str, workload: Workload, token: IdentityToken) -> Caller:
    requester = _requester(workload, token.claims)
    # An organisation on GitHub can have one `sub` for all its repositories.
    places = [token.claims.get(claim) for claim in _PLACES]
    digest = hashlib.sha256(msgspec.json.encode([token.issuer, token.subject, requester, places])).hexdigest()
    # Stores join a caller's id to a session's with a colon, so the id has none.
    return Caller(
        f"workload/{name}/{digest[:24]}",
        name,
        topics=workload.topics or (),
        requester=requester,
        proven=_proven(workload, token.claims),
    )


def _requester(workload: Workload, claims: Claims) -> str:
    for claim in workload.requester_claims:
        values = claims.get(claim, ())
        if len(values) != 1 or not _is_name(values[0]):
            raise Unauthenticated(
                f"The identity token's claim {claim} is missing or is not one name, so its requester is not known. "
                "Check the workload's `requester`."
            )
    return workload.requester_in(claims)


def _is_name(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and len(text) <= _LONGEST_VALUE


def _proven(workload: Workload, claims: Claims) -> tuple[tuple[str, str], ...]:
    """The configured claims, and as many of the telling ones as there is room for."""
    telling = [name for name in _TELLING if name in claims] or ["sub"]
    chosen = list(dict.fromkeys([*workload.globs, *telling]))[:MOST_CLAIMS]
    in_order = [name for name in dict.fromkeys([*telling, *chosen]) if name in chosen]
    return tuple((name, _shown(name, claims[name])) for name in in_order)


def _shown(name: str, values: tuple[str, ...]) -> str:
    masked = str(mask_data(", ".join(values), name))
    return clip(reveal_line(masked), _LONGEST_VALUE)
