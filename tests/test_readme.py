"""A new user types each of the README's commands, in an empty home with no Redis on PATH."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from channel_contracts.rigs import telegram
from channel_contracts.servers import free_port
from sayso_channels import Action
from tests.support.checkout import CHECKOUT
from tests.support.terminal import Terminal

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


class Reader:
    """Hands out the README's commands in order, so that none is left out."""

    def __init__(self):
        blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)
        self.left = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]

    def next(self, start):
        words = self.left.pop(0)
        assert shlex.join(words).startswith(start)
        return words


async def test_the_readmes_commands_work(machine, phone):
    readme = Reader()
    programs = machine.folder / ".local" / "bin"
    machine.home.config.unlink()
    machine.home.path.rmdir()
    (machine.folder / ".claude" / "projects").mkdir(parents=True)
    # The rest of the environment says how this machine reaches its packages.
    outside = {key: value for key, value in os.environ.items() if not re.match("SAYSO_|XDG_|PYTHON|CLAUDE|CODEX", key)}
    machine.env = outside | machine.env | {"PATH": f"{programs}:/usr/bin:/bin", "BROWSER": "true"}
    machine.env["SAYSO_GATEWAY__LISTEN"] = f"127.0.0.1:{free_port()}"

    async def in_the_clone(words, **env):
        running = await machine.spawn("/bin/sh", "-c", f"cd {shlex.quote(str(CHECKOUT))} && {shlex.join(words)}", **env)
        await running.process.wait()
        done = await running.done()
        assert done.code == 0, done.err
        return done

    async def typed(start):
        return await machine.spawn(*readme.next(start))

    where = {"UV_TOOL_DIR": str(machine.folder / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
    with_uv = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": os.environ["HOME"]}
    await in_the_clone(readme.next("uv tool install"), **where, **with_uv, UV_PYTHON=sys.executable)

    screen = Terminal(machine, program=programs / "sayso")
    await screen.start(*readme.next("sayso setup")[1:], "--set", f"telegram.api_url={phone.url}")
    try:
        await screen.answer("One number or several", "telegram")
        await screen.answer("Bot token", telegram.TOKEN)
        code = (await screen.shows(r"\?start=(\S+) "))[1]
        me = await phone.user("me")
        await phone.say(me, f"/start {code}")
        await phone.tap(me, await phone.shows(me, "Does Sayso reach you?"), Action.ALLOW)
        for question in ("Numbers", "Which way", "Relay them to chat", "How long should it wait"):
            await screen.answer(question)
        await screen.answer("Claude Code is protected.*Which way", "2")
        await screen.shows("Sayso is running. Ctrl-C stops it")

        assert "Sayso denied this call" in (await in_the_clone(readme.next("make demo"))).out
        assert f"\n{shlex.join(readme.next('make test'))}\n" in (CHECKOUT / ".ci" / "run").read_text()

        checked = await (await typed("sayso check")).done()
        assert checked.code == 3
        assert "git.force_push" in checked.out
        for start, on_the_card, printed in (
            ("sayso ask", "Deploy 4.2?", ""),
            ("sayso run", "echo deployed", "deployed"),
        ):
            waiting = await typed(start)
            await phone.tap(me, await phone.shows(me, on_the_card), Action.ALLOW)
            done = await waiting.done()
            assert done.code == 0
            assert printed in done.out
        for start, printed in (
            ("sayso protect", "Gemini"),
            ("sayso log", "Deploy 4.2?"),
            ("sayso console", "http://127.0.0.1:"),
            ("sayso doctor", "telegram"),
        ):
            done = await (await typed(start)).done()
            assert done.code == 0, done.out + done.err
            assert printed in done.out, done.out + done.err
        assert not readme.left
    finally:
        print(*screen.lines, sep="\n")
        await screen.aclose()
