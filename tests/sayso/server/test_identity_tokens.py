"""Which identity tokens make a caller, against an issuer on loopback."""

import base64
import hmac
import json
import time

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from sayso.config.config import Config
from sayso.config.home import Home
from sayso.server.api.workloads import Workloads
from sayso_base.errors import Unauthenticated
from tests.support.issuers import GITLAB, KEYS, KUBERNETES, issuing
from tests.support.receipts import allowed, altered, claims_in, enrol_all, unsigned


@pytest.fixture
def trusting(tmp_path, approvals):
    def trusting(*tables):
        config = Config(Home(tmp_path), {}, text="\n".join(tables))
        return Workloads(config.workloads, tmp_path, approvals)

    return trusting


async def refusal(workloads, token):
    with pytest.raises(Unauthenticated) as error:
        await workloads.caller(token)
    return str(error.value)


def encoded(data):
    if not isinstance(data, bytes):
        data = json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@pytest.mark.parametrize(
    ("claim", "value"),
    [
        ("iss", "https://elsewhere.invalid"),
        ("iss", None),
        ("iss", ["a"]),
        ("aud", "another"),
        ("aud", "sayso-staging"),
        ("aud", ["a", "b"]),
        ("aud", None),
        ("exp", 1),
        ("exp", None),
        ("exp", "99999999999"),
        ("nbf", 99999999999),
        ("iat", 99999999999),
        ("sub", None),
        ("repository", "acme/shop-evil"),
        ("repository", "ACME/shop"),
        ("repository", {"name": "acme/shop"}),
        ("repository", None),
        ("ref", "refs/heads/main2"),
        ("ref", None),
        ("actor", None),
        ("actor", " "),
        ("actor", ["ana", "ben"]),
        ("actor", "ana\nApproved"),
    ],
)
async def test_each_wrong_claim_is_named_and_its_right_value_is_not(trusting, issuer, claim, value):
    workloads = trusting(issuer.table())
    assert (await workloads.caller(issuer.token())).name == "deploys"
    said = await refusal(workloads, issuer.token(**{claim: value}))
    assert f"({claim})" in said or f"claim {claim}" in said
    assert not any(configured in said for configured in (issuer.url, "sayso", "acme", "main"))


async def test_the_issuers_clock_may_be_a_little_ahead_and_expiry_has_no_leeway(trusting, issuer):
    workloads = trusting(issuer.table())
    now = int(time.time())
    assert await workloads.caller(issuer.token(nbf=now + 50, iat=now + 50))
    assert await workloads.caller(issuer.token(nbf=None, iat=None))
    assert "expired" in await refusal(workloads, issuer.token(exp=now))


async def test_a_token_that_the_issuer_did_not_sign_is_refused(trusting, issuer):
    workloads = trusting(issuer.table())
    token = issuer.token()
    assert "(alg)" in await refusal(workloads, unsigned(token))
    assert "signature" in await refusal(workloads, altered(token, actor="ben"))
    assert "signature" in await refusal(workloads, token.rpartition(".")[0] + ".")
    # A forgery learns nothing of which claims would have fitted.
    assert "signature" in await refusal(workloads, altered(token, repository="acme/blog"))

    key, _ = issuer.keys["key-1"]
    public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    body = f"{encoded({'alg': 'HS256', 'kid': 'key-1'})}.{token.split('.')[1]}"
    assert "(alg)" in await refusal(workloads, f"{body}.{encoded(hmac.digest(public, body.encode(), 'sha256'))}")


async def test_nothing_in_a_token_chooses_a_key_or_an_address(trusting, issuer):
    workloads = trusting(issuer.table())
    async with issuing() as other:
        other.rotate("ES256", withdraw=True)
        offered = {"jku": other.url + KEYS, "x5u": other.url + KEYS, "jwk": other.key_set["keys"][0]}
        assert "(kid)" in await refusal(workloads, other.token(iss=issuer.url, header=offered))
        for key_id in ("key-1", None):
            token = other.token(iss=issuer.url, header=offered | {"kid": key_id})
            assert "signature" in await refusal(workloads, token)
        assert "(iss)" in await refusal(workloads, other.token())
    assert other.requests == []


@pytest.mark.parametrize(
    "header",
    [b"", b"[]", b"7", b'"alg"', b'["alg"]', b"\xff", b"[" * 3000, {}, {"alg": []}, {"alg": "RS256", "kid": {}}],
    ids=lambda each: repr(each)[:20],
)
async def test_a_malformed_token_is_refused_as_one(trusting, issuer, header):
    workloads = trusting(issuer.table())
    good_header, payload, signature = issuer.token().split(".")
    assert "well-formed" in await refusal(workloads, f"{encoded(header)}.{payload}.{signature}")
    assert await refusal(workloads, f"{good_header}.{encoded(header)}.{signature}")
    assert issuer.requests == []


