"""Every channel rides out its platform's failures, and tells the truth about them."""

import asyncio
import logging

import pytest

from sayso_approvals.model.asks import State


async def test_a_rate_limit_is_honoured(faulty):
    await faulty.start()
    place = await faulty.audience()
    before = len(faulty.rig.attempts)
    faulty.rig.throttle(1)
    ask = await faulty.ask()
    if faulty.rig.hints_retry:
        await faulty.prompt(place, ask)
        limited, retried = faulty.rig.attempts[before : before + 2]
        assert retried - limited >= 1
    else:
        await faulty.delivery(ask, "failed")
        await asyncio.sleep(1)  # There is no condition to wait on: nothing is to happen.
        assert len(faulty.rig.attempts) == before + 1


async def test_server_errors_and_dropped_connections_are_retried(faulty):
    await faulty.start()
    place = await faulty.audience()
    faulty.rig.fail()
    faulty.rig.drop()
    ask = await faulty.ask()
    await faulty.prompt(place, ask)
    assert len(await faulty.about(place, ask)) == 1
    faulty.rig.fail()
    await faulty.answer_elsewhere(ask)
    await faulty.settled(place, ask, "Allowed by owner")


async def test_a_send_whose_reply_is_lost_is_not_doubled_where_the_platform_can_tell(faulty):
    await faulty.start()
    place = await faulty.audience()
    faulty.rig.drop(after_acting=True)
    ask = await faulty.ask()
    await faulty.prompt(place, ask)
    assert len(await faulty.about(place, ask)) == (1 if faulty.rig.idempotent else 2)


async def test_a_refusal_is_a_failed_delivery_even_inside_an_http_200(faulty):
    worker = await faulty.start()
    await faulty.audience()
    faulty.rig.refuse()
    ask = await faulty.ask(timeout=2000)
    assert (await faulty.delivery(ask, "failed")).problem
    assert worker.health().problem
    assert (await faulty.closed(ask)).state is State.UNDELIVERABLE


async def test_a_refused_edit_still_ends_in_the_outcome(faulty):
    await faulty.start()
    place = await faulty.audience()
    ask = await faulty.ask()
    await faulty.prompt(place, ask)
    faulty.rig.refuse()
    await faulty.answer_elsewhere(ask)
    await faulty.settled(place, ask, "Allowed by owner")


async def test_revoked_credentials_show_as_unhealthy_and_do_not_spin(faulty):
    if not faulty.rig.has_credentials:
        pytest.skip("the platform has no credentials")
    worker = await faulty.start()
    await faulty.audience()
    await faulty.rig.revoke()
    before = faulty.rig.requests
    ask = await faulty.ask(timeout=3000)
    assert (await faulty.closed(ask)).state is State.UNDELIVERABLE
    assert worker.health().problem
    assert len(faulty.rig.attempts) < 10
    assert faulty.rig.requests - before < 10


async def test_no_credential_reaches_a_log_or_a_record(faulty, caplog):
    caplog.set_level(logging.INFO)
    worker = await faulty.start()
    place = await faulty.audience()
    faulty.rig.fail()
    faulty.rig.drop()
    await faulty.prompt(place, await faulty.ask())
    await faulty.rig.revoke()
    await faulty.delivery(await faulty.ask(), "failed")
    await faulty.stop(worker)
    again = await faulty.start(healthy=False)
    await faulty.delivery(await faulty.ask(), "failed")
    said = caplog.text + again.health().problem + str(await faulty.records("ask.delivery"))
    assert faulty.rig.credentials
    assert [credential for credential in faulty.rig.credentials if credential in said] == []
