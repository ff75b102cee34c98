"""What is particular to ntfy, Teams, WeCom and webhooks."""

import base64
import json

import jsonschema
import pytest
from aiohttp import web
from msgspec.structs import replace

from channel_contracts.rigs.ntfy import NtfyRig
from channel_contracts.rigs.teams import TeamsRig
from channel_contracts.rigs.webhook import SECRET, WebhookRig
from channel_contracts.stage import Stage
from sayso_approvals.model.answers import Answer
from sayso_base.errors import BadInput
from sayso_base.settings import shape
from sayso_channels import Site
from sayso_channels.platforms.poster import Reply
from sayso_channels.platforms.registry import adapter_for
from tests.support.checkout import SHARED
from tests.support.enrolled import open_ask
from tests.support.sample_asks import CLAIMS, DENIAL, deploy

CARD_SCHEMA = SHARED / "facts" / "adaptive-card-1.4.schema.json"


@pytest.fixture
async def on(request, approvals, tmp_path):
    async with Stage(request.param(), approvals, tmp_path) as stage:
        yield stage
    assert not stage.rig.rejected


def on_rig(rig):
    return pytest.mark.parametrize("on", [rig], indirect=True, ids=[""])


@on_rig(NtfyRig)
async def test_ntfy_replaces_its_notification_quietly_when_the_ask_closes(on):
    await on.start()
    ask = await on.ask('echo "\\\\"\n' * 420)
    await on.prompt("", ask)
    await on.answer_elsewhere(ask)
    await on.settled("", ask, "Allowed")
    prompt, outcome = (await on.rig.published())[-2:]
    assert outcome["sequence_id"] == prompt["sequence_id"]
    assert prompt["priority"] == 4
    assert outcome["priority"] == 2


@on_rig(NtfyRig)
async def test_a_tap_on_ntfys_notification_opens_the_asks_page(on):
    await on.start(site=Site("https://sayso.example.org", is_public=True))
    ask = await on.ask()
    await on.prompt("", ask)
    [prompt] = await on.rig.published()
    page = f"https://sayso.example.org/console/#/asks/{ask.code}"
    assert prompt["click"] == page
    assert prompt["message"].splitlines()[-2:] == ["Answer it in the console:", page]


@on_rig(NtfyRig)
async def test_a_notifier_can_tell_only_outcomes_and_then_is_no_delivery(on):
    await on.start(events="outcome")
    ask = await on.ask()
    await on.delivery(ask, "nobody")
    await on.answer_elsewhere(ask)
    await on.told("", "Allowed")
    assert not any("Approval needed" in each["title"] for each in await on.rig.published())


@pytest.mark.skipif(not CARD_SCHEMA.exists(), reason="the Adaptive Card schema is not beside the checkout")
@on_rig(TeamsRig)
async def test_teams_cards_meet_the_adaptive_card_schema(on):
    await on.start()
    ask = await on.ask("ls\n" * 60, link="https://example.org/run/1", fields=(("a", "b"),), flagged=("ls",))
    await on.prompt("", ask)
    await on.answer_elsewhere(ask)
    await on.told("", "Allowed")
    validator = jsonschema.Draft6Validator(json.loads(CARD_SCHEMA.read_text("utf-8-sig")))
    assert [validator.is_valid(card) for card in (*on.rig.cards, on.rig.cards[0] | {"typo": 1})] == [True, True, False]


@on_rig(WebhookRig)
async def test_a_webhook_carries_the_ask_and_leaves_out_what_is_too_large(on):
    await on.start(secret=f"whsec_{base64.b64encode(b'n' * 32).decode()} {SECRET}")
    small = await on.ask()
    large = await on.ask("x" * 50_000)
    await on.prompt("", large)
    await on.answer_elsewhere(small)
    await on.told("", "Allowed")
    facts = [(e["type"], e["data"]["id"], e["data"]["detail"], e["data"]["cut"]) for e in on.rig.events.values()]
    assert facts == [
        ("ask.pending", small.id, "git push --force", False),
        ("ask.pending", large.id, None, True),
        ("ask.allowed", small.id, "git push --force", False),
    ]


