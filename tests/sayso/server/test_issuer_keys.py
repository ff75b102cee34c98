"""An issuer's keys are found, kept, and followed as they rotate."""

import asyncio
import json

import pytest
import trustme

from channel_contracts.waiting import until
from sayso.config.issuers import IssuerSettings
from sayso.server.oidc.discovery import Discovery
from sayso.server.oidc.key_cache import KEPT, PAUSE, KeyCache
from sayso_base.errors import IssuerDown
from sayso_base.settings import Secret
from tests.support.authorities import server_context, system_authority
from tests.support.issuers import DISCOVERY, KEYS, issuing


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def keys(issuer, clock, tmp_path):
    return KeyCache(issuer.url, Discovery(IssuerSettings(issuer=issuer.url), tmp_path), clock)


@pytest.fixture
def fetch(tmp_path):
    async def fetch(issuer, patience=30, **settings):
        discovery = Discovery(IssuerSettings(issuer=issuer.url, **settings), tmp_path, patience)
        return [key.kid for key in await discovery.keys()]

    return fetch


async def test_keys_are_kept_and_a_new_one_is_fetched_at_once(keys, issuer):
    assert await keys.keys_for("key-1")
    assert await keys.keys_for("key-1")
    assert issuer.requests == [DISCOVERY, KEYS]
    issuer.rotate()
    assert await keys.keys_for("key-2")


async def test_unknown_keys_cause_one_fetch_in_each_pause(keys, issuer, clock):
    for number in range(20):
        assert await keys.keys_for(f"guess-{number}") == []
    assert issuer.requests.count(KEYS) == 2
    issuer.rotate()
    clock.now += PAUSE
    assert await keys.keys_for("key-2")


async def test_a_withdrawn_key_stops_working_in_the_stated_time(keys, issuer, clock):
    assert await keys.keys_for("key-1")
    issuer.rotate(withdraw=True)
    clock.now += KEPT
    assert await keys.keys_for("key-1") == []


async def test_an_outage_is_sat_out_on_fresh_keys_and_never_on_stale_ones(keys, issuer, clock):
    await keys.keys_for("key-1")
    issuer.status = 503
    with pytest.raises(IssuerDown):
        await keys.keys_for("key-2")
    assert await keys.keys_for("key-1")
    clock.now += KEPT
    issuer.requests.clear()
    for _ in range(3):
        with pytest.raises(IssuerDown, match="HTTP 503"):
            await keys.keys_for("key-1")
    assert issuer.requests == [DISCOVERY]
    issuer.status = 200
    clock.now += PAUSE
    assert await keys.keys_for("key-1")


async def test_requests_share_one_fetch_which_outlasts_the_first_and_holds_up_no_known_key(keys, issuer):
    await keys.keys_for("key-1")
    issuer.rotate()
    issuer.requests.clear()
    issuer.answering.clear()
    first, *others = (asyncio.create_task(keys.keys_for("key-2")) for _ in range(5))
    await until(lambda: issuer.requests)
    first.cancel()
    assert await keys.keys_for("key-1")
    issuer.answering.set()
    assert all(await asyncio.gather(*others))
    assert issuer.requests == [DISCOVERY, KEYS]


@pytest.mark.parametrize(
    ("path", "document", "cause"),
    [
        (DISCOVERY, "<html>Sign in</html>", "discovery document is not the JSON"),
        (DISCOVERY, '{"issuer": "URL/other", "jwks_uri": "URL/keys"}', "spells the issuer otherwise"),
        (DISCOVERY, '{"issuer": "URL", "jwks_uri": "keys.json"}', "no https address"),
        (KEYS, '{"keys": 7}', "key set is not the JSON"),
        (KEYS, '{"keys": [{"kty": "oct", "k": "c2VjcmV0c2VjcmV0c2VjcmV0"}]}', "no RSA or EC key"),
        pytest.param(KEYS, " " * 300_000, "over 256 KiB", id="huge"),
    ],
)
async def test_a_bad_document_is_named(fetch, issuer, path, document, cause):
    issuer.documents[path] = document.replace("URL", issuer.url).encode()
    with pytest.raises(IssuerDown, match=cause):
        await fetch(issuer)


async def test_a_key_that_cannot_be_used_spoils_no_other(fetch, issuer):
    [good] = issuer.key_set["keys"]
    odd = [{}, {"kty": "RSA", "n": "!"}, {"kty": "EC", "crv": "P-1", "x": "", "y": ""}, good | {"use": "enc"}]
    issuer.documents[KEYS] = json.dumps({"keys": [*odd, good]}).encode()
    assert await fetch(issuer) == ["key-1"]


async def test_silence_a_redirect_and_a_closed_port_are_each_named_without_the_address(fetch):
    async with issuing() as issuer:
        issuer.status = 302
        with pytest.raises(IssuerDown, match="HTTP 302"):
            await fetch(issuer)
        assert issuer.requests == [DISCOVERY]
        issuer.answering.clear()
        with pytest.raises(IssuerDown, match="no answer within"):
            await fetch(issuer, patience=0.01)
    with pytest.raises(IssuerDown, match="Connection refused") as error:
        await fetch(issuer)
    assert "127.0.0.1" not in str(error.value)


async def test_https_trusts_the_system_or_the_ca_file_and_never_falls_to_http(fetch, issuer, tmp_path, monkeypatch):
    async with issuing(server_context(system_authority(monkeypatch))) as public:
        assert await fetch(public) == ["key-1"]
        public.documents[DISCOVERY] = json.dumps({"issuer": public.url, "jwks_uri": issuer.url + KEYS}).encode()
        with pytest.raises(IssuerDown, match="no https address"):
            await fetch(public)
    authority = trustme.CA()
    async with issuing(server_context(authority)) as private:
        with pytest.raises(IssuerDown, match="certificate is not trusted"):
            await fetch(private)
        with pytest.raises(IssuerDown, match="ca_file cannot be read"):
            await fetch(private, ca_file="ca.pem")
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        assert await fetch(private, ca_file="ca.pem") == ["key-1"]


async def test_a_login_goes_only_to_the_server_that_the_config_names(fetch, issuer):
    issuer.login = "let-me-in"
    with pytest.raises(IssuerDown, match="HTTP 401"):
        await fetch(issuer)
    assert await fetch(issuer, jwks_token=Secret("let-me-in")) == ["key-1"]
    async with issuing() as other:
        other.documents[DISCOVERY] = json.dumps({"issuer": other.url, "jwks_uri": issuer.url + KEYS}).encode()
        with pytest.raises(IssuerDown, match="key set got HTTP 401"):
            await fetch(other, jwks_token=Secret("let-me-in"))
        assert await fetch(other, jwks_url=issuer.url + KEYS, jwks_token=Secret("let-me-in")) == ["key-1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_keys_in_a_file_need_no_network(fetch, issuer, tmp_path, encoding):
    with pytest.raises(IssuerDown, match="jwks_file cannot be read"):
        await fetch(issuer, jwks_file="keys.json")
    (tmp_path / "keys.json").write_text(json.dumps(issuer.key_set, indent=2), encoding, newline="\r\n")
    assert await fetch(issuer, jwks_file="keys.json") == ["key-1"]
    assert issuer.requests == []


async def test_an_issuer_on_loopback_is_not_asked_through_a_proxy(fetch, issuer, monkeypatch):
    async with issuing() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert await fetch(issuer) == ["key-1"]
    assert proxy.requests == []
