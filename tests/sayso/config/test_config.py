import subprocess
import sys

import pytest

from sayso.config.config import Config
from sayso.config.home import Home
from sayso_base.errors import BadInput

SLACK = '[channels.my-team]\ntype = "slack"\nbot_token = "xoxb-1"\napp_token = "xapp-1"\n'


def load(tmp_path, text, encoding="utf-8", **environ):
    (tmp_path / "config.toml").write_bytes(text.encode(encoding))
    config = Config(Home(tmp_path), environ)
    return config, [config.channel(name).settings for name in config.channel_names]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, encoding):
    _, [slack] = load(tmp_path, f'# é\n{SLACK}rooms = "C1"\n'.replace("\n", "\r\n"), encoding)
    assert slack.bot_token.reveal() == "xoxb-1"
    assert slack.rooms == ("C1",)


def test_the_environment_overrides_any_key(tmp_path):
    overrides = {
        "LIMITS__PENDING_PER_CALLER": "7",
        "CHANNELS__MY_TEAM__BOT_TOKEN": "b",
        "CHANNELS__MY_TEAM__ROOMS": "C1, C2",
    }
    config, [slack] = load(tmp_path, SLACK, **{f"SAYSO_{name}": value for name, value in overrides.items()})
    assert config.limits.pending_per_caller == 7
    assert slack.bot_token.reveal() == "b"
    assert slack.rooms == ("C1", "C2")


def test_a_secret_may_be_in_a_file_or_a_variable_and_has_no_repr(tmp_path, monkeypatch):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    monkeypatch.setenv("APP", "from-env")
    _, [slack] = load(tmp_path, SLACK.replace('"xoxb-1"', '{ file = "token" }').replace('"xapp-1"', '{ env = "APP" }'))
    assert slack.bot_token.reveal() == "from-file"
    assert slack.app_token.reveal() == "from-env"
    assert "from-" not in repr(slack)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[reddis]", "unknown key 'reddis'. Did you mean 'redis'?"),
        (SLACK.replace("bot_token", "bot-token"), "'channels.my-team.bot-token'. Did you mean 'bot_token'?"),
        (
            SLACK.replace('"slack"', '"slak"'),
            "channels.my-team.type: There is no channel type 'slak'. Did you mean 'slack'?",
        ),
        (SLACK.replace('bot_token = "xoxb-1"', ""), "channels.my-team: Add the missing key `bot_token`"),
        (SLACK.replace('app_token = "xapp-1"', ""), "add app_token"),
        (SLACK.replace('"xoxb-1"', '{ env = "NOT_SET" }'), "bot_token: The environment variable NOT_SET is not set"),
        (SLACK.replace('"xoxb-1"', '{ evn = "A" }'), "channels.my-team.bot_token: A secret is a string"),
        (SLACK + 'rooms = ["#ops"]', "'#ops' in rooms is not an id"),
        ('[gateway]\nlisten = "localhost"', "gateway: listen must look like"),
        ('[limits]\npending_per_caller = "many"', "limits.pending_per_caller: Expected `int`"),
        ("[redis]\nurl = “x”", "line 2, column 7). Use straight quotes"),
    ],
)
def test_bad_config_names_the_file_the_key_and_the_cure(tmp_path, text, message):
    with pytest.raises(BadInput, match=r"config\.toml") as error:
        load(tmp_path, text)
    assert message in str(error.value)
    assert "xoxb-1" not in str(error.value)


def test_a_misspelt_variable_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"SAYSO_REDIS__ULR.*Did you mean 'url'"):
        load(tmp_path, "", SAYSO_REDIS__ULR="x")


@pytest.mark.parametrize(
    ("module", "unwanted"), [("sayso", "msgspec"), ("sayso.cli", "aiohttp"), ("sayso.server.roles", "slack_sdk")]
)
def test_nothing_is_imported_before_it_is_needed(module, unwanted):
    code = f"import sys, {module}; print({unwanted!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
