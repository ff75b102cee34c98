"""Adapters that are broken on purpose, each in one respect."""

import asyncio
import logging
import uuid
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from unittest import mock

from channel_contracts.rigs.slack import SlackHttpRig
from sayso_channels import (
    Action,
    Block,
    Button,
    ChannelError,
    Message,
    Permanent,
    Retryable,
    RetryAfter,
    Style,
    Tap,
    Typed,
    Unauthorized,
)
from sayso_channels.platforms.slack import card, events
from sayso_channels.platforms.slack.adapter import Slack
from sayso_channels.platforms.webhook import Webhook


def sends(change):
    """Each message goes through `change` on its way out."""

    class Broken(Slack):
        async def post(self, place, message, key):
            return await super().post(place, change(message), key)

    return Broken


def rewrites(change):
    """Likewise each block's text. A block that comes back empty is dropped."""
    return sends(lambda m: replace(m, blocks=tuple(Block(b.style, change(b)) for b in m.blocks if change(b))))


def hears(change):
    """Each event goes through `change(event, adapter)`, which may drop it."""

    class Broken(Slack):
        posted = ()

        async def post(self, place, message, key):
            self.posted += (await super().post(place, message, key),)
            return self.posted[-1]

        async def listen(self, inbox):
            async def receive(event):
                return await inbox.receive(event) if (event := change(event, self)) else ""

            await super().listen(mock.Mock(receive=receive, listening=inbox.listening))

    return Broken


def hears_typed(**changes):
    return hears(lambda event, _: replace(event, **changes) if isinstance(event, Typed) else event)


def hears_taps(change):
    return hears(lambda event, adapter: change(event, adapter) if isinstance(event, Tap) else event)


def mistakes(error, instead):
    """It takes one kind of failure for another, or for success."""

    class Broken(Slack):
        async def post(self, place, message, key):
            with suppress(error):
                return await super().post(place, message, key)
            if instead:
                raise instead("mistaken")
            return "1.0"

        async def update(self, place, ref, message):
            with suppress(error):
                await super().update(place, ref, message)

    return Broken


def patches(module, name, wrap):
    """One of the adapter's own functions is swapped while it is open."""

    class Broken(Slack):
        async def open(self):
            self._patch = mock.patch.object(module, name, wrap(getattr(module, name)))
            self._patch.start()
            await super().open()

        async def close(self):
            self._patch.stop()
            await super().close()

    return Broken


def _unwrapped(body):
    event = {key: value for key, value in body["event"].items() if key not in ("subtype", "bot_id")}
    return body | {"event": event | event.get("message", {})}


def _swapped(tap, _):
    choice, _, ask_id = tap.data.partition(":")
    return replace(tap, data=f"{'deny' if choice == 'allow' else 'allow'}:{ask_id}")


def _half_the_file(message):
    if message.file is None:
        return message
    return replace(message, file=replace(message.file, text=message.file.text[:5000]))


def _as_markup(block):
    return {"type": "section", "text": {"type": "mrkdwn", "text": block.text}}


UsesMarkup = patches(card, "_block", lambda _: _as_markup)
HearsBotsAndEdits = patches(events, "typed", lambda typed: lambda body, bot: typed(_unwrapped(body), bot))
SwapsButtons = hears_taps(_swapped)
TakesEveryoneForOne = hears(lambda event, _: replace(event, account="T0TEAM:U0001"))
AlwaysOffersAllow = sends(lambda m: replace(m, buttons=(Button(Action.ALLOW, "Allow", "allow"),)))


class NeverEdits(Slack):
    async def update(self, place, ref, message):
        pass


class PostsTwice(Slack):
    async def post(self, place, message, key):
        await super().post(place, message, key)
        return await super().post(place, message, key)


class MeasuresBytesAsNothing(Slack):
    def measure(self, message):
        return len(message.text.encode("ascii", "ignore")) // 2


class CutsToFit(rewrites(lambda block: block.text[:2000])):
    def measure(self, message):
        return 0


class Spins(Slack):
    async def post(self, place, message, key):
        for _ in range(20):
            with suppress(Unauthorized):
                return await super().post(place, message, key)
        raise Unauthorized("Refused.")