@on_rig(WebhookRig)
async def test_an_app_knows_its_ask_by_a_webhook_however_much_is_cut(on):
    await on.start()
    metadata = {"order": 77, "state": "m" * 4000}
    denials = (replace(DENIAL, reason="🙂" * 1000),) * 3
    subject = deploy(content=b"step\n" * 40_000, metadata=metadata, proven=CLAIMS, denials=denials)
    ask = await open_ask(on.approvals, subject=subject, detached=True, channels=[on.name])
    await on.prompt("", ask)
    await on.answer_elsewhere(ask, reason="🙂" * 1000)
    await on.told("", "Allowed")
    assert [event["type"] for event in on.rig.events.values()] == ["ask.pending", "ask.allowed"]
    for event in on.rig.events.values():
        data = event["data"]
        assert len(json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode()) <= 20_000
        assert data["cut"]
        assert data["metadata"] == metadata
        assert data["subject"] == subject.artifact.name
        assert data["file"] == {"name": "plan.txt", "size": 200_000, "shown": True}
        assert data["proven"] == dict(CLAIMS)
        assert "receipt" not in data
        assert "mmmm" not in data["text"]


@on_rig(WebhookRig)
async def test_a_webhook_is_never_told_that_a_question_was_allowed(on):
    await on.start()
    ask = await on.question("Yes", "No", title="Deploy?")
    await on.prompt("", ask)
    await on.answer_elsewhere(ask, answer=Answer(picks=(2,)))
    await on.told("", "Answered")
    pending, answered = on.rig.events.values()
    assert pending["type"] == "ask.pending"
    assert pending["data"]["takes_text"] is False
    assert answered["type"] == "ask.answered"
    assert answered["data"]["answer"]["chosen"] == ["No"]


@on_rig(WebhookRig)
@pytest.mark.parametrize(("status", "words"), [(307, "HTTP 307"), (410, "gets nothing more")])
async def test_a_webhook_follows_no_redirect_and_stops_when_it_is_gone(on, status, words):
    await on.start()
    on.rig.refused = lambda request: web.Response(status=status, headers={"Location": request.path})
    on.rig.refuse()
    assert words in (await on.delivery(await on.ask(), "failed")).problem
    assert on.rig.requests == 1
    assert on.rig.events == {}


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("soon", 5), ("Fri, 01 Jan 2100 00:00:00 GMT", 3600)])
def test_retry_after_is_read_in_both_its_forms(header, seconds):
    assert Reply(429, {"Retry-After": header}, {}).wait(5) == seconds


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"type": "teams", "url": "https://acme.webhook.office.com/webhookb2/hidden"}, "choose Workflows"),
        ({"type": "teams", "url": {"env": "NOT_SET"}}, "url: The environment variable NOT_SET is not set"),
        ({"type": "wecom", "url": "hidden"}, "url must be a whole address"),
        ({"type": "wecom", "url": "https://example.org/hidden"}, "with its ?key="),
        ({"type": "webhook", "url": "https://example.org", "secret": "hidden"}, "openssl rand"),
        ({"type": "ntfy", "url": "https://example.org/ops", "topic": "ops"}, "without the topic"),
        ({"type": "ntfy", "url": "https://example.org", "topic": "a b"}, "topic may have"),
        ({"type": "ntfy", "url": "https://example.org", "topic": 1, "events": ["denny"]}, "Did you mean 'deny'?"),
    ],
)
def test_bad_settings_give_the_cure_and_not_the_secret(table, words):
    with pytest.raises(BadInput) as error:
        shape(table, adapter_for(table["type"]).Settings, source="config.toml")
    assert words in str(error.value), error.value
    assert "hidden" not in str(error.value), error.value
