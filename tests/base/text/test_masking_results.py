import argparse
import http.cookiejar
import inspect
import tokenize
import urllib.request

import pytest

from sayso_base.text.masking import mask, mask_result

FILL = "aB3dE6gH9" * 8
FORMS = [
    *(start + FILL[:36] for start in ("ghp_", "github_pat_", "glpat-", "xoxb-", "xapp-", "sk-", "sk_live_", "npm_")),
    *(start + FILL for start in ("rk_test_", "whsec_", "pypi-", "hf_")),
    *("AKIA" + "A1" * 8, "ASIA" + "A1" * 8, "AIza" + FILL[:35], "sayso_" + "0f" * 24, "123456789:AA" + FILL[:33]),
    f"eyJ{FILL}.eyJ{FILL}.{FILL}",
]


@pytest.mark.parametrize("secret", FORMS)
def test_a_well_known_form_is_masked_anywhere(secret):
    assert mask_result(f"İ ({secret}) b") == mask(f"İ ({secret}) b") == "İ ([masked]) b"
    assert mask_result(f'"a\\n{secret}"') == '"a\\n[masked]"'


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("HOME=/root\nAPI_TOKEN={}\nTERM=xterm", "dummy-value-123"),
        ("İ\r\nDB_PASSWORD={}\r\n", "correcthorse"),
        ("PGPASSWORD={}\n", "a&b(c;9xyz"),
        ("DB_PASSWORD={}\n", "p@ss!w0rd"),
        ('declare -x CLIENT_SECRET="{}"', "two words"),
        ("     3\texport STRIPE_KEY={}", "dummy-value-123"),
        ('["API_TOKEN={}", "A=b"]', "dummy-value-123"),
        ('{{"accessToken": "{}"}}', "dummy-value-123"),
        ('{{\\"api_key\\":\\"{}\\"}}', "dummy-value-123"),
        ("  password: {}\n", "hunter2hunter"),
        ("PAGE_TOKEN={}\n", "dummy-value-123"),
        ('"facebook_page_token": "{}"', "dummy-value-123"),
        ("aws_secret_access_key = {}", "/" + FILL[:39]),
        ("//registry.example/:_authToken={}", "0a1b2c3d-4e5f"),
        ("GET /a?token={}&b=1", "abcdef123"),
        ("run --password={} x", "abcdef123"),
        ("postgres://app:{}@db/app", "hunter2"),
        ("> Authorization: Bearer {}", "dummy-value-123"),
        ("Authorization: Basic {}", "ZHVtbXk6ZHVtbXk="),
        ("https://hooks.slack.com/services/{}", "T000/B000/aB3dE6"),
    ],
)
def test_a_value_after_a_secrets_name_is_masked(line, secret):
    masked = line.format("[masked]")
    assert mask_result(line.format(secret)) == mask_result(masked) == masked


@pytest.mark.parametrize("line", ["{}\n", "{}\r\n", "{}\\n", "    12\t{}\n", "+{}\n", '    "{}\\n"\n', "{} "])
def test_a_private_key_is_masked_however_it_is_printed(line):
    def key(*body):
        rows = ["-----BEGIN RSA PRIVATE KEY-----", "Proc-Type: 4,ENCRYPTED", *body, "-----END RSA PRIVATE KEY-----"]
        return "".join(map(line.format, [*rows, FILL]))

    assert mask_result(key(FILL[:64], FILL[1:65], "aB3dE6==")) == key(*["[masked]"] * 3)


@pytest.mark.parametrize(
    "code",
    [
        "token = next_token",
        "login(user, password=password1, token=self.oauth2_token)",
        'API_TOKEN = os.environ["API_TOKEN"]',
        "API_TOKEN=$(cat file)\nAPI_TOKEN=${OTHER}\nAPI_TOKEN=$OTHER_ONE",
        "API_TOKEN=your-token-here\nAPI_TOKEN=\nPASSWORD=changeme",
        "dict(API_TOKEN=api_token, SECRET=settings.SECRET)",
        "private_key: Ed25519PrivateKey\n",
        "if token == 'utf8-sig-16':",
        'password = "password"',
        'redis://[[username]:[password]]@localhost publicKeyToken="1a2b3c4d5e6f"',
        '{"nextPageToken": "CiAKGjBpNDd2Nmp2", "NextToken": "abc123def456"} ?page_token=abc123def456',
        '"jsonwebtoken": "9.0.0-beta.1", "gtoken": "^7.0.0-rc1"',
        'CACHE_KEY = "users-v2-list"',
        "MAX_TOKEN=100000\nPWD=/home/dev\nOLD_PWD=/home/dev2",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        'f"postgres://{user}:{password}@{host}" "http://joe:password@proxy"',
        'f"Bearer {token}" # Bearer authentication',
        'if line == "-----BEGIN PRIVATE KEY-----":\n    return parse(line)',
        *(pytest.param(inspect.getsource(each), id=each.__name__) for each in (argparse, http.cookiejar, tokenize)),
        pytest.param(inspect.getsource(urllib.request), id="urllib"),
    ],
)
def test_source_code_is_left_alone(code):
    assert mask_result(code) == code
