"""`[workloads.NAME]` loads only if it pins an owner, and says what is wrong with it otherwise."""

import pytest

from sayso.config.config import Config
from sayso.config.home import Home
from sayso_base.errors import BadInput

USUAL = {"issuer": '"https://id.example.org"', "audience": '"sayso"', "claims": '{ repository = "acme/shop" }'}


def text_of(name="deploys", **changes):
    keys = USUAL | changes
    return f"[workloads.{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items() if value)


def load(tmp_path, text, **variables):
    environ = {f"SAYSO_WORKLOADS__DEPLOYS__{name}": value for name, value in variables.items()}
    return Config(Home(tmp_path), environ, text=text).workloads["deploys"]


@pytest.mark.parametrize(
    "claims",
    [
        'repository = "acme/*"',
        'repository = ["acme/shop", "acme/shop-*"]',
        'repository = "*", repository_owner_id = 65',
        'repository_owner = "acme"',
        'project_path = "acme/platform/*"',
        'namespace_path = "acme"',
        'namespace_path = "acme/*"',
        'project_id = "20"',
        'sub = "repo:acme/*"',
        'sub = "repo:acme@65/shop@74:*"',
        'sub = "project_path:acme/shop:ref_type:branch:ref:*"',
        'sub = "system:serviceaccount:shop:*"',
        'sub = "spiffe://example.org/deployer"',
        '"kubernetes.io" = { namespace = "shop" }',
        '"kubernetes.io.namespace" = "shop"',
        'kubernetes.io.namespace = "shop"',
    ],
)
def test_claims_that_pin_an_owner_load(tmp_path, claims):
    assert load(tmp_path, text_of(claims=f"{{ {claims} }}")).globs


@pytest.mark.parametrize(
    "claims",
    [
        "",
        'ref = "refs/heads/main", actor = "ana", environment = "prod"',
        'repository = "*"',
        'repository = "*/shop"',
        'repository = "acme*"',
        'repository = "acme*/shop"',
        'repository = "acm?/shop"',
        'repository = "[!x]*"',
        'repository = "[/a]cme/shop"',
        'repository = ["acme/shop", "*"]',
        'repository_owner = "acme*"',
        'repository_owner = "acme-?"',
        'repository_id = "7*"',
        'namespace_path = "acme*"',
        'project_path = "*/acme/*"',
        'sub = "*"',
        'sub = "repo:*"',
        'sub = "repo:acme*"',
        'sub = "repo:*:ref:refs/heads/main"',
        'sub = "*repo:acme/shop:*"',
        'sub = "environment:prod"',
        'sub = "project_path:*"',
        'sub = "system:serviceaccount:*"',
        'sub = "system:serviceaccount:shop*"',
        'sub = "system:serviceaccount:*:deployer"',
        'kubernetes.io.serviceaccount.name = "deployer"',
    ],
)
def test_claims_that_let_other_owners_in_are_refused(tmp_path, claims):
    with pytest.raises(BadInput, match=r"workloads\.deploys: No claim pins the owner"):
        load(tmp_path, text_of(claims=f"{{ {claims} }}"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (text_of(issuer='"http://id.example.org"'), "issuer must start with https://"),
        (text_of(issuer='"http://127.0.0.1.example.org"'), "issuer must start with https://"),
        (text_of(issuer='"id.example.org"'), "issuer must be a whole address"),
        (text_of(issuer='"https://me:secret@id.example.org"'), "no user"),
        (text_of(issuer='"https://id.example.org/.well-known/openid-configuration"'), "`iss` claim"),
        (text_of(jwks_url='"http://id.example.org/keys"'), "jwks_url must start with https://"),
        (text_of(jwks_url='"https://id.example.org/keys"', jwks_file='"keys.json"'), "leave out jwks_url"),
        (text_of(audience=None), "missing key `audience`"),
        (text_of(audience='" "'), "audience is empty"),
        (text_of(claims=None), "missing key `claims`"),
        (text_of(claims='{ repository = "acme/shop", ref = [] }'), "claims.ref must be a glob"),
        (text_of(claims='{ repository = "acme/shop", ref = {} }'), "claims.ref must be a glob"),
        (text_of(claims='{ repository = "" }'), "claims.repository must be a glob"),
        (text_of(claims='{ sub = "me", "a.b" = "c", a.b = "d" }'), "claims.a.b is given twice"),
        (text_of(topics="[]"), "topics is empty"),
        (text_of(topic='"prod"'), "Did you mean 'topics'"),
        (text_of(requester='"github:{actor"'), "one pair of braces"),
        (text_of(requester='"github:${{ github.actor }}"'), "one pair of braces"),
        (text_of("local"), "a name of its own"),
        (text_of("Owner"), "a name of its own"),
        (text_of('"a:b"'), "a name of its own"),
        (text_of() + text_of("Deploys"), "a name of its own"),
        ('[workloads]\nissuer = "https://id.example.org"', "a table of its own"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=r"config\.toml: .*workloads") as error:
        load(tmp_path, text)
    assert cause in str(error.value)


def test_the_environment_can_hold_a_whole_workload(tmp_path):
    workload = load(
        tmp_path,
        "",
        ISSUER="http://localhost:8080",
        AUDIENCE="sayso",
        CLAIMS__KUBERNETES__IO__NAMESPACE="shop",
        JWKS_TOKEN="login",
    )
    assert workload.globs == {"kubernetes.io.namespace": ("shop",)}
    assert workload.jwks_token.reveal() == "login"


def test_the_environment_overrides_a_claim_and_cannot_unpin_the_owner(tmp_path):
    text = text_of(claims='{ "kubernetes.io.namespace" = "shop" }')
    assert load(tmp_path, text, CLAIMS__KUBERNETES_IO_NAMESPACE="blog").globs == {"kubernetes.io.namespace": ("blog",)}
    with pytest.raises(BadInput, match=r"with SAYSO_WORKLOADS__DEPLOYS__CLAIMS__REPOSITORY.*No claim pins"):
        load(tmp_path, text_of(), CLAIMS__REPOSITORY="*")


@pytest.mark.parametrize("listed", ["[ab]-prod, db-[12]", '["[ab]-prod", "db-[12]"]'])
def test_topics_in_a_variable_keep_their_globs(tmp_path, listed):
    assert load(tmp_path, text_of(), TOPICS=listed).topics == ("[ab]-prod", "db-[12]")


def test_an_empty_variable_does_not_open_every_topic(tmp_path):
    with pytest.raises(BadInput, match="topics is empty"):
        load(tmp_path, text_of(topics='"prod"'), TOPICS="")
