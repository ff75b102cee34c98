"""Every channel shows an Ask whole and inert, and ends up showing its outcome."""

import re

import pytest

from sayso_approvals.model.artifacts import Artifact, EarlierDenial
from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.records import Record
from sayso_approvals.model.stakes import as_fields, bounded
from sayso_channels import Action

HOSTILE = [
    "@here @channel @everyone @all @room @oncall <!channel> <@U024BE7LH> <@123456789012345678> <at>Ana</at>",
    "*bold* _italic_ ~gone~ **more** __under__ ||spoiler|| # big > quote &amp; &lt; <b>tag</b> :smile: /start",
    "[safe](https://evil.example/a) <https://evil.example/b|safe> https://evil.example/c ![x](https://evil.example/d)",
    "cat <<EOF\n```\n@oncall\n````\n` `` ```sh\nEOF",
    "ls my_dir/[a-z]* \\* \\_ \\` {{DATE(2026-12-25T10:00:00Z)}}",
    "🙂 👩‍👩‍👧 删除全部文件 שלום עולם مرحبا بالعالم",
]


async def test_the_card_says_what_who_why_and_until_when(stage):
    await stage.start()
    place = await stage.audience()
    ask = await stage.ask()
    text = stage.read([await stage.prompt(place, ask)])
    for fact in ("Force-push", "git push --force", "claude-code", "devbox", "/home/dev/project", "Commits are lost."):
        assert fact in text
    assert re.search(r"Expires .*\d\d:\d\d:\d\d", text)


async def test_the_subject_and_an_earlier_denial_outlast_any_clipping_and_stay_inert(stage):
    await stage.start()
    place = await stage.audience()
    name = f"registry.example.org/my_shop@sha256:{'ab' * 32}"
    denial = EarlierDenial(code="P3X9A", person="bo", reason=HOSTILE[0], topic="prod", at=0)
    ask = await stage.ask("echo step\n" * 12_000, artifact=Artifact(name=name, denials=(denial,)))
    text = stage.read([await stage.prompt(place, ask)])
    assert name in text
    assert "Denied before by bo" in text
    assert [each for shown in await stage.rig.shown(place) for each in shown.live] == []


async def test_the_stakes_come_before_the_command_and_stay_inert(stage):
    await stage.start()
    place = await stage.audience()
    stakes = bounded(f"Loses {text} {'界' * 300}" for text in HOSTILE)
    ask = await stage.ask(stakes=stakes, fields=tuple(as_fields(stakes)))
    await stage.prompt(place, ask)
    text = stage.read((await stage.about(place, ask))[:1])
    assert text.index("Loses @here") < text.index("git push --force")
    assert [each for shown in await stage.rig.shown(place) for each in shown.live] == []
    assert stage.rig.rejected == []


async def test_an_answer_given_elsewhere_is_shown_here(stage):
    await stage.start()
    place = await stage.audience()
    ask = await stage.ask()
    await stage.prompt(place, ask)
    await stage.answer_elsewhere(ask, Choice.DENY, "not on a Friday")
    await stage.settled(place, ask, "Denied by owner", "not on a Friday")


async def test_silence_is_shown_as_expired(stage):
    await stage.start()
    place = await stage.audience()
    # An Ask that runs out before its prompt is sent, as on a busy machine, is undeliverable instead.
    for timeout in (2000, 6000, 15_000):
        ask = await stage.ask(timeout=timeout)
        if (await stage.closed(ask)).state is State.EXPIRED:
            break
    await stage.settled(place, ask, "Expired", "did not run")


async def test_an_ask_that_closed_before_its_prompt_is_never_shown_open(stage):
    worker = await stage.start()
    place = await stage.audience()
    await stage.stop(worker)
    ask = await stage.ask()
    await stage.answer_elsewhere(ask)
    await stage.start()
    await stage.settled(place, ask, "Allowed by owner")
    # A place gets its messages in order, so any second copy has come by then.
    await stage.prompt(place, await stage.ask())
    assert [shown.buttons for shown in await stage.about(place, ask)] == [()]


