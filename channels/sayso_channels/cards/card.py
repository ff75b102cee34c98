"""The card: an Ask laid out as messages that fit one platform.

A card is some leading parts, which never change, and a last message, which has the buttons and is kept up to date.
The layout depends only on what never changes about the Ask, and keeps room for any outcome.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from msgspec import structs

from sayso_approvals.model.asks import Ask, State
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.stakes import LONGEST_STAKE
from sayso_approvals.stores.signins import ask_page
from sayso_base.text.visible import clip
from sayso_base.times import clock, spell_duration
from sayso_channels.api.adapter import Controls, Notifier, Site, Traits
from sayso_channels.api.messages import Action, Block, Button, Message, Style
from sayso_channels.cards import wording
from sayso_channels.cards.clipping import clipped_blocks
from sayso_channels.cards.content import audience, content, short_title, stakes_blocks, summary_line

CONTINUES = "⟨continues⟩"
"""Ends a part that stops in the middle of a line."""

_STATUS_ROOM = 220
"""The characters kept free in the last message, for the deadline or the outcome."""
_KEPT_TOGETHER = 300
"""A block this short moves whole to the next part, and is not split."""
_STAKES_SHARE = 4
"""The stakes take one part in so many of a message at most, which leaves the call its place beneath them."""
_SHORTEST_STAKE = 60


@dataclass(frozen=True)
class Pressed:
    """What the data of a card's button stands for."""

    action: Action
    ask_id: str


def read_button(data: str) -> Pressed | None:
    """Parse the data that came back in a Tap. None if no card has such a button."""
    action, _, ask_id = data.partition(":")
    if action not in (Action.ALLOW, Action.GRANT, Action.DENY):
        return None
    if not ask_id.isalnum() or len(ask_id) != 32:
        return None
    return Pressed(Action(action), ask_id)


