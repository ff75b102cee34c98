"""A machine that serves the console, and what its tests do there besides browsing."""

import re

from channel_contracts.servers import free_port


async def serve_console(machine, *flags, **env):
    """The port is fixed first, so that workers know it and a restart keeps it."""
    machine.port = getattr(machine, "port", None) or free_port()
    machine.url = f"http://127.0.0.1:{machine.port}"
    await machine.up(*flags, SAYSO_GATEWAY__LISTEN=str(machine.port), **env)
    return machine


async def link_for(machine, token=None):
    token = token or machine.home.admin_token.read_text().strip()
    status, link, _ = await machine.http("POST", "/v1/admin/sign-in-links", token=token)
    assert status == 201, link
    return link["url"]


async def link_from_chat(chat, user):
    await chat.say(user, "Login")
    return re.search(r"http\S+/sign-in/\w+", (await chat.shows(user, "signs you in")).text)[0]


async def token_for(machine, person, role="approver", groups=()):
    made = await machine.admin("POST", "tokens", {"name": f"{person}-laptop", "role": role, "person": person})
    await machine.admin("PATCH", f"people/{person}", {"add_groups": list(groups)})
    return made["token"]


async def call(machine, command, **more):
    """The Ask that the call opens, if it does."""
    body = {"tool": "Bash", "input": {"command": command}, "agent": "claude-code", "host": "devbox"}
    status, verdict, _ = await machine.http("POST", "/v1/calls", body | {"cwd": "/home/dev/project"} | more)
    assert status == 200, verdict
    return verdict.get("ask")


async def ask(machine, title, **more):
    status, opened, _ = await machine.http("POST", "/v1/asks", {"title": title, **more})
    assert status == 201, opened
    return opened


async def state_of(machine, opened):
    return (await machine.admin("GET", f"asks/{opened['id']}"))["state"]