async def test_the_callers_text_stays_literal_and_inert_in_edits_too(stage):
    await stage.start()
    place = await stage.audience()
    for text in HOSTILE:
        line = text.replace("\n", " ")[:90]
        ask = await stage.ask(text, title=line, cwd=line)
        await stage.prompt(place, ask)
        assert text in stage.read(await stage.about(place, ask))
        assert line in stage.read(await stage.about(place, ask))
        assert [each for shown in await stage.rig.shown(place) for each in shown.live] == []
        await stage.answer_elsewhere(ask, Choice.DENY, line)
        await stage.settled(place, ask, f"Reason: {line.strip()}")
        assert [each for shown in await stage.rig.shown(place) for each in shown.live] == []


async def test_secrets_are_masked(stage):
    await stage.start()
    place = await stage.audience()
    ask = await stage.ask("API_TOKEN=dummy-value-123 ./deploy.sh")
    assert "API_TOKEN=[masked] ./deploy.sh" in stage.read([await stage.prompt(place, ask)])
    await stage.answer_elsewhere(ask, Choice.DENY, "use password=dummy-value-456")
    await stage.settled(place, ask, "Denied")
    assert "dummy-value" not in stage.read(await stage.rig.shown(place))


@pytest.mark.parametrize("filler", ["a", "界", "🙂", "`<&"], ids=["ascii", "cjk", "emoji", "escapes"])
async def test_text_near_the_limit_fits_and_so_does_its_outcome(stage, filler):
    await stage.start()
    place = await stage.audience()
    for share in (0.2, 0.95):
        ask = await stage.ask(filler * int(stage.traits.size * share / len(filler)))
        await stage.prompt(place, ask)
        await stage.answer_elsewhere(ask, Choice.DENY, filler * 300)
        await stage.settled(place, ask, "Denied by owner", "Force-push")
        assert stage.rig.rejected == []


async def test_long_text_is_split_and_none_is_lost(stage):
    await stage.start()
    if stage.traits.parts == 1:
        pytest.skip("the adapter declares one message a card")
    place = await stage.audience()
    steps = [f"echo step-{number:05}" for number in range(stage.traits.size // 14)]
    ask = await stage.ask("\n".join(steps))
    await stage.prompt(place, ask)
    parts = await stage.about(place, ask)
    assert 2 <= len(parts) <= 4
    assert re.findall(r"echo step-\d{5}", stage.read(parts)) == steps
    assert not any(part.buttons for part in parts[:-1])


async def test_text_too_long_to_show_says_where_to_read_it(stage):
    await stage.start()
    place = await stage.audience()
    if stage.traits.file_size:
        stage.rig.forbid_files()
    ask = await stage.ask("echo step\n" * stage.traits.size)
    prompt = await stage.prompt(place, ask)
    assert f"sayso queue {ask.code}" in stage.read([prompt])
    assert Action.ALLOW not in prompt.buttons
    assert len(await stage.about(place, ask)) == 1


@pytest.mark.slow
async def test_two_workers_make_one_prompt_and_the_standby_takes_over(stage):
    first = await stage.start()
    place = await stage.audience()
    await stage.start(healthy=False)
    before = await stage.ask()
    await stage.prompt(place, before)
    await stage.stop(first, crash=True)
    # It expires at 15 s, and cannot then be found open.
    after = await stage.ask(timeout=15_000)
    await stage.prompt(place, after)
    assert [len(await stage.about(place, ask)) for ask in (before, after)] == [1, 1]
    await stage.answer_elsewhere(before)
    await stage.settled(place, before, "Allowed by owner")


async def test_blocked_calls_are_told_only_on_request(notifier):
    async def block(command):
        call = {"verdict": "deny", "rules": ["fs.wipe"], "title": "Wipe", "detail": command, "caller": "local"}
        await notifier.approvals.audit.record(Record("call", call | {"agent": "", "host": "", "cwd": ""}))

    worker = await notifier.start()
    await block("rm -rf /first")
    await notifier.prompt("", await notifier.ask())
    await notifier.stop(worker)
    await notifier.start(events=["deny"])
    await notifier.prompt("", await notifier.ask())
    await block("rm -rf /second")
    await notifier.told("", "Blocked", "rm -rf /second", "fs.wipe")
    assert "/first" not in notifier.read(await notifier.rig.shown(""))