class Card:
    """One Ask's messages on one platform. `measure` gives a message's size, as `Notifier.measure` does."""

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
        """The Ask's card as it fits this adapter's platform."""
        return cls(ask, adapter.traits, adapter.measure, adapter.context.site)

    @property
    def whole(self) -> bool:
        """Whether this platform can show all of the Ask. If not, the card offers only Deny."""
        return bool(self._pages)

    @property
    def leading(self) -> int:
        """How many parts come before the last message."""
        return max(0, len(self._pages) - 1)

    def part(self, number: int) -> Message:
        """A leading part, counted from 1."""
        heading = f"{self._ask.code}, part {number} of {len(self._pages)}: {self._title}"
        return self._message(heading, self._pages[number - 1])

    def last(self) -> Message:
        """The message with the status and the buttons. It is the brief one if the card is not whole."""
        if not self.whole:
            return self.brief()
        heading = self._heading(self._ask.state, len(self._pages))
        status = self._status(whole=True)

        def with_status(length: int) -> Message:
            blocks = [*self._pages[-1], Block(Style.TEXT, clip(status, length))]
            if self._ask.pending:
                blocks += self._terms
            return self._message(heading, blocks, self._buttons(allow=True))

        return with_status(max(1, self._most(len(status), with_status)))

    def brief(self) -> Message:
        """The card as one message, clipped to fit. It never offers Allow."""
        heading = self._heading(self._ask.state)
        status = self._status(whole=False)

        def clipped(length: int) -> Message:
            blocks = clipped_blocks([*self._stakes, *self._content], length)
            blocks.append(Block(Style.TEXT, clip(status, max(length, _STATUS_ROOM))))
            if self._ask.pending:
                blocks += self._way_to_page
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
        if self._traits.controls is not Controls.NONE:
            text += " Answer on its card above."
        return replace(self._message(heading, [Block(Style.TEXT, text)]), event="ask.reminder")

    @cached_property
    def _terms(self) -> list[Block]:
        """Where to answer, or what a grant would cover. It is never clipped, since people must know it first."""
        if self._traits.controls is Controls.NONE:
            return self._way_to_page
        if not self._ask.offer:
            return []
        return [Block(Style.NOTE, wording.grant_terms(self._ask, self._ask.offer))]

    @cached_property
    def _console_page(self) -> str:
        if not self._site.url:
            return ""
        return ask_page(self._site.url, self._ask.code)

    @cached_property
    def _way_to_page(self) -> list[Block]:
        """A link to the Ask in the console, for a card that cannot allow."""
        if not self._console_page:
            return []
        if self._site.is_public:
            advice = "Answer it in the console:"
        else:
            advice = "Answer it on Sayso's own machine:"
        return [Block(Style.NOTE, advice), Block(Style.LINK, self._console_page)]

    @cached_property
    def _stakes(self) -> list[Block]:
        """The stakes within their share of a message. Sentences are cut short first, and then the last are left out."""
        stakes = self._ask.subject.stakes
        for count in range(len(stakes), 0, -1):
            shown = list(stakes[:count])
            if count < len(stakes):
                shown.append("And more")
            for length in range(LONGEST_STAKE, _SHORTEST_STAKE - 1, -20):
                blocks = stakes_blocks(shown, length)
                if self._measure(Message(blocks=tuple(blocks))) <= self._traits.size // _STAKES_SHARE:
                    return blocks
        return self._least_stakes

    @property
    def _least_stakes(self) -> list[Block]:
        return stakes_blocks(self._ask.subject.stakes[:1], _SHORTEST_STAKE)

    @cached_property
    def _pages(self) -> list[list[Block]]:
        """The stakes and the content, as messages. The stakes give way if the call cannot be shown whole with them."""
        if len(self._ask.subject.body) > self._longest:
            return []
        if not self._stakes:
            return self._paged(self._content)
        for stakes in (self._stakes, self._least_stakes, []):
            if pages := self._paged([*stakes, *self._content]):
                return pages
        return []

    def _paged(self, blocks: list[Block]) -> list[list[Block]]:
        """The blocks, split into as few messages as will do. Empty if that is more than the platform may take."""
        pages: list[list[Block]] = []
        rest = blocks
        while not self._fits(self._roomiest(rest)):
            page, rest = self._fill(rest)
            pages.append(page)
            if not page or len(pages) >= self._traits.parts:
                return []
        return [*pages, rest]

    def _roomiest(self, blocks: Sequence[Block], *, last: bool = True) -> Message:
        """The blocks in a message at least as large as any real one that will hold them."""
        heading = f"{self._heading(State.UNDELIVERABLE, 9)} {self._ask.code}"
        shown = [Block(Style.HEADING, heading), *blocks]
        summary = summary_line(heading, self._ask.subject.stakes)
        if not last:
            return Message(blocks=tuple(shown), summary=summary)
        shown.append(Block(Style.TEXT, "x" * _STATUS_ROOM))
        shown += self._terms
        return Message(blocks=tuple(shown), buttons=self._offered(allow=True), summary=summary)

    def _fill(self, blocks: list[Block]) -> tuple[list[Block], list[Block]]:
        """As much as one leading part holds, and the rest."""
        count = self._most(len(blocks), lambda count: self._roomiest(blocks[:count], last=False))
        if count == len(blocks):
            # All of it fits, but not with the status. The last message gets a block too, if there is one to spare.
            if len(blocks) > 1:
                return blocks[:-1], blocks[-1:]
            return blocks, []
        page = blocks[:count]
        block = blocks[count]
        style = block.style
        if style is Style.LINK:
            # Half a link is no link.
            style = Style.TEXT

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
        heading = wording.HEADINGS[state]
        if pages > 1:
            heading += f" (part {pages} of {pages})"
        return f"{heading}: {self._title}"

    def _status(self, *, whole: bool) -> str:
        ask = self._ask
        if not ask.pending:
            return f"{ask.code} · {wording.outcome(ask)}"
        deadline = clock(ask.deadline, seen_from=ask.created)
        status = f"{ask.code} · Expires {deadline} ({spell_duration(ask.deadline - ask.created)})"
        if ask.route.quorum > 1:
            status += f" · {wording.progress(ask)}"
        lines = [status]
        if ask.route.escalated:
            lines.append(f"Escalated: {ask.route.escalation} can answer too.")
        controls = self._traits.controls
        if not whole and controls is Controls.NONE:
            lines.append(f"Too long to show whole. {wording.read_whole(ask)}")
        elif not whole:
            lines.append(f"Too long to show whole, so here it can only be denied. {wording.read_whole(ask)}")
        elif controls is Controls.REACTIONS:
            lines.append(f"React ✅ to allow or ❌ to deny, or reply: deny {ask.code} your reason")
        elif controls is Controls.BUTTONS and not self._traits.reason_form:
            lines.append(f"To give a reason, reply: deny {ask.code} your reason")
        return "\n".join(lines)

    def _buttons(self, *, allow: bool) -> tuple[Button, ...]:
        if not self._ask.pending:
            return ()
        return self._offered(allow=allow)

    def _offered(self, *, allow: bool) -> tuple[Button, ...]:
        """The buttons that the card has while the Ask is pending."""
        if self._traits.controls is Controls.NONE:
            return ()
        buttons = []
        if allow:
            buttons.append(Button(Action.ALLOW, "Allow", self._button_data(Action.ALLOW)))
        if allow and self._ask.offer and self._traits.controls is Controls.BUTTONS:
            label = wording.grant_label(self._ask.offer)
            buttons.append(Button(Action.GRANT, label, self._button_data(Action.GRANT)))
        buttons.append(Button(Action.DENY, "Deny", self._button_data(Action.DENY)))
        if self._traits.reason_form:
            buttons.append(Button(Action.DENY_WITH_REASON, "Deny with a reason", self._button_data(Action.DENY)))
        return tuple(buttons)

    def _button_data(self, action: Action) -> str:
        return f"{action}:{self._ask.id}"

    def _message(self, heading: str, blocks: Sequence[Block], buttons: tuple[Button, ...] = ()) -> Message:
        public_page = ""
        if self._site.is_public:
            public_page = self._console_page
        summary = heading
        # A closed card may be `bare`, which must have none of the caller's text.
        if self._ask.pending:
            summary = summary_line(heading, self._ask.subject.stakes)
        return Message(
            blocks=(Block(Style.HEADING, heading), *blocks),
            buttons=buttons,
            summary=summary,
            event=f"ask.{self._ask.state}",
            data=self._view,
            page=public_page,
        )

    @cached_property
    def _view(self) -> Mapping[str, Any]:
        return ask_view(self._ask)


def _split(text: str, length: int) -> tuple[str, str]:
    """Cut at a line's end if one is near, else after a space, else anywhere."""
    near = length - min(length // 2, 200)
    line_end = text.rfind("\n", near, length)
    if line_end > 0 and text[line_end + 1 :].strip() and text[line_end - 1] != "\n":
        return text[:line_end], text[line_end + 1 :]
    cut = length
    space = text.rfind(" ", near, length)
    if space >= 0:
        cut = space + 1
    return text[:cut] + CONTINUES, text[cut:]
