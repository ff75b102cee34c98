"""The command that stands between an MCP client and its server."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from sayso.cli.connection import as_caller
from sayso.cli.output import Observe, tell
from sayso_base.errors import BadInput
from sayso_base.times import parse_duration

_LAUNCHER = re.compile(r"(.*/)?(npx|bunx?|pnpm|dlx|node|deno|uvx?|pipx|python[\d.]*|docker|env|run)|-.*|.*=.*|[A-Z_]+")
_EXTENSION_OR_VERSION = re.compile(r"(\.(py|[cm]?js|ts)|(?<=.)[@:].*)$")
_FILLER = {"mcp", "server", "api", "www", "index", "main", "dist", "build", "src"}


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Protect agents", context_settings={"allow_interspersed_args": False})(mcp)


def mcp(
    command: Annotated[list[str] | None, typer.Argument(metavar="-- SERVER...", help="Starts a stdio server.")] = None,
    url: Annotated[str, typer.Option(help="A streamable HTTP server, in place of a command.")] = "",
    name: Annotated[
        str, typer.Option(help="The server part of mcp__server__tool. Use the name that your agent gives it.")
    ] = "",
    header: Annotated[
        list[str] | None,
        typer.Option(help="'Name: value' to send to --url. ${VARIABLE} is filled in. May be repeated."),
    ] = None,
    timeout: Annotated[str | None, typer.Option(help="How long people have, such as 90s or 1h30m.")] = None,
    seal: Annotated[
        bool, typer.Option("--seal", help="Fence each result's text as a sealed tool_result block.")
    ] = False,
    session: Annotated[
        str, typer.Option(help="The session to judge and seal under, which verifying a seal needs. Default: a new one.")
    ] = "",
    observe: Observe = False,
) -> None:
    """Stand between an MCP client and a server, pass on only the tool calls that are allowed, and screen results."""
    import asyncio

    from sayso.mcp.gatekeeper import Gatekeeper
    from sayso.mcp.proxy_process import serve
    from sayso.mcp.stdio_server import ChildServer

    if bool(command) == bool(url):
        raise BadInput("Name one server: `sayso mcp -- COMMAND...` or `sayso mcp --url URL`.")
    if header and not url:
        raise BadInput("--header is for a server at --url. Leave it out for a command.")
    if seal and observe:
        raise BadInput("--observe changes nothing, so it cannot seal results. Choose one of the two.")
    if len(session) > 200:
        raise BadInput("--session takes up to 200 characters.")
    if timeout is not None:
        parse_duration(timeout)
    if name and not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        raise BadInput("--name takes up to 64 letters, digits, dots, hyphens and underscores, such as github.")
    if command:
        guess = _guess_name(command)
    else:
        without_ending = _host(url).rsplit(".", 1)[0]
        guess = _plain(without_ending)
    guess = guess or "server"
    headers = dict(_header(each) for each in header or ())
    origin = {"host": socket.gethostname(), "cwd": str(Path.cwd()), "home": str(Path.home())}
    gatekeeper = Gatekeeper(as_caller(), name or guess, origin | {"timeout": timeout, "observe": observe}, session)
    if not name:
        tell(f"sayso: this server's tools are judged as mcp__{guess}__TOOL. --name changes that.")

    async def run() -> int:
        if command:
            return await serve(gatekeeper, await ChildServer.start(command), observe=observe, seal=seal)
        from sayso.mcp.http_server import RemoteServer

        return await serve(gatekeeper, RemoteServer(url, headers), observe=observe, seal=seal)

    raise typer.Exit(asyncio.run(run()))


def _guess_name(command: list[str]) -> str:
    """The server's name, from the user's command. What a server calls itself must not choose the rules for it."""
    program = next((word for word in command if not _LAUNCHER.fullmatch(word)), "")
    for part in reversed(program.split("/")):
        if name := _plain(_EXTENSION_OR_VERSION.sub("", part)):
            return name
    return ""


def _plain(text: str) -> str:
    """The words of `text` that say something, joined by hyphens."""
    return "-".join(word for word in re.findall(r"[A-Za-z0-9]+", text) if word not in _FILLER)[:64]


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise BadInput("--url must look like https://mcp.example.org/mcp.")


def _header(text: str) -> tuple[str, str]:
    """The name and value in one --header. An error never repeats the value, which is often a secret."""
    from sayso.mcp.headers import HEADER_NAME

    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise BadInput(f"--header uses the variable {found[1]}, which is not set. Set it where the agent starts.")
        return os.environ[found[1]]

    name, colon, value = text.partition(":")
    value = re.sub(r"\$\{(\w+)\}", variable, value).strip()
    if not (colon and HEADER_NAME.fullmatch(name) and value.isprintable()):
        raise BadInput("--header must look like 'Authorization: Bearer ${TOKEN}', on one line.")
    return name, value
