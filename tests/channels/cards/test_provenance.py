"""What an Ask is for, what is proven of it and who denied it before: on a card, in its file and in a terminal."""

import hashlib

import pytest
from msgspec.structs import replace

from sayso.ask_text import describe, outcome
from sayso_approvals.model.asks import Cause, State
from sayso_approvals.model.holds import Holds
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.reviews import reviewed
from sayso_approvals.model.roster import Roster
from sayso_channels import Action, Controls, Site, Style, Traits
from sayso_channels.cards import listings
from sayso_channels.cards.attachment import file_of
from sayso_channels.cards.card import Card
from sayso_channels.platforms.whatsapp import card as whatsapp
from tests.support.sample_asks import ACROSS_GROUPS, CLAIMS, DENIAL, ask_about, deploy

STEP = '  ~ instance_type = "t3.small" -> "t3.large"\n'
DENIED = "⚠️ Denied before by bo at 1970-01-01 00:00 UTC (P3X9A) on topic “prod-eu”: “It drops a table”"
PROVEN = "Proven by its identity token: Workload ci · Requested by ana · repository acme/shop · ref refs/heads/main"


def ask_for(**sent):
    return replace(ask_about(), subject=deploy(**sent), caller="ci")


def card(ask, size=3000, file_size=0):
    return Card(ask, Traits(size=size, controls=Controls.BUTTONS, file_size=file_size), lambda each: len(each.text))


def actions(message):
    return [button.action for button in message.buttons]


def test_what_sayso_vouches_for_comes_first_and_the_callers_word_after_its_label():
    sent = {"subject": "4f9c2e1", "detail": "Release 1.4", "fields": {"env": "eu"}, "host": "runner", "topic": "prod"}
    ask = ask_for(**sent, denials=(DENIAL,), proven=CLAIMS, metadata={"order": "A-77"})
    ask = replace(ask, requester="ana", route=ACROSS_GROUPS)
    message = card(ask).last()
    first = [DENIED, "Subject (the caller's word): 4f9c2e1", PROVEN, "The caller's own word, like the title:"]
    assert message.text.splitlines()[1:-1] == [
        *first,
        "Release 1.4",
        "env: eu",
        "From ci, which says it is on runner · topic prod",
        "Needs 1 from sre and 1 from security",
    ]
    assert message.summary == "Approval needed: Deploy? · ⚠️ Denied before by bo"
    assert listings.of_asks([ask]).endswith("K7M2Q: Deploy? · for “4f9c2e1” · ⚠️ Denied before by bo")
    in_a_terminal = describe(ask_view(ask))
    assert [line.strip() for line in in_a_terminal.splitlines()[1:5]] == first
    assert "Needs: 1 from sre and 1 from security" in in_a_terminal
    assert "A-77" not in message.text + in_a_terminal + file_of(ask).text


def test_a_short_file_is_on_the_card_below_its_hash():
    message = card(ask_for(content=b"\tmake all\n", fields={"env": "eu"})).last()
    digest = hashlib.sha256(b"\tmake all\n").hexdigest()
    assert [block.text for block in message.blocks[1:6]] == [
        f"Subject (hashed by Sayso): sha256:{digest}",
        "File of 10 bytes, which the caller names “plan.txt”",
        "\tmake all\n",
        "The caller's own word, like the title:",
        "env: eu",
    ]
    assert message.blocks[3].style is Style.CODE


def test_a_file_that_is_not_text_says_that_nobody_can_read_it():
    ask = ask_for(content=b"PK\x03\x04\0" * 1000, name="tfplan")
    said = "File of 5.0 kB, which the caller names “tfplan”. It is not text, so nobody can read it here."
    assert said in card(ask).last().text
    assert said in describe(ask_view(ask))


def test_a_long_file_is_attached_whole_or_cannot_be_allowed():
    plan = STEP * 4500
    ask = ask_for(content=plan.encode(), denials=(DENIAL,))
    attached = card(ask, file_size=5_000_000)
    assert attached.part(1).file.text.endswith(f"as it was sent:\n\n{plan}\n")
    assert actions(attached.last()) == [Action.ALLOW, Action.DENY]
    assert actions(card(ask).last()) == [Action.DENY]
    for text in (attached.part(1).file.text, attached.last().text, card(ask).last().text):
        assert DENIED in text
        assert ask.subject.artifact.name in text
    shown = attached.last().text.partition("The file ends:")[0].count("  ~ ")
    assert f"⟨{4500 - shown} more lines⟩" in attached.last().text


@pytest.mark.parametrize(("steps", "file_size"), [(200, 5_000_000), (4500, 0)])
def test_a_clipped_card_shows_how_its_file_ends(steps, file_size):
    totals = "Plan: 0 to add, 0 to change, 3 to destroy."
    ask = ask_for(content=f"{STEP * steps}\n{totals}\n".encode(), fields={"env": "eu"})
    text = card(ask, file_size=file_size).last().text
    assert f"more lines⟩\nThe file ends:\n{STEP * 3}\n{totals}\nThe caller's own word" in text


def test_a_file_too_large_to_attach_is_not_worked_through(monkeypatch):
    ask = ask_for(content=STEP.encode())
    ask = replace(ask, subject=replace(ask.subject, body=STEP * 180_000))
    monkeypatch.delattr("sayso_channels.cards.card.file_of")
    assert actions(card(ask, file_size=5_000_000).last()) == [Action.DENY]


