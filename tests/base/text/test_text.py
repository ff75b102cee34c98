import unicodedata

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sayso_base.errors import BadInput
from sayso_base.text.masking import mask
from sayso_base.text.visible import reveal, reveal_line
from sayso_base.times import parse_duration


@pytest.mark.parametrize(
    "template",
    [
        "API_TOKEN={} ./deploy.sh",
        "export DB_PASSWORD='{}'",
        'curl -H "Authorization: Bearer {}" https://example.org',
        'curl -H "X-Api-Key: {}" https://example.org',
        "curl -s -u ana:{} https://example.org",
        "psql postgres://app:{}@db/main",
        "mysql -u root -p{} shop",
        "deploy --api-key {} --now",
        "https://example.org/?access_token={}&page=2",
        '{{"client_secret": "{}"}}',
        'TOKEN={}; curl -H "Authorization: Bearer $TOKEN" example.org',
    ],
)
def test_a_value_in_a_secrets_place_is_masked(template):
    assert mask(template.format("dummy-value-123")) == template.format("[masked]")


@pytest.mark.parametrize("token", ["ghp_" + "a1" * 18, "xoxb-" + "12-ab" * 4, "AKIA" + "A1" * 8, "sk-" + "a1" * 15])
def test_a_known_kind_of_token_is_masked_anywhere(token):
    assert mask(f"echo {token} > out") == "echo [masked] > out"


def test_a_private_key_is_masked_but_not_a_command_dressed_as_one():
    block = "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----"
    assert mask(block.format("QUJD" * 16)) == block.format("[masked]")
    assert mask(block.format("reboot")) == block.format("reboot")


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=$(cat token.txt) ./deploy.sh",
        "TOKEN=a`reboot` ./deploy.sh",
        "TOKEN='rm -r x'; eval $TOKEN",
        "TOKEN=reboot; $TOKEN",
        "export TOKEN='rm -r x'",
        "SECRET=src; rm -r ${SECRET}",
        "rm -r token=x/../../..",
        "PASSWORD=/etc/shadow ./read",
        "GIT_ASKPASS=steal git fetch",
        "token = get_token()",
        "the token: expired",
        "max_tokens=100",
    ],
)
def test_masking_never_hides_code_or_a_path(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\u200bb", "a⟨U+200B⟩b"),
        ("a\u202eb\x1b[2J\r", "a⟨U+202E⟩b⟨U+001B⟩[2J⟨U+000D⟩"),
        ("echo a" + "\xa0" * 300 + "; echo b", "echo a⟨U+00A0 ×300⟩; echo b"),
        ("a" + " " * 200 + "b", "a⟨200 spaces⟩b"),
        ("a" + "\n" * 50 + "b", "a\n⟨49 blank lines⟩\nb"),
        ("a\u3164\U000e0041\u2800\ufe0f\u200db", "a⟨U+3164⟩⟨U+E0041⟩⟨U+2800⟩⟨U+FE0F⟩⟨U+200D⟩b"),
    ],
)
def test_what_is_hidden_is_made_visible(text, shown):
    assert reveal(text) == shown


@pytest.mark.parametrize("text", ["👩‍👩‍👧 ❤️ 1️⃣ 🏳️‍🌈", "می\u200cخواهم", "删除 שלום é हिन्दी", "if x:\n\n        y\n\tz"])
def test_real_text_is_left_alone(text):
    assert reveal(text) == text


@seed(1)
@settings(database=None, deadline=None)
@given(st.text())
def test_no_control_character_survives_in_a_line(text):
    assert not [c for c in reveal_line(text) if unicodedata.category(c) in ("Cc", "Zl", "Zp")]


def test_durations_are_read_in_every_spelling():
    spellings = [90, 90.0, "90", "90s", "1m30s", "1.5 min", " 1 Minute 30 Seconds "]
    assert {parse_duration(each) for each in spellings} == {90_000}


@pytest.mark.parametrize("bad", ["", "soon", "5 parsecs", "-5m", 0, -1, True, None, "5m30", float("nan"), 10**400])
def test_a_bad_duration_is_refused(bad):
    with pytest.raises(BadInput, match="not a duration"):
        parse_duration(bad)
