"""Codex skips a hook, without a word, until its config.toml holds a hash that only Codex can work out."""

import asyncio
import json
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from sayso.agents.protection.changes import Change, read, unreadable
from sayso.agents.protection.command_hooks import handlers
from sayso.agents.protection.hook import is_ours
from sayso.agents.protection.places import Level, Place, place_of, program_of
from sayso_base.errors import SaysoError
from sayso_base.jsonc import Document

_PATIENCE = 30
_EVENTS = {
    "PreToolUse": "pre_tool_use",
    "PermissionRequest": "permission_request",
    "PostToolUse": "post_tool_use",
    "UserPromptSubmit": "user_prompt_submit",
}


class Untrusted(SaysoError):
    """Why Codex could not be brought to trust the hook."""


def trust(place: Place) -> None:
    """Returns once Codex itself says that it trusts the hook, and will run it."""
    hooks = _our_hooks(place)
    if not all(map(_will_run, hooks)):

        def record(state: Any) -> None:
            for hook in hooks:
                state[hook["key"]] = {"trusted_hash": hook["currentHash"]}

        _edit_state(place, record).make()
        if not all(map(_will_run, _our_hooks(place))):
            raise Untrusted("Codex still lists it as untrusted or switched off")


def check(place: Place) -> None:
    """Raises unless Codex trusts the hook as things stand. It records no trust."""
    if not all(map(_will_run, _our_hooks(place))):
        raise Untrusted("Codex lists it as untrusted or switched off")


def after_removal(place: Place, hooks: Change) -> Change:
    """Forgets Sayso's hooks that are gone. Trust goes by position, so that of the user's later hooks moves up."""
    old, new = _positions(hooks.before), _positions(hooks.after)
    moves: dict[str, str | None] = {}
    for event in _EVENTS:
        if len(new[event]) < len(old[event]):
            theirs = iter(position for position, ours in new[event] if not ours)
            kept = {position for position, ours in new[event] if ours}
            for position, ours in old[event]:
                moves[position] = (position if position in kept else None) if ours else next(theirs)

    def move(state: Any) -> None:
        for file in {place.settings, place.settings.resolve(), place.folder.resolve() / place.settings.name}:
            for source, target in moves.items():
                if source != target and (key := f"{file}:{source}") in state:
                    entry = state[key].unwrap()
                    del state[key]
                    if target:
                        state[f"{file}:{target}"] = entry

    return _edit_state(place, move) if moves else Change(_config(place), None, None)


def _positions(text: str | None) -> dict[str, list[tuple[str, bool]]]:
    """For each event, Codex's name for each handler's position, and whether that handler is Sayso's."""
    settings = Document(text if text and "{" in text else "{}")
    return {
        event: [
            (f"{label}:{spot[2]}:{spot[-1]}", is_ours(settings.get(*spot, "command"), "codex"))
            for spot in handlers(settings, event)
        ]
        for event, label in _EVENTS.items()
    }


def _config(place: Place) -> Path:
    return (place if place.level is Level.USER else place_of(place.agent, Level.USER)).folder / "config.toml"


def _edit_state(place: Place, edit: Callable[[Any], None]) -> Change:
    path = _config(place)
    before = read(path)
    text = (before or "").removeprefix("\ufeff")
    windows = "\r\n" in text and text.count("\r\n") == text.count("\n")
    source = text.replace("\r\n", "\n") if windows else text
    try:
        config: Any = tomlkit.parse(source)
        was = config.unwrap().get("hooks", {}).get("state", {})
        for_hooks = config.setdefault("hooks", tomlkit.table(is_super_table=True))
        state = for_hooks.setdefault("state", tomlkit.table(is_super_table=True))
        edit(state)
        if (now := config.unwrap()["hooks"].get("state", {})) == was:
            return Change(path, before, before)
        after = tomlkit.dumps(config)
        if tomlkit.parse(after).unwrap().get("hooks", {}).get("state", {}) != now:
            raise unreadable(path, "hooks.state is laid out in a way that Sayso cannot edit")
    except TOMLKitError as error:
        raise unreadable(path, str(error)) from error
    except (AttributeError, TypeError, ValueError) as error:
        raise unreadable(path, "hooks.state is not a table of tables") from error
    # tomlkit puts a blank line before a new table, and leaves it there when the table goes.
    if not source.endswith("\n\n") and after.endswith("\n\n"):
        after = after.rstrip("\n") + "\n"
    after = after.replace("\n", "\r\n") if windows else after
    return Change(path, before, ("\ufeff" if before and before != text else "") + after)


def _will_run(hook: dict[str, Any]) -> bool:
    return hook.get("trustStatus") in ("trusted", "managed") and bool(hook.get("enabled", True))


def _our_hooks(place: Place) -> list[dict[str, Any]]:
    if not (program := program_of(place.agent)):
        raise Untrusted("there is no `codex` on the PATH to ask for the hook's hash")
    try:
        listings = asyncio.run(_list_hooks(program, place.folder.parent))["data"]
        hooks = [
            hook
            for listing in listings
            for hook in listing["hooks"]
            if is_ours(hook.get("command"), "codex") and Path(hook["sourcePath"]).resolve() == place.settings.resolve()
        ]
        complaints = [str(each) for listing in listings for each in listing["warnings"] + listing["errors"]]
    except TimeoutError as error:
        raise Untrusted(f"`codex app-server` did not answer in {_PATIENCE} seconds") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise Untrusted(f"`codex app-server` did not list its hooks ({error})") from error
    if not hooks:
        guess = "it does not trust this project" if place.level is Level.PROJECT else "its hooks are switched off"
        raise Untrusted(f"Codex does not load {place.settings} ({'; '.join(complaints) or f'perhaps {guess}'})")
    return hooks


async def _list_hooks(program: str, folder: Path) -> Any:
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(
        *(program, "app-server"),
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.DEVNULL,
        limit=2**24,
        start_new_session=True,
    )

    async def request(method: str, params: object) -> Any:
        assert server.stdin and server.stdout
        server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
        async for line in server.stdout:
            if (reply := json.loads(line)).get("id") == method:
                if "error" in reply:
                    raise ValueError(reply["error"]["message"])
                return reply["result"]
        raise ValueError("it ended without an answer")

    try:
        async with asyncio.timeout(_PATIENCE):
            await request("initialize", {"clientInfo": {"name": "sayso", "version": "1"}})
            return await request("hooks/list", {"cwds": [str(folder)]})
    finally:
        # npm's `codex` is a launcher, with the real one as its child.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)
        await server.communicate()
