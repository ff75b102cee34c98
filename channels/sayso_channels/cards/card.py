"""The card: an Ask laid out as messages that fit one platform.

A card is some leading parts, which never change, and a last message, which has the buttons and is kept up to date.
A long one has a single leading part, with all of the Ask in a file, where the platform takes files.
The layout depends only on what never changes about the Ask, and keeps room for any outcome.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from sayso_approvals.model.answers import MOST_OPTIONS
from sayso_approvals.model.asks import Ask, Kind
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.stakes import LONGEST_STAKE
from sayso_approvals.stores.signins import ask_page
from sayso_base.text.visible import clip
from sayso_base.times import clock, spell_duration
from sayso_channels.api.adapter import Controls, Notifier, Site, Traits, TwoWay
from sayso_channels.api.messages import Block, Button, File, Message, Style
from sayso_channels.cards import hints, quorum, wording
from sayso_channels.cards.attachment import file_of
from sayso_channels.cards.buttons import open_buttons
from sayso_channels.cards.clipping import clipped_blocks
from sayso_channels.cards.content import QUOTE_LENGTH, audience, content, short_title, stakes_blocks, summary_line
from sayso_channels.cards.own_lines import marked
from sayso_channels.cards.paging import most, paged
from sayso_channels.cards.provenance import denied_before, least_provenance, provenance_blocks
from sayso_channels.cards.status import status_of

_STATUS_ROOM = 220
"""The characters kept free in the last message, for the deadline or the outcome."""
_STAKES_SHARE = 4
"""The stakes take one part in so many of a message at most, which leaves the call its place beneath them."""
_SHORTEST_STAKE = 60
_SHORTEST_QUOTE = 60
_MOST_WITHOUT_FILE = 2
"""A card that would take more messages than this goes as a file, if it can."""
_LONGEST_CLIPPING = 1000
_READ_FOR_CLIPPING = 16_000
"""How much of a body a clipping is made from. Padding takes little room once it is spelt out."""
_BESIDE_FILE = 500
"""How much of each block the last message repeats from the file."""
_LINES_BESIDE_FILE = 15
_SHORTEST_CLIPPING = 40
"""The provenance is cut only once every other block is this short."""
_SHORTEST_DENIAL = 120


class Card:
    """One Ask's messages on one platform. `measure` gives a message's size, as `Notifier.measure` does."""

    def __init__(
        self,
        ask: Ask,
        traits: Traits,
        measure: Callable[[Message], int],
        site: Site | None = None,
        *,
        takes_text: bool = False,
    ) -> None:
        """`takes_text` says that people can type answers, on a platform that has no controls to show it."""
        self._ask = ask
        self._site = site or Site()
        self._traits = traits
        self._measure = measure
        self._is_two_way = takes_text or traits.controls is not Controls.NONE
        self._title = short_title(ask.subject.title)
        # Far past any hope of fitting, the rest need not be worked through.
        self._longest = 8 * traits.size * traits.parts
        self._provenance = provenance_blocks(ask.subject, ask.caller, ask.requester)

    @classmethod
    def on(cls, adapter: Notifier, ask: Ask, *, files: bool = True) -> "Card":
        """The Ask's card as it fits this adapter's platform. Turn `files` off for a chat that has refused one."""
        traits = adapter.traits
        if not files:
            traits = replace(traits, file_size=0)
        return cls(ask, traits, adapter.measure, adapter.context.site, takes_text=isinstance(adapter, TwoWay))

    @property
    def whole(self) -> bool:
        """Whether this platform can show all of the Ask. If not, the card offers only Deny."""
        return bool(self._pages or self.file)

    @cached_property
    def file(self) -> File | None:
        """The file that goes with the card's one leading part, if it has one."""
        if not self._traits.file_size or 0 < len(self._pages) <= _MOST_WITHOUT_FILE:
            return None
        if len(self._ask.subject.body) > self._traits.file_size:
            return None
        file = file_of(self._ask)
        if len(file.text.encode()) > self._traits.file_size:
            return None
        return file

    @property
    def leading(self) -> int:
        """How many parts come before the last message."""
        if self.file:
            return 1
        return max(0, len(self._pages) - 1)

    def part(self, number: int) -> Message:
        """A leading part, counted from 1."""
        if self.file:
            return replace(self._message(f"{self._ask.code}, in full: {self._title}", []), file=self.file)
        heading = f"{self._ask.code}, part {number} of {len(self._pages)}: {self._title}"
        return self._message(heading, self._pages[number - 1])

    def last(self, reader: str = "") -> Message:
        """The message with the status and the buttons. `reader` names the person whose ticks the buttons show."""
        if not self.whole:
            return self.brief()
        buttons = self._buttons(whole=True, reader=reader)
        if self.file:
            status = f"{self._status()}\nAll of it is in {self.file.name}."
            return self._clipped(_BESIDE_FILE, status, self._terms, buttons, code_lines=_LINES_BESIDE_FILE)
        heading = self._heading(wording.heading(self._ask), len(self._pages))
        status = self._status()
        if self._ask.pending and self.leading and (warning := denied_before(self._ask.subject)):
            # The first part may be screens away from the buttons.
            status += f"\n{warning}: see part 1."

        def with_status(length: int) -> Message:
            blocks = [*self._pages[-1], Block(Style.TEXT, clip(status, length))]
            if self._ask.pending:
                blocks += self._terms
            return self._message(heading, blocks, buttons)

        return with_status(max(1, self._most(len(status), with_status)))

    def brief(self) -> Message:
        """The card as one message, clipped to fit. It never offers Allow."""
        ask = self._ask
        status = self._status()
        ending = self._way_to_page
        if ask.pending and ask.subject.kind is Kind.TURN:
            # An instruction approves nothing, so it can be given on part of the agent's message.
            status += f"\n{wording.read_whole(ask)}"
            ending = self._terms
        elif ask.pending and self._is_two_way:
            status += f"\nToo long to show whole, so {wording.only_denied(ask)}. {wording.read_whole(ask)}"
        elif ask.pending:
            status += f"\nToo long to show whole. {wording.read_whole(ask)}"
        return self._clipped(_LONGEST_CLIPPING, status, ending, self._buttons(whole=False))

    def bare(self) -> Message:
        """The outcome with none of the caller's text, for when a platform refuses anything more."""
        text = f"{wording.heading(self._ask)}: {self._ask.code}"
        status = clip(wording.outcome(self._ask, bare=True), _STATUS_ROOM)
        return self._message(text, [Block(Style.TEXT, status)])

    def reminder(self) -> Message:
        """A nudge with no buttons, which stays true when the Ask closes."""
        ask = self._ask
        heading = f"Reminder: {self._title}"
        waited = spell_duration(ask.route.remind * ask.reminders)
        deadline = clock(ask.deadline, seen_from=ask.created)
        text = f"{ask.code} was still open after {waited}, with its deadline at {deadline}."
        if step := quorum.next_step(ask):
            text += f" {step}"
        if self._is_two_way:
            text += " Answer on its card above."
        return replace(self._message(heading, [Block(Style.TEXT, text)]), event="ask.reminder")

    def _clipped(
        self, longest: int, status: str, ending: list[Block], buttons: tuple[Button, ...], *, code_lines: int = 0
    ) -> Message:
        """One message with each block cut to fit. `ending` follows the status while the Ask is open."""
        heading = self._heading(wording.heading(self._ask))

        def clipped(kept: list[Block], rest: list[Block], length: int) -> Message:
            blocks = [*kept, *clipped_blocks(rest, length, code_lines=code_lines)]
            blocks.append(Block(Style.TEXT, clip(status, max(2 * length, _STATUS_ROOM))))
            if self._ask.pending:
                blocks += ending
            return self._message(heading, blocks, buttons)

        for kept, rest in self._ways_to_clip():
            build = partial(clipped, kept, rest)
            if self._fits(build(_SHORTEST_CLIPPING)):
                break
        return build(self._most(min(self._traits.size, longest), build))

    def _ways_to_clip(self) -> Iterator[tuple[list[Block], list[Block]]]:
        """The blocks to keep whole, and those to cut. Each way needs less room than the one before."""
        subject = self._ask.subject
        rest = [*self._stakes, *self._content_with(QUOTE_LENGTH, longest=_READ_FOR_CLIPPING)]
        yield self._provenance, rest
        if not self._provenance:
            return
        least = least_provenance(subject, self._traits.size)
        others = [block for block in self._provenance if block not in least]
        yield least, [*others, *rest]
        yield least, []
        shortest = least_provenance(subject, _SHORTEST_DENIAL)
        yield shortest, []
        yield [], [*shortest, *rest]

    def _content_with(self, quote_length: int, *, longest: int | None = None) -> list[Block]:
        ask = self._ask
        blocks = []
        for block in content(ask.subject, ask.caller, ask.session, longest=longest, quote_length=quote_length):
            if block.style is Style.CODE:
                block = Block(Style.CODE, marked(block.text, is_call=bool(ask.subject.tool)))
            blocks.append(block)
        return blocks + audience(ask)

    @cached_property
    def _terms(self) -> list[Block]:
        """How to answer, and what a grant would cover. It is never clipped, since people must know it first."""
        if self._is_two_way:
            return [Block(Style.NOTE, line) for line in hints.for_two_way(self._ask, self._traits)]
        return [Block(Style.NOTE, line) for line in hints.for_notifier(self._ask)] + self._way_to_page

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
        """The card as messages, or none if it cannot be shown whole.

        The task and the claim are cut short if that saves a message. They and the stakes give way to the call.
        """
        if len(self._ask.subject.body) > self._longest:
            return []
        usual = self._content_with(QUOTE_LENGTH)
        pages = self._paged([*self._stakes, *usual])
        if len(pages) == 1:
            return pages
        shorter = self._content_with(_SHORTEST_QUOTE)
        if shorter != usual:
            both = [pages, self._paged([*self._stakes, *shorter])]
            pages = min(filter(None, both), key=len, default=[])
        least = self._content_with(0)
        return pages or self._paged([*self._least_stakes, *least]) or self._paged(least)

    def _paged(self, blocks: list[Block]) -> list[list[Block]]:
        return paged(
            [*self._provenance, *blocks],
            parts=self._traits.parts,
            size=self._traits.size,
            fits_leading=lambda blocks: self._fits(self._roomiest(blocks, last=False)),
            fits_last=lambda blocks: self._fits(self._roomiest(blocks, last=True)),
        )

    def _roomiest(self, blocks: Sequence[Block], *, last: bool) -> Message:
        """The blocks in a message at least as large as any real one that will hold them."""
        heading = self._heading(wording.ROOMIEST_HEADING, 9)
        shown = [Block(Style.HEADING, heading), *blocks]
        summary = self._summary(heading)
        if not last:
            return Message(blocks=tuple(shown), summary=summary)
        shown.append(Block(Style.TEXT, "x" * _STATUS_ROOM))
        shown += self._terms
        buttons = open_buttons(self._ask, self._traits, whole=True, ticked=range(1, MOST_OPTIONS + 1))
        return Message(blocks=tuple(shown), buttons=buttons, summary=summary)

    def _fits(self, message: Message) -> bool:
        return self._measure(message) <= self._traits.size

    def _most(self, limit: int, build: Callable[[int], Message]) -> int:
        """The largest number up to `limit` for which the message fits, or 0."""
        return most(limit, lambda number: self._fits(build(number)))

    def _heading(self, state: str, pages: int = 1) -> str:
        if pages > 1:
            state = f"{state} (part {pages} of {pages})".lstrip()
        if not state:
            return self._title
        return f"{state}: {self._title}"

    def _summary(self, heading: str) -> str:
        subject = self._ask.subject
        if warning := denied_before(subject):
            return f"{heading} · {warning}"
        return summary_line(heading, subject.stakes)

    def _status(self) -> str:
        return status_of(self._ask, edits=self._traits.edits, shows_ticks=self._shows_ticks)

    @property
    def _shows_ticks(self) -> bool:
        """A message that cannot be edited would go on showing the ticks of one moment."""
        return self._traits.edits and self._is_two_way

    def _buttons(self, *, whole: bool, reader: str = "") -> tuple[Button, ...]:
        if not self._ask.pending:
            return ()
        ticked: tuple[int, ...] = ()
        if self._shows_ticks:
            ticked = next((ticks.picks for ticks in self._ask.ticks if ticks.person == reader), ())
        return open_buttons(self._ask, self._traits, whole=whole, ticked=ticked)

    def _message(self, heading: str, blocks: Sequence[Block], buttons: tuple[Button, ...] = ()) -> Message:
        public_page = ""
        if self._site.is_public:
            public_page = self._console_page
        summary = heading
        # A closed card may be `bare`, which must have none of the caller's text.
        if self._ask.pending:
            summary = self._summary(heading)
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