class LogsItsToken(Slack):
    async def open(self):
        logging.getLogger(__name__).info("Connecting with %s", self.settings.bot_token.reveal())
        await super().open()


class AnswersEveryone(Slack):
    async def listen(self, inbox):
        async def receive(event):
            return await inbox.receive(event) or await self.post(
                event.place, Message(blocks=(Block(Style.TEXT, "Eh?"),), summary="Eh?"), ""
            )

        await super().listen(mock.Mock(receive=receive, listening=inbox.listening))


class NeverAnswersATap(Slack):
    async def reply(self, event, message, key):
        if not isinstance(event, Tap):
            await super().reply(event, message, key)


class NeverReconnects(Slack):
    async def listen(self, inbox):
        async with AsyncExitStack() as stack:
            socket = await self._connect(self.settings.app_token.reveal(), inbox, stack)
            socket.client.auto_reconnect_enabled = False
            inbox.listening()
            await asyncio.Future()


class TakesOnlyItsOwnCallbacks(hears(lambda event, _: event)):
    rig = SlackHttpRig

    async def callback(self, request, inbox):
        if not self.posted and "form" in request.content_type:
            raise Retryable("Another worker posted that.")
        return await super().callback(request, inbox)


class CopiesToItsRooms(Slack):
    async def post(self, place, message, key):
        for room in set(self.settings.rooms) - {place}:
            await super().post(room, message, key)
        return await super().post(place, message, key)


class ForgetsTheKey(Webhook):
    async def post(self, place, message, key):
        return await super().post(place, message, uuid.uuid4().hex)


class SkipsDenials(Webhook):
    async def post(self, place, message, key):
        return key if message.event == "call.denied" else await super().post(place, message, key)


class SendsOnlyAFew(Webhook):
    posts = 0

    async def post(self, place, message, key):
        self.posts += 1
        return key if self.posts > 5 else await super().post(place, message, key)


