"""`sayso channels`, and the editing and checking behind it."""

import stat
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager

import pytest
from msgspec import structs

from channel_contracts.rigs import telegram
from channel_contracts.rigs.discord import DiscordRig
from channel_contracts.rigs.matrix import MatrixRig
from channel_contracts.rigs.mattermost import MattermostRig
from channel_contracts.rigs.slack import SlackRig
from channel_contracts.rigs.whatsapp import WhatsAppRig
from channel_contracts.waiting import until
from sayso.config import channel_edits
from sayso.config.channel_checks import check_channel
from sayso.config.channel_edits import add_channel, draft, remove_channel, why_read_only
from sayso.config.config import Config
from sayso.config.home import Home
from sayso_base.errors import BadInput, Conflict
from sayso_channels import Action, Secret, TwoWay
from sayso_channels.platforms import registry
from sayso_channels.platforms.guides import GUIDES
from tests.support.chats import Phone
from tests.support.terminal import Terminal

pytestmark = pytest.mark.slow

BOT = {"type": "telegram", "bot_token": "1:secret", "api_url": "http://127.0.0.1:1"}
MINE = """\
# At the top.
[channels.screen]
type = "terminal"

# About the limits.
[limits]
pending_per_caller = 5  # plenty
"""


@asynccontextmanager
async def started(rig):
    await rig.start()
    try:
        yield rig
    finally:
        await rig.stop()


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "own")


def saved(home, text):
    home.create()
    home.config.write_bytes(text.encode())


def stored(home):
    return sorted(file.read_text().strip() for file in home.path.glob("secrets/*"))


@pytest.mark.parametrize("text", [MINE, "\ufeff" + MINE.replace("\n", "\r\n"), MINE.rstrip()])
def test_adding_and_removing_keep_the_comments_where_they_were(home, text):
    saved(home, text)
    add_channel(home, "my.phone", BOT)
    assert home.config.read_text().startswith(MINE)
    assert "1:secret" not in home.config.read_text()
    assert Config(home).channel("my.phone").settings.bot_token.reveal() == "1:secret"
    assert [stat.S_IMODE(file.stat().st_mode) for file in home.path.glob("secrets/*")] == [0o600]
    remove_channel(home, "screen")
    remove_channel(home, "my.phone")
    assert home.config.read_text().strip() == "# At the top.\n" + MINE.partition("\n\n")[2].strip()
    assert stored(home) == []


@pytest.mark.parametrize("text", ['channels = { a = { type = "terminal" } }\n', 'channels.a.type = "terminal"\n'])
def test_other_spellings_of_the_table_can_be_edited(home, text):
    saved(home, text)
    add_channel(home, "phone", BOT)
    remove_channel(home, "a")
    assert Config(home).channel_names == ["phone"]


@pytest.mark.parametrize(
    ("name", "more", "said"),
    [
        ("../out", {}, "Name a channel"),
        ("Screen", {}, "already"),
        ("phone", {"bot_tokn": "x"}, "Did you mean 'bot_token'"),
        ("phone", {"rooms": ["general"]}, "not a group's id"),
        ("phone", {"rooms": None}, "cannot be written"),
        ("phone", {"bot_token": "\udcff"}, "cannot be written"),
    ],
)
def test_a_bad_channel_changes_nothing(home, name, more, said):
    saved(home, MINE)
    with pytest.raises((BadInput, Conflict), match=said):
        add_channel(home, name, BOT | more)
    assert home.config.read_text() == MINE
    assert stored(home) == []


def test_an_interrupted_replacement_leaves_the_old_secret(home, monkeypatch):
    add_channel(home, "phone", BOT)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(channel_edits, "_save", interrupt)
        add_channel(home, "phone", BOT | {"bot_token": "2:new"}, replace=True)
    assert stored(home) == ["1:secret"]
    add_channel(home, "phone", BOT | {"bot_token": "2:new"}, replace=True)
    assert stored(home) == [Config(home).channel("phone").settings.bot_token.reveal()] == ["2:new"]


def test_edits_made_together_are_all_kept(home):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda number: add_channel(home, f"phone{number}", BOT), range(6)))
    assert len(Config(home).channel_names) == len(stored(home)) == 6


def test_a_channel_that_is_needed_stays_and_so_does_a_persons_own_file(home):
    saved(home, '[channels.screen]\ntype = "terminal"\n[audit]\nnotify = "screen"\n')
    (home.path / "secrets").mkdir()
    (home.path / "secrets" / "mine").write_text("1:mine")
    add_channel(home, "phone", BOT | {"bot_token": {"file": "secrets/mine"}})
    home.policy.write_text('[[route]]\nchannels = ["phone"]\n')
    for name, said in (("screen", "audit.notify"), ("phone", "route"), ("phon", "Did you mean 'phone'")):
        with pytest.raises((BadInput, Conflict), match=said):
            remove_channel(home, name)
    home.policy.unlink()
    remove_channel(home, "phone")
    assert stored(home) == ["1:mine"]


def test_a_read_only_config_is_left_alone(home):
    saved(home, MINE)
    assert why_read_only(home) == ""
    home.config.chmod(0o444)
    with pytest.raises(Conflict, match="read-only"):
        add_channel(home, "phone", BOT)


@pytest.mark.parametrize("kind", registry._BUILT_IN)
def test_each_guide_fits_its_adapter(kind):
    adapter = registry.adapter_for(kind)
    guide = GUIDES[kind]
    keys = {field.name: field for field in structs.fields(adapter.Settings)}
    assert guide.is_two_way is issubclass(adapter, TwoWay)
    assert {key for key in keys if keys[key].required} - {"type"} <= {f.key for f in guide.fields if f.is_required}
    for field in guide.fields:
        assert field.is_secret is (keys[field.key].type in (Secret, Secret | None))


