"""The last lines of an open card: what a grant would cover, and what to type where no button will do."""

from sayso_approvals.model.answers import AnswerForm
from sayso_approvals.model.asks import Ask, Kind, Offer
from sayso_base.text.visible import quoted
from sayso_base.times import spell_duration
from sayso_channels.api.adapter import Controls, Traits
from sayso_channels.cards.buttons import offers_like, offers_options
from sayso_channels.cards.wording import more_times


def for_two_way(ask: Ask, traits: Traits) -> list[str]:
    """The lines for a channel on which people can answer."""
    if ask.subject.kind is Kind.TURN:
        return ["Reply to give the next instruction."]
    if ask.subject.form:
        return _answering(ask, ask.subject.form, traits)
    lines = []
    if traits.controls is Controls.NONE:
        lines.append(f"Send: allow {ask.code}, or deny {ask.code} your reason")
    elif ask.subject.kind is Kind.PLAN and not traits.reason_form:
        lines.append("To say what should change, reply: no, your reason")
    if ask.offer:
        lines += _grant_terms(ask.offer, traits)
    return lines


def for_notifier(ask: Ask) -> list[str]:
    """The lines for a channel that only tells."""
    form = ask.subject.form
    if form is None:
        return []
    if not form.options:
        return [f"Answer with: sayso answer {ask.code} --text TEXT"]
    choice = "NUMBER"
    if form.multiple:
        choice = "NUMBER…"
    if form.text:
        choice += ", or --text TEXT"
    return [f"Answer with: sayso answer {ask.code} {choice}"]


def _answering(ask: Ask, form: AnswerForm, traits: Traits) -> list[str]:
    if offers_options(form, traits) and form.text and form.multiple:
        return ["Tick all that apply and press Done, or reply in your own words."]
    if offers_options(form, traits) and form.text:
        return ["Or reply in your own words."]
    if offers_options(form, traits):
        return []
    if not form.options:
        return [f"Reply with your answer, or send: answer {ask.code} your answer"]
    what = "a number"
    example = "1"
    if form.multiple:
        what = "one or more numbers"
        example = "1 2"
    if form.text:
        what += " or your own words"
    return [f"Reply with {what}, or send: answer {ask.code} {example}"]


def _grant_terms(offer: Offer, traits: Traits) -> list[str]:
    length = spell_duration(offer.usual)
    exact = f"For {length}"
    if traits.controls is not Controls.BUTTONS:
        exact = f"Reply “allow for {length}”"
    lines = [f"{exact}: this exact call, {more_times(offer)}."]
    if offer.like:
        similar = "Similar calls"
        if not offers_like(traits):
            similar = "Reply “allow similar”"
        bounds = f"in this session, for {spell_duration(offer.longest)}, {more_times(offer)}"
        # `git push *` does not show that it covers a force-push, if this call is one.
        lines.append(f"{similar}: {quoted(offer.like.pattern)} {bounds}, this risk included.")
    return lines
