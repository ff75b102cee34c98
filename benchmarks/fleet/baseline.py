"""The baseline: an aiohttp handler on uvloop that parses the JSON and does one XADD."""

import json
import sys

import uvloop
from aiohttp import web
from redis.asyncio import Redis


def main(url: str, port: int) -> None:
    redis = Redis.from_url(url)

    async def handle(request: web.Request) -> web.Response:
        call = json.loads(await request.read())
        await redis.xadd("baseline", {"call": json.dumps(call)}, maxlen=10_000)
        return web.json_response({"verdict": "allow"})

    app = web.Application()
    app.router.add_post("/v1/calls", handle)
    web.run_app(app, host="127.0.0.1", port=port, loop=uvloop.new_event_loop(), access_log=None)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