@pytest.mark.parametrize(
    ("rig_class", "key", "link"),
    [
        (Phone, "bot_token", "https://t.me/sayso_test_bot?start=CODE"),
        (SlackRig, "app_token", "https://slack.com/app_redirect?app=A0APP&team=T0TEAM"),
        (DiscordRig, "bot_token", "https://discord.com/users/"),
        (MattermostRig, "bot_token", ""),
        (WhatsAppRig, "access_token", "https://wa.me/15550100199?text=pair%20CODE"),
        (MatrixRig, "password", "https://matrix.to/#/@"),
    ],
)
async def test_a_check_tells_right_from_wrong_and_leaves_nothing(home, rig_class, key, link):
    async with started(rig_class()) as rig:
        right = await check_channel(draft(home, "chat", rig.config()), "chat")
        wrong = await check_channel(draft(home, "chat", rig.config() | {key: "1:mistaken"}), "chat")
    assert right.problem == ""
    assert right.is_verified is True
    assert right.bot
    assert right.deep_link("CODE").startswith(link)
    assert key in wrong.problem
    assert "mistaken" not in wrong.problem
    assert not wrong.may_pass
    assert not rig.attempts
    assert not rig.rejected
    assert not home.path.exists()


async def test_a_check_finds_a_webhook_and_tells_an_outage_from_a_wrong_token(home):
    async with started(Phone()) as phone:
        phone.webhook = True
        config = draft(home, "phone", phone.config())
        assert "has a webhook" in (await check_channel(config, "phone")).problem
    gone = await check_channel(config, "phone")
    assert gone.may_pass
    assert "cannot be reached" in gone.problem


async def test_a_script_can_take_every_step(machine):
    async with started(Phone()) as phone:
        add = ("channels", "add", "telegram", "--name", "phone", "--set", f"api_url={phone.url}")
        assert "--from-stdin bot_token" in (await machine.cli(*add)).err
        wrong = await machine.cli(*add, "--from-env", "bot_token=BOT", "--json", BOT="1:mistaken")
        assert wrong.code == 1
        assert wrong.json["added"] is False
        assert stored(machine.home) == []
        added = await machine.cli(*add, "--from-stdin", "bot_token", "--json", stdin=f"\ufeff{telegram.TOKEN}\r\n")
        assert added.code == 0
        assert added.json["bot"] == "@sayso_test_bot"
        assert (await machine.cli("channels", "--json")).json[0]["healthy"] is None

        await machine.up()
        pairing = await machine.cli("pair")
        assert f"https://t.me/sayso_test_bot?start={pairing.out.split()[1]}" in pairing.err
        me = await phone.user("me")
        await phone.say(me, pairing.out.strip())
        await phone.shows(me, "Paired")
        tested = await machine.cli("channels", "test", "phone")
        assert tested.code == 0
        assert "on its way to owner" in tested.out
        await phone.shows(me, "A test from Sayso")
        assert "polling" not in machine.sayso.err

        file = machine.folder / "token"
        file.write_text("2:unchecked\n")
        await machine.cli(*add, "--replace", "--no-check", "--from-file", f"bot_token={file}")
        assert stored(machine.home) == ["2:unchecked"]
        assert (await machine.cli("channels", "remove", "phone", "--json")).json["removed"]
        assert "channels" not in tomllib.loads(machine.home.config.read_text())


async def test_an_open_ask_outlives_a_channel_coming_and_another_going(machine, slack):
    async def healthy(*names):
        listed = (await machine.admin("GET", "status"))["channels"]
        return [(each["name"], each["healthy"]) for each in listed] == [(name, True) for name in names]

    await machine.up()
    at_work = await slack.enrol(machine, "owner")
    asking = await machine.start("ask", "Still there?", "--json")
    await slack.shows(at_work, "Still there?")
    async with started(Phone()) as phone:
        add = ("channels", "add", "telegram", "--set", f"api_url={phone.url}", "--from-stdin", "bot_token")
        assert (await machine.cli(*add, stdin=telegram.TOKEN)).code == 0
        assert (await machine.cli("channels", "remove", "team")).code == 0
        await until(lambda: healthy("telegram"), 60)
        me = await phone.enrol(machine, "owner")
        await phone.tap(me, await phone.shows(me, "Still there?"), Action.ALLOW)
        done = await asking.done()
    assert done.code == 0
    assert [vote["channel"] for vote in done.json["votes"]] == ["telegram"]


async def test_at_a_terminal_add_asks_for_what_is_missing_unless_the_name_is_taken(machine):
    async with started(Phone()) as phone:
        add = ("channels", "add", "telegram", "--set", f"api_url={phone.url}")
        async with aclosing(await Terminal(machine).start(*add)) as screen:
            await screen.answer("@BotFather.*Bot token")
            await screen.answer("cannot work without that.*Bot token", telegram.TOKEN)
            assert await screen.done() == 0
            assert telegram.SECRET not in screen.text
        async with aclosing(await Terminal(machine).start(*add)) as screen:
            assert await screen.done() == 1
            assert "--replace" in screen.text
            assert "BotFather" not in screen.text
    assert stored(machine.home) == [telegram.TOKEN]


async def test_a_secret_given_in_the_wrong_place_is_not_repeated(machine):
    done = await machine.cli("channels", "add", "telegram", "--from-stdin", "bot_token=1:hunter2")
    assert done.code == 2
    assert "takes a key alone" in done.err
    assert "hunter2" not in done.err
