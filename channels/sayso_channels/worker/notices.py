"""Posts Sayso's notices to a channel. A notice is worth a few tries, and may be sent twice if its worker dies."""

from functools import partial
from typing import NoReturn

from sayso_approvals.model.asks import KEPT
from sayso_approvals.redis.store import moment
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState
from sayso_approvals.stores.notices import Notice
from sayso_base.backoff import through_outages
from sayso_base.text.visible import reveal, reveal_line
from sayso_base.times import iso
from sayso_channels.api.messages import Block, Message, Style
from sayso_channels.cards.clipping import fitted
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.places import paired_after, places_on
from sayso_channels.worker.send_order import Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_CURSOR = "notices"


async def tell_notices(approvals: Approvals, state: ChannelState, channel: WatchedAdapter, outbox: Outbox) -> NoReturn:
    """Post each notice where its route leads, going on from the channel's stored cursor. A duty of the sender."""

    async def follow() -> None:
        async for position, notice in approvals.notices.after(await state.recall(_CURSOR)):
            roster = await approvals.people.roster()
            now = moment(await approvals.store.call("TIME"))
            untold = [*notice.without, *paired_after(notice.at, roster, now=now)]
            message = fitted(_message(notice), channel.adapter)
            sends = []
            for place in places_on(notice.route, roster, channel.name, channel.adapter.settings, without=untold):
                key = channel.key("notice", position, place)
                sends.append(outbox.send_once(place, key, Urgency.PROMPT, partial(channel.post, place, message, key)))
            for over in sends:
                await over.wait()
            await state.keep(_CURSOR, position, KEPT)

    await through_outages(f"Channel {channel.name}", follow)


def _message(notice: Notice) -> Message:
    title = reveal_line(notice.title)
    blocks = Block(Style.HEADING, title), Block(Style.TEXT, reveal(notice.text)), Block(Style.CODE, reveal(notice.code))
    return Message(
        blocks=tuple(block for block in blocks if block.text),
        summary=title,
        event=notice.event,
        data={"at": iso(notice.at), **notice.data},
    )
