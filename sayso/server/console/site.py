"""Serves the console's files, and holds every reply to a browser to the same rules."""

import hashlib
from functools import cached_property
from importlib.resources import files

import msgspec
from aiohttp import web

from sayso.server.api.browsers import PROOF, Browsers
from sayso.server.api.routes import ANYONE, HttpRoute
from sayso.server.console.page_text import shown
from sayso.server.http.wire import Handler, encode, problem
from sayso_base.errors import Forbidden, NotFound

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Site:
    def __init__(self, browsers: Browsers) -> None:
        self._browsers = browsers

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute("GET", "/", ANYONE, _enter, gives=web.Response),
            HttpRoute("GET", "/console", ANYONE, _enter, gives=web.Response),
            HttpRoute("GET", "/console/{name:[^/]*}", ANYONE, self._file, gives=web.Response),
        ]

    def guard(self, app: web.Application) -> None:
        """Checks where each of the console's requests comes from, and makes each reply safe to show."""
        # Outermost, so that the text of an error is made visible too.
        app.middlewares.insert(0, self._guarded)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_the_consoles(request):
            return await handler(request)
        try:
            self._browsers.check(request)
        except Forbidden as error:
            return problem(403, str(error))
        response = await handler(request)
        if isinstance(response, web.Response) and "json" in response.content_type and isinstance(response.body, bytes):
            response.body = encode(shown(msgspec.json.decode(response.body)))
        return response

    @cached_property
    def _files(self) -> dict[str, bytes]:
        found = files(__package__).joinpath("static").iterdir()
        return {each.name: each.read_bytes() for each in found if _extension(each.name) in _TYPES}

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        body = self._files.get(name)
        if body is None:
            raise NotFound("The console has no such page. It starts at /console/.")
        headers = {"Cache-Control": "no-cache", "ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, content_type=_TYPES[_extension(name)], charset="utf-8", headers=headers)


def _extension(name: str) -> str:
    return name.rpartition(".")[2]


def _is_the_consoles(request: web.Request) -> bool:
    return request.path.startswith("/console") or PROOF in request.headers


async def _enter(_: web.Request) -> web.Response:
    # Relative, as a proxy may serve the gateway under a path.
    return web.Response(status=302, headers={"Location": "console/"})


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if _is_the_consoles(request):
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