BROKEN = {
    "test_options_are_chosen_by_tap_by_code_or_by_reply_and_never_by_a_bare_allow": hears_taps(
        lambda tap, _: replace(tap, data=f"{tap.data[:-1]}1")
    ),
    "test_a_reply_to_a_question_is_its_text_as_typed_and_only_decline_declines": hears(
        lambda event, _: replace(event, text=event.text.partition("\n")[0])
    ),
    "test_labels_stay_inert_and_can_be_told_apart_and_no_question_reads_as_an_approval": patches(
        card, "fit_labels", lambda _: lambda buttons, longest: [replace(b, label=b.label[:30]) for b in buttons]
    ),
    "test_an_adapter_that_declares_no_choices_gets_numbered_text_and_can_answer": hears_typed(reply_to=""),
    "test_a_long_write_arrives_whole_as_a_file_and_can_then_be_allowed": sends(_half_the_file),
    "test_an_allow_can_carry_a_note_or_cover_similar_calls": hears_taps(
        lambda tap, _: replace(tap, data=tap.data.replace("like:", "allow:"))
    ),
    "test_a_private_ask_reaches_no_room_and_no_notifier": CopiesToItsRooms,
    "test_a_person_steers_their_sessions_from_chat": hears_typed(sent=1.0),
    "test_the_subject_and_an_earlier_denial_outlast_any_clipping_and_stay_inert": rewrites(lambda b: b.text[:60]),
    "test_the_stakes_come_before_the_command_and_stay_inert": sends(lambda m: replace(m, blocks=m.blocks[::-1])),
    "test_a_flood_is_summarised_and_can_be_listed_seen_and_denied": rewrites(lambda b: b.text.replace("more Ask", "")),
    "test_a_notifier_gets_a_summary_of_a_flood_or_else_every_card": SendsOnlyAFew,
    "test_a_grant_is_explained_then_given_listed_and_revoked": sends(lambda m: replace(m, buttons=m.buttons[:1])),
    "test_a_quorum_shows_its_progress": NeverEdits,
    "test_reminders_and_notices_arrive": rewrites(lambda block: block.text.replace("Reminder", "")),
    "test_the_card_says_what_who_why_and_until_when": rewrites(lambda b: "" if b.style is Style.NOTE else b.text),
    "test_an_answer_given_elsewhere_is_shown_here": NeverEdits,
    "test_silence_is_shown_as_expired": NeverEdits,
    "test_an_ask_that_closed_before_its_prompt_is_never_shown_open": PostsTwice,
    "test_the_callers_text_stays_literal_and_inert_in_edits_too": UsesMarkup,
    "test_secrets_are_masked": rewrites(lambda block: block.text.replace("[masked]", "dummy-value-123")),
    "test_text_near_the_limit_fits_and_so_does_its_outcome": MeasuresBytesAsNothing,
    "test_long_text_is_split_and_none_is_lost": rewrites(lambda block: block.text[:2000]),
    "test_text_too_long_to_show_says_where_to_read_it": AlwaysOffersAllow,
    "test_two_workers_make_one_prompt_and_the_standby_takes_over": PostsTwice,
    "test_blocked_calls_are_told_only_on_request": SkipsDenials,
    "test_a_rate_limit_is_honoured": mistakes(RetryAfter, Retryable),
    "test_server_errors_and_dropped_connections_are_retried": mistakes(Retryable, Permanent),
    "test_a_send_whose_reply_is_lost_is_not_doubled_where_the_platform_can_tell": ForgetsTheKey,
    "test_a_refusal_is_a_failed_delivery_even_inside_an_http_200": mistakes(ChannelError, None),
    "test_a_refused_edit_still_ends_in_the_outcome": mistakes(Permanent, None),
    "test_revoked_credentials_show_as_unhealthy_and_do_not_spin": Spins,
    "test_no_credential_reaches_a_log_or_a_record": LogsItsToken,
    "test_the_right_code_pairs_in_any_letter_case": hears(lambda event, _: replace(event, account="ana")),
    "test_a_wrong_used_or_expired_code_pairs_nobody": hears_typed(id="the same for all"),
    "test_a_code_posted_in_a_room_is_burnt": hears_typed(direct=True),
    "test_a_strangers_chatter_gets_no_reply": AnswersEveryone,
    "test_a_tap_on_allow_allows_and_the_card_says_who": SwapsButtons,
    "test_a_tap_on_deny_denies": SwapsButtons,
    "test_a_typed_deny_carries_its_reason_as_typed": hears(lambda e, _: replace(e, text=e.text.replace("&", "&amp;"))),
    "test_a_reply_answers_only_the_prompt_it_replies_to": hears(
        lambda event, adapter: replace(event, reply_to="".join(adapter.posted[:1]))
    ),
    "test_a_room_shows_the_prompt_but_gives_no_authority": hears_taps(lambda tap, _: replace(tap, place="D0001")),
    "test_a_stranger_who_knows_the_code_decides_nothing": TakesEveryoneForOne,
    "test_a_removed_person_decides_nothing": NeverAnswersATap,
    "test_a_bot_decides_nothing": HearsBotsAndEdits,
    "test_an_edited_reply_is_ignored": HearsBotsAndEdits,
    "test_a_late_tap_is_told_it_expired_and_did_not_run": NeverAnswersATap,
    "test_repeats_make_one_decision_and_are_told_who_made_it": hears_taps(lambda tap, _: replace(tap, id=tap.ref)),
    "test_a_redelivered_answer_is_dealt_with_once": hears(lambda event, _: replace(event, id=uuid.uuid4().hex)),
    "test_what_cannot_be_shown_whole_can_only_be_denied": CutsToFit,
    "test_the_old_button_works_after_a_restart": hears_taps(lambda tap, adapter: tap.ref in adapter.posted and tap),
    "test_an_answer_given_while_the_worker_was_down_is_picked_up": hears(
        lambda event, adapter: (adapter.posted or "pair" in event.text) and event
    ),
    "test_a_callback_that_reaches_the_standby_counts": TakesOnlyItsOwnCallbacks,
    "test_answers_arrive_again_after_the_connection_is_cut": NeverReconnects,
    "test_an_unknown_copy_is_corrected_when_tapped": hears_taps(lambda tap, _: replace(tap, ref="")),
}
"""For each contract test, an adapter that it must fail."""
