import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sayso_approvals.model.asks import Choice, State, Vote
from sayso_approvals.model.stakes import as_fields
from sayso_base.text.visible import reveal
from sayso_channels import Action, Controls, Site, Style, Traits
from sayso_channels.cards.card import CONTINUES, Card
from tests.support.sample_asks import ask_about


def measure(message):
    return len(message.text.encode())


def card(ask, size=3000):
    return Card(ask, Traits(size=size, controls=Controls.BUTTONS), measure)


def test_padding_and_hidden_characters_are_visible_in_every_field():
    odd = "a\u200b" + "\xa0" * 300 + "b"
    fields = dict.fromkeys(("title", "body", "link", "topic", "agent", "host", "cwd"), odd)
    ask = ask_about(**fields, fields=((odd, odd),), flagged=(odd[:-1],))
    message = card(replace(ask, state=State.DENIED, reason=odd, caller=odd)).last()
    assert not re.search("[\u200b\xa0]", message.text + message.summary)
    assert message.text.count("a⟨U+200B⟩⟨U+00A0 ×300⟩") == 12


def test_a_line_break_in_a_title_cannot_forge_a_line_of_the_card():
    assert "\nWhy it is risky: it is not" not in card(ask_about(title="Hi\nWhy it is risky: it is not")).last().text


def test_a_plain_ask_has_no_shell_or_risk_wording():
    ask = ask_about(
        title="Refund?", tool="", explanation=None, fields=(("cents", "9000"),), link="https://example.org/1"
    )
    text = card(ask).last().text + card(replace(ask, state=State.EXPIRED)).last().text
    assert "cents: 9000" in text
    assert "https://example.org/1" in text
    assert not re.search("risk|command|run", text)


@seed(7)
@settings(database=None, deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "rm -r x ", "界", "\n", " ", "\u200b", "b\n"]), st.integers(1, 600)), max_size=8
    ),
    st.sampled_from([1024, 2000, 3000]),
    st.integers(1, 200),
)
def test_a_card_fits_and_either_shows_everything_or_offers_no_allow(runs, size, title):
    body = "x" + "".join(piece * count for piece, count in runs)
    ask = ask_about(body=body, title="题" * title)
    open_card = card(ask, size)
    messages = [*(open_card.part(number + 1) for number in range(open_card.leading)), open_card.last()]
    vote = Vote(person_id="1", person="名" * 64, choice=Choice.DENY, channel="c", at=1)
    closed = card(replace(ask, state=State.DENIED, votes=(vote,), reason="界" * 1000), size)
    assert len(messages) <= 4
    assert max(map(measure, [*messages, closed.last(), closed.brief(), closed.bare()])) <= size
    assert closed.leading == open_card.leading
    assert closed.last().buttons == ()
    assert (Action.ALLOW in [button.action for button in messages[-1].buttons]) == open_card.whole
    if open_card.whole:
        pieces = [block.text for message in messages for block in message.blocks if block.style is Style.CODE]
        assert "\n".join(pieces).replace(f"{CONTINUES}\n", "") == reveal(body)


@pytest.mark.parametrize("lines", [1, 70, 400, 9000])
@pytest.mark.parametrize("controls", [Controls.NONE, Controls.BUTTONS])
def test_an_open_card_that_cannot_allow_links_to_the_asks_page(controls, lines):
    ask = ask_about(body="echo hello\n" * lines)
    site = Site("http://127.0.0.1:7463")
    pending, denied = (
        Card(each, Traits(size=2048, controls=controls), measure, site).last()
        for each in (ask, replace(ask, state=State.DENIED))
    )
    can_allow = any(button.action is Action.ALLOW for button in pending.buttons)
    links = [block.text for block in (*pending.blocks, *denied.blocks) if block.style is Style.LINK]
    assert links == ([] if can_allow else ["http://127.0.0.1:7463/console/#/asks/K7M2Q"])
    assert measure(pending) <= 2048
    assert pending.page == ""


STAKES = ("Loses uncommitted edits to 2 files: src/a.ts, README.md", "Deletes from api.example.com")


def ask_with_stakes(stakes, body="git reset --hard"):
    return ask_about(body=body, stakes=stakes, fields=(*as_fields(stakes), ("File", "It is new.")))


def test_the_stakes_lead_the_card_once_and_are_in_its_notification():
    message = card(ask_with_stakes(STAKES)).last()
    assert message.blocks[1].text == f"At stake:\n• {STAKES[0]}\n• {STAKES[1]}"
    assert message.blocks[2].text == "git reset --hard"
    assert message.text.count("At stake") == 1
    assert STAKES[0] in message.summary
    assert message.data["stakes"] == list(STAKES)
    assert message.data["fields"] == {"File": "It is new."}


def test_a_card_with_nothing_at_stake_says_nothing_of_stakes():
    message = card(ask_with_stakes(())).last()
    assert "At stake" not in message.text
    assert "stakes" not in message.data


def test_long_stakes_leave_the_command_in_the_first_message():
    stakes = tuple(f"Loses {number} " + "界" * 290 for number in range(5))
    blocks = card(ask_with_stakes(stakes), size=1000).last().blocks
    assert blocks[1].text.startswith("At stake:\n• Loses 0")
    assert blocks[1].text.endswith("And more")
    assert blocks[2].text == "git reset --hard"


def test_stakes_never_keep_a_call_from_being_allowed():
    stakes = ("Loses " + "a" * 290,) * 2
    longest = max(length for length in range(2500, 4000, 10) if card(ask_with_stakes((), "x" * length), 1000).whole)
    assert card(ask_with_stakes(stakes, "x" * longest), 1000).whole


def test_a_card_that_is_too_long_still_leads_with_its_stakes():
    message = card(ask_with_stakes(STAKES, "echo step\n" * 5000)).last()
    assert STAKES[0] in message.blocks[1].text
