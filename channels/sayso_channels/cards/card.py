"""The card: an Ask laid out as messages that fit one platform.

A card is some leading parts, which never change, and a last message, which has the buttons and is kept up to date.
The layout depends only on what never changes about the Ask, and keeps room for any outcome.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from msgspec import structs

from sayso_approvals.model.asks import Ask, State
from sayso_approvals.model.records import ask_view
from sayso_approvals.stores.signins import ask_page
from sayso_base.text.visible import clip
from sayso_base.times import clock, spell_duration
from sayso_channels.api.adapter import Controls, Notifier, Site, Traits
from sayso_channels.api.messages import Action, Block, Button, Message, Style
from sayso_channels.cards import wording
from sayso_channels.cards.clipping import clipped_blocks
from sayso_channels.cards.content import audience, content, short_title

CONTINUES = "⟨continues⟩"
"""Ends a part that stops in the middle of a line."""

_STATUS_ROOM = 220
_KEPT_TOGETHER = 300


def button_data(ask: Ask, action: Action) -> str:
    return f"{action}:{ask.id}"


def read_button(data: str) -> tuple[Action, str] | None:
    action, _, ask_id = data.partition(":")
    is_ours = action in (Action.ALLOW, Action.GRANT, Action.DENY) and ask_id.isalnum() and len(ask_id) == 32
    return (Action(action), ask_id) if is_ours else None


class Card:
    def __init__(self, ask: Ask, traits: Traits, measure: Callable[[Message], int], site: Site | None = None) -> None:
        self._ask = ask
        self._site = site or Site()
        self._traits = traits
        self._measure = measure
        self._title = short_title(ask.subject.title)
        # Far past any hope of fitting, the rest need not be worked through.
        self._longest = 8 * traits.size * traits.parts
        self._content = content(ask.subject, ask.caller, self._longest)
        self._content += audience(ask)

    @classmethod
    def on(cls, adapter: Notifier, ask: Ask) -> "Card":
        return cls(ask, adapter.traits, adapter.measure, adapter.context.site)

    @property
    def whole(self) -> bool:
        """Whether this platform can show all of it. If not, it offers only Deny."""
        return bool(self._pages)

    @property
    def leading(self) -> int:
        return max(0, len(self._pages) - 1)

    def part(self, number: int) -> Message:
        """A leading part, counted from 1."""
        heading = f"{self._ask.code}, part {number} of {len(self._pages)}: {self._title}"
        return self._message(heading, self._pages[number - 1])

    def last(self) -> Message:
        if not self.whole:
            return self.brief()
        heading, page = self._heading(self._ask.state, len(self._pages)), self._pages[-1]

        def with_status(length: int) -> Message:
            blocks = [*page, Block(Style.TEXT, clip(status, length)), *(self._terms if self._ask.pending else [])]
            return self._message(heading, blocks, self._buttons(allow=True))

        status = self._status(whole=True)
        return with_status(max(1, self._most(len(status), with_status)))

    def brief(self) -> Message:
        """One message, clipped to fit. It never offers Allow."""
        heading, status = self._heading(self._ask.state), self._status(whole=False)

        def clipped(length: int) -> Message:
            blocks = [
                *clipped_blocks(self._content, length),
                Block(Style.TEXT, clip(status, max(length, _STATUS_ROOM))),
                *(self._way_to_page if self._ask.pending else []),
            ]
            return self._message(heading, blocks, self._buttons(allow=False))

        return clipped(self._most(min(self._traits.size, 1000), clipped))

    def bare(self) -> Message:
        """The outcome with none of the caller's text, for when a platform refuses anything more."""
        text = f"{wording.HEADINGS[self._ask.state]}: {self._ask.code}"
        status = clip(wording.outcome(structs.replace(self._ask, reason="")), _STATUS_ROOM)
        return self._message(text, [Block(Style.TEXT, status)])

    def reminder(self) -> Message:
        """A nudge with no buttons, which stays true when the Ask closes."""
        ask = self._ask
        heading = f"Reminder: {self._title}"
        waited = spell_duration(ask.route.remind * ask.reminders)
        deadline = clock(ask.deadline, seen_from=ask.created)
        text = f"{ask.code} was still open after {waited}, with its deadline at {deadline}."
        text += "" if self._traits.controls is Controls.NONE else " Answer on its card above."
        return replace(self._message(heading, [Block(Style.TEXT, text)]), event="ask.reminder")

    @cached_property
    def _terms(self) -> list[Block]:
        """Where to answer, or what a grant would cover. It is never clipped, since people must know it first."""
        if self._traits.controls is Controls.NONE:
            return self._way_to_page
        return [Block(Style.NOTE, wording.grant_terms(self._ask, self._ask.offer))] if self._ask.offer else []

    @cached_property
    def _page(self) -> str:
        return ask_page(self._site.url, self._ask.code) if self._site.url else ""

    @cached_property
    def _way_to_page(self) -> list[Block]:
        """For a card that cannot allow."""
        where = "in the console" if self._site.is_public else "on Sayso's own machine"
        return [Block(Style.NOTE, f"Answer it {where}:"), Block(Style.LINK, self._page)] if self._page else []

    @cached_property
    def _pages(self) -> list[list[Block]]:
        """The content, split into as few messages as will do. Empty if that is more than the platform may take."""
        if len(self._ask.subject.body) > self._longest:
            return []
        pages: list[list[Block]] = []
        rest = self._content
        while not self._fits(self._roomiest(rest)):
            page, rest = self._fill(rest)
            pages.append(page)
            if not page or len(pages) >= self._traits.parts:
                return []
        return [*pages, rest]

    def _roomiest(self, blocks: Sequence[Block], *, last: bool = True) -> Message:
        """The blocks in a message at least as large as any real one that will hold them."""
        heading = f"{self._heading(State.UNDELIVERABLE, 9)} {self._ask.code}"
        room = [Block(Style.TEXT, "x" * _STATUS_ROOM), *self._terms] if last else []
        return Message(
            blocks=(Block(Style.HEADING, heading), *blocks, *room),
            buttons=self._offered(allow=True) if last else (),
            summary=heading,
        )

    def _fill(self, blocks: list[Block]) -> tuple[list[Block], list[Block]]:
        """As much as one leading part holds, and the rest."""
        count = self._most(len(blocks), lambda count: self._roomiest(blocks[:count], last=False))
        if count == len(blocks):
            return blocks[:-1] or blocks, blocks[-1:] if len(blocks) > 1 else []
        page, block = blocks[:count], blocks[count]
        style = Style.TEXT if block.style is Style.LINK else block.style

        def taking(length: int) -> Message:
            return self._roomiest([*page, Block(style, block.text[:length] + CONTINUES)], last=False)

        length = self._most(min(len(block.text), self._traits.size), taking)
        if not length or (page and len(block.text) <= _KEPT_TOGETHER):
            return page, blocks[count:]
        head, tail = _split(block.text, length)
        return [*page, Block(style, head)], [Block(style, tail), *blocks[count + 1 :]]

    def _fits(self, message: Message) -> bool:
        return self._measure(message) <= self._traits.size

    def _most(self, limit: int, build: Callable[[int], Message]) -> int:
        """The largest number up to `limit` for which the message fits, or 0."""
        if self._fits(build(limit)):
            return limit
        return bisect_left(range(1, limit), True, key=lambda number: not self._fits(build(number)))

    def _heading(self, state: State, pages: int = 1) -> str:
        return f"{wording.HEADINGS[state]}{f' (part {pages} of {pages})' if pages > 1 else ''}: {self._title}"

    def _status(self, *, whole: bool) -> str:
        ask = self._ask
        if not ask.pending:
            return f"{ask.code} · {wording.outcome(ask)}"
        expiry = f"Expires {clock(ask.deadline, seen_from=ask.created)} ({spell_duration(ask.deadline - ask.created)})"
        lines = [f"{ask.code} · {expiry}" + (f" · {wording.progress(ask)}" if ask.route.quorum > 1 else "")]
        lines += [f"Escalated: {ask.route.escalation} can answer too."] if ask.route.escalated else []
        controls = self._traits.controls
        if not whole:
            only_deny = "" if controls is Controls.NONE else ", so here it can only be denied"
            lines.append(f"Too long to show whole{only_deny}. {wording.read_whole(ask)}")
        elif controls is Controls.REACTIONS:
            lines.append(f"React ✅ to allow or ❌ to deny, or reply: deny {ask.code} your reason")
        elif controls is Controls.BUTTONS and not self._traits.reason_form:
            lines.append(f"To give a reason, reply: deny {ask.code} your reason")
        return "\n".join(lines)

    def _buttons(self, *, allow: bool) -> tuple[Button, ...]:
        return self._offered(allow=allow) if self._ask.pending else ()

    def _offered(self, *, allow: bool) -> tuple[Button, ...]:
        if self._traits.controls is Controls.NONE:
            return ()
        deny, offer = button_data(self._ask, Action.DENY), self._ask.offer
        grants = []
        if allow and offer and self._traits.controls is Controls.BUTTONS:
            grants = [Button(Action.GRANT, wording.grant_label(offer), button_data(self._ask, Action.GRANT))]
        return (
            *([Button(Action.ALLOW, "Allow", button_data(self._ask, Action.ALLOW))] if allow else []),
            *grants,
            Button(Action.DENY, "Deny", deny),
            *([Button(Action.DENY_WITH_REASON, "Deny with a reason", deny)] if self._traits.reason_form else []),
        )

    def _message(self, heading: str, blocks: Sequence[Block], buttons: tuple[Button, ...] = ()) -> Message:
        return Message(
            blocks=(Block(Style.HEADING, heading), *blocks),
            buttons=buttons,
            summary=heading,
            event=f"ask.{self._ask.state}",
            data=self._view,
            page=self._page if self._site.is_public else "",
        )

    @cached_property
    def _view(self) -> Mapping[str, Any]:
        return ask_view(self._ask)


def _split(text: str, length: int) -> tuple[str, str]:
    """Cut at a line's end if one is near, else after a space, else anywhere."""
    near = length - min(length // 2, 200)
    if (cut := text.rfind("\n", near, length)) > 0 and text[cut + 1 :].strip() and text[cut - 1] != "\n":
        return text[:cut], text[cut + 1 :]
    cut = text.rfind(" ", near, length) + 1 or length
    return text[:cut] + CONTINUES, text[cut:]
