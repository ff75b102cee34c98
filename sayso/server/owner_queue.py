"""Shows pending Asks at the terminal that runs `sayso up`, and takes the owner's answers there."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from sayso.ask_text import describe
from sayso_approvals.model.answers import AnswerForm
from sayso_approvals.model.asks import CLI, Ask, Choice
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.roster import OWNER, Person, Roster
from sayso_approvals.redis.change_stream import EVERYTHING, follow_changes
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.ledger import Reading
from sayso_base.errors import SaysoError
from sayso_channels.cards import wording
from sayso_channels.worker.hearing import grammar

_HELP = (
    "Nothing was decided. Type `allow CODE`, `allow CODE for 30m`, `allow CODE similar`, `allow CODE note TEXT`, "
    "`answer CODE` and your answer, or `deny CODE` and a reason if you like."
)


def at_a_terminal() -> bool:
    """Whether this process is in the foreground of a terminal."""
    try:
        return sys.stdout.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError, AttributeError):
        return False


class OwnerQueue:
    """Prints the Asks that the owner may answer, and casts the votes that they type."""

    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._shown: set[str] = set()

    async def run(self) -> NoReturn:
        changed: asyncio.Queue[str] = asyncio.Queue()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(follow_changes(self._approvals.store, "The terminal", changed.put_nowait))
            tasks.create_task(self._take_answers())
            while True:
                ask_id = await changed.get()
                with suppress(SaysoError):
                    for each in await self._affected_by(ask_id):
                        await self._show(each)

    async def _affected_by(self, change: str) -> list[str]:
        if change == EVERYTHING:
            return [*self._shown, *await self._ledger.pending_ids()]
        return [change]

    async def _show(self, ask_id: str) -> None:
        reading = await self._ledger.read(ask_id)
        ask = reading.ask
        eligible = reading.roster.eligible(ask.route).values()
        is_for_the_owner = any(person.name == OWNER for person in eligible)
        if ask.pending and is_for_the_owner and ask.id not in self._shown:
            self._shown.add(ask.id)
            print(f"\n{describe(ask_view(ask))}\n  {_what_to_type(ask)}\a")
        elif not ask.pending and ask.id in self._shown:
            self._shown.remove(ask.id)
            print(f"{ask.code}: {wording.outcome(ask)}")

    async def _take_answers(self) -> None:
        lines: asyncio.Queue[bytes] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        keyboard = os.open(os.ttyname(sys.stdin.fileno()), os.O_RDONLY | os.O_NOCTTY)
        # Sent to the background, a read would otherwise stop the whole process.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)

        def read() -> None:
            try:
                lines.put_nowait(os.read(keyboard, 4096))
            except BlockingIOError:
                return
            except OSError:
                lines.put_nowait(b"")

        loop.add_reader(keyboard, read)
        try:
            while line := await lines.get():
                if not line.strip():
                    continue
                if said := await self._answer(line.decode(errors="replace")):
                    print(said)
        finally:
            loop.remove_reader(keyboard)
            os.close(keyboard)

    async def _answer(self, line: str) -> str:
        """Casts the vote that a typed line gives. Returns what to print, if anything."""
        typed = grammar.parse(line)
        if not isinstance(typed, grammar.Answer | grammar.Reply) or not typed.code:
            return _HELP
        try:
            reading = await self._vote(typed)
        except SaysoError as error:
            return str(error)
        if reading.vote_result is VoteResult.DECIDED:
            # An outcome is printed once, when the change comes round.
            return ""
        return wording.vote_reply(reading.ask, reading.vote_result, reading.roster)

    async def _vote(self, typed: grammar.Answer | grammar.Reply) -> Reading:
        ask_id = await self._ledger.id_for(typed.code)
        if isinstance(typed, grammar.Answer):
            return await self._ledger.vote(
                ask_id,
                _owner,
                typed.choice,
                channel=CLI,
                reason=typed.reason,
                grant=typed.grant_length,
                like=typed.like,
            )
        # The lifecycle refuses an answer to an Ask that is no question.
        form = (await self._ledger.get(ask_id)).subject.form or AnswerForm()
        return await self._ledger.vote(ask_id, _owner, Choice.ALLOW, channel=CLI, answer=form.read_typed(typed.text))


def _owner(roster: Roster) -> Person | None:
    return roster.named(OWNER)


def _what_to_type(ask: Ask) -> str:
    if ask.subject.form:
        return f"Or type `answer {ask.code}` and your answer here, or `deny {ask.code}` to decline."
    return f"Type `allow {ask.code}`, or `deny {ask.code}` and a reason."
