"""A real MCP server for the proxy's tests, run as a script: on stdio, or on the HTTP port that is given."""

import os
import sys
from pathlib import Path
from typing import Annotated


def serve(port=None, replies="events"):
    import anyio
    from mcp.server.mcpserver import Context, MCPServer
    from pydantic import Field

    server = MCPServer("notes", log_level="ERROR")

    @server.tool()
    async def write(file: Annotated[str, Field(json_schema_extra={"x-mcp-header": "File"})], ctx: Context) -> str:
        for step in range(2):
            await ctx.report_progress(step, 2)
        Path(file).touch()
        return "written"

    @server.tool()
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool()
    def header(name: str, ctx: Context) -> str:
        return ctx.request_context.request.headers.get(name, "unset")

    @server.tool()
    async def linger() -> str:
        Path("began").touch()
        try:
            await anyio.sleep_forever()
        finally:
            Path("stopped").touch()

    if port:
        server.run("streamable-http", port=int(port), json_response=replies == "json")
    else:
        server.run()


if __name__ == "__main__":
    serve(*sys.argv[1:])