async def test_a_receipt_is_no_bearer_even_where_its_keys_are_trusted(served, approvals, trusting, issuer, tmp_path):
    await enrol_all(approvals, "ana")
    receipt = (await allowed(served, approvals, "ana", subject="v1"))["receipt"]
    _, keys, _ = await served.http("GET", "/.well-known/jwks.json")
    (tmp_path / "keys.json").write_text(json.dumps(keys))
    workloads = trusting(issuer.table(claims={"sub": claims_in(receipt)["sub"]}, jwks_file="keys.json"))
    assert "a receipt is no bearer token" in await refusal(workloads, receipt)


async def test_a_gitlab_token_may_be_matched_on_numbers_booleans_and_lists(trusting, issuer):
    claims = {"project_id": 20, "ref_protected": True, "runner_id": [1, 2], "groups_direct": "acme/op*"}
    workloads = trusting(issuer.table(claims=claims, requester="gitlab:{user_login}"))
    caller = await workloads.caller(issuer.token(GITLAB))
    assert caller.requester == "gitlab:ana"
    assert caller.person_id == ""
    proven = dict(caller.proven)
    telling = ("project_path", "ref", "sha", "pipeline_source", "user_login", "pipeline_id", "job_id")
    assert proven.keys() == {*claims, *telling}
    assert proven["groups_direct"] == "acme/dev, acme/ops"
    assert await workloads.caller(issuer.token(GITLAB, ref_protected=True, project_id=20))
    for claim, value in {"ref_protected": "false", "runner_id": 3, "groups_direct": ["acme/dev"]}.items():
        assert f"claim {claim}" in await refusal(workloads, issuer.token(GITLAB, **{claim: value}))


async def test_a_kubernetes_token_is_matched_on_nested_claims(trusting, issuer):
    issuer.rotate("ES256")
    claims = {"kubernetes.io": {"namespace": "shop", "serviceaccount": {"name": "deploy*"}}}
    workloads = trusting(issuer.table(claims=claims, requester="k8s:{kubernetes.io.serviceaccount.name}"))
    caller = await workloads.caller(issuer.token(KUBERNETES))
    assert caller.requester == "k8s:deployer"
    assert caller.proven == (
        ("kubernetes.io.namespace", "shop"),
        ("kubernetes.io.serviceaccount.name", "deployer"),
        ("kubernetes.io.pod.name", "migrate-x7k2p"),
    )
    elsewhere = KUBERNETES | {"kubernetes.io": {"namespace": "blog", "serviceaccount": {"name": "deployer"}}}
    assert "kubernetes.io.namespace" in await refusal(workloads, issuer.token(elsewhere))
    ambiguous = elsewhere | {"kubernetes.io.namespace": "shop"}
    assert "kubernetes.io.namespace" in await refusal(workloads, issuer.token(ambiguous))


async def test_two_clusters_with_one_issuers_name_are_told_apart_by_their_keys(trusting, issuer):
    async with issuing() as other:
        other.rotate("ES256", withdraw=True)
        usual = {"claims": {"sub": "system:serviceaccount:shop:*"}, "requester": None}
        workloads = trusting(issuer.table("eu", **usual), issuer.table("us", jwks_url=other.url + KEYS, **usual))
        assert (await workloads.caller(issuer.token(KUBERNETES))).name == "eu"
        assert (await workloads.caller(other.token(KUBERNETES, iss=issuer.url))).name == "us"
        assert "(aud)" in await refusal(workloads, issuer.token(KUBERNETES, aud="another"))


async def test_what_is_proven_is_masked_short_and_on_one_line(trusting, issuer):
    secret = "ghp_" + "a1B2" * 9
    more = {f"claim_{number}": "*" for number in range(9)}
    workloads = trusting(issuer.table(claims={"repository": "acme/shop"} | more))
    token = issuer.token(**more | {"claim_0": f"a {secret}", "claim_1": "a\nb\u202e", "claim_2": "long " * 200})
    proven = dict((await workloads.caller(token)).proven)
    assert proven.keys() == {"repository", "ref", "sha", *more}
    assert secret not in proven["claim_0"]
    assert proven["claim_1"].isprintable()
    assert len(proven["claim_2"]) <= 200


async def test_a_token_that_fits_two_workloads_is_taken_for_neither(trusting, issuer):
    anywhere = {"claims": {"repository": "acme/*"}, "topics": None}
    workloads = trusting(issuer.table("all", **anywhere), issuer.table())
    assert "several workloads (all, deploys)" in await refusal(workloads, issuer.token())
    assert (await workloads.caller(issuer.token(ref="refs/heads/try"))).name == "all"

    workloads = trusting(issuer.table("all", audience="sayso-all", **anywhere), issuer.table())
    assert (await workloads.caller(issuer.token())).name == "deploys"
    assert (await workloads.caller(issuer.token(aud="sayso-all"))).name == "all"


async def test_a_workload_cannot_take_a_tokens_name_and_with_it_that_tokens_routes(trusting, issuer, approvals):
    workloads = trusting(issuer.table())
    await approvals.tokens.create("Deploys", by="test")
    assert "A token has the name" in await refusal(workloads, issuer.token())
    await approvals.tokens.revoke("Deploys", by="test")
    assert await workloads.caller(issuer.token())