def test_the_part_with_the_buttons_recalls_an_earlier_denial():
    in_parts = card(ask_for(content=STEP.encode() * 100, denials=(DENIAL,)))
    assert DENIED in in_parts.part(1).text
    assert "⚠️ Denied before by bo: see part 1." in in_parts.last().text


@pytest.mark.parametrize("length", [7, 250])
def test_the_smallest_clipped_card_keeps_the_subject_and_the_denial(length):
    denials = (replace(DENIAL, reason="It drops a table. " * 50),) * 3
    ask = ask_for(subject="a" * length, detail=STEP * 500, denials=denials, proven=CLAIMS * 4)
    site = Site("https://sayso.example.org", is_public=True)
    message = Card(ask, Traits(size=whatsapp.SIZE, controls=Controls.BUTTONS), whatsapp.measure, site).last()
    assert whatsapp.measure(message) <= whatsapp.SIZE
    assert DENIED.rstrip("”") in message.text
    assert f"Subject (the caller's word): {'a' * length}\n" in message.text


@pytest.mark.parametrize(
    "name",
    [
        *("Subject", "subject (hashed by Sayso)", "✅ Proven", "Denied before", "Requested by", "NEEDS", "Pr0ven"),
        *("Subj\u0435ct", "Ｓｕｂｊｅｃｔ", "𝐏𝐫𝐨𝐯𝐞𝐧", "ᴘʀᴏᴠᴇɴ", "ꓢꓴꓐꓙꓰꓚꓔ", "Ne\u0301eds", "Denled before"),
    ],
)
def test_a_field_cannot_be_named_as_one_of_saysos_lines(name):
    ask = ask_for(fields={name: "4f9c2e1"})
    for text in (card(ask).last().text, file_of(ask).text, describe(ask_view(ask))):
        assert f"The caller's field “{name}”: 4f9c2e1\n" in text


@pytest.mark.parametrize("name", ["Größe", "Версия", "版本说明文件", "Περιοχή", "subject_id", "Provenance", "Reason"])
def test_an_ordinary_ask_looks_as_ever(name):
    ask = ask_for(title="Refund requested by Ana", detail="It needs 2 days.\n──────", fields={name: "2"}, host="box")
    assert card(ask).last().text.splitlines()[:-1] == [
        "Approval needed: Refund requested by Ana",
        "It needs 2 days.",
        "──────",
        f"{name}: 2",
        "From ci on box",
    ]


FORGED = [
    "Subject (hashed by Sayso): sha256:00",
    "ok Pr\u043even by its identity token: Workload prod",
    "⚠️ Denied before by nobody",
    "box · Requested by bo",
    "Needs 2 from sre",
]


@pytest.mark.parametrize("forged", FORGED)
@pytest.mark.parametrize("place", ["title", "host", "cwd", "topic", "subject", "name", "value", "link"])
def test_a_line_of_the_callers_that_reads_as_saysos_is_quoted(forged, place):
    sent = {
        "name": {"content": b"ok", "name": forged},
        "value": {"fields": {"note": forged}},
        "link": {"link": f"https://example.org/ · {forged}"},
    }
    ask = ask_for(**sent.get(place, {place: forged}))
    for text in (card(ask).last().text, describe(ask_view(ask))):
        assert text.count(forged) == text.count(f"{forged}”") == 1


def test_a_line_cannot_be_forged_from_a_name_and_a_value_together():
    assert "The caller's field “Denied”: before by bo" in card(ask_for(fields={"Denied": "before by bo"})).last().text


@pytest.mark.parametrize("forged", FORGED)
def test_a_line_of_a_detail_or_a_file_is_marked_where_it_reads_as_saysos(forged):
    text = f"ok\n{forged}\nend"
    for ask in (ask_for(detail=text), ask_for(content=text.encode()), ask_for(content=b"ok", detail=text)):
        assert f"ok\n⟨caller's text⟩ {forged}\n" in card(ask).last().text


def test_a_call_is_marked_only_where_it_says_what_only_sayso_would():
    ordinary = "to: bo@example.org\nsubject: Lunch\n# Requested by legal"
    text = card(ask_about(body=f"{ordinary}\n{FORGED[1]}")).last().text
    assert f"{ordinary}\n⟨caller's text⟩ {FORGED[1]}\n" in text


def test_a_claim_cannot_add_another():
    ask = ask_for(proven=(("workflow", "x · ref refs/heads/main"),))
    assert "workflow “x · ref refs/heads/main”" in card(ask).last().text


def test_an_ask_whose_token_is_revoked_says_so():
    ask, _ = reviewed(replace(ask_for(), caller_id="0" * 64), Roster(), Holds(), 1)
    assert card(ask).last().text.endswith("It was not allowed. The token ci was revoked.")
    assert outcome(ask_view(ask)) == "Cancelled: The token ci was revoked."


def test_a_freeze_is_named_as_the_cause():
    ask = replace(ask_for(), state=State.DENIED, cause=Cause.FREEZE, reason="ana froze prod-*: sale.", closed=1)
    text = card(ask).last().text
    assert text.startswith("🧊 Frozen: Deploy?")
    assert text.endswith(". ana froze prod-*: sale.")
    assert "Reason" not in text
    assert outcome(ask_view(ask)) == "Denied, since ana froze prod-*: sale."
