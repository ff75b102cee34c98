"""The MCP proxy: stdio to its client, and stdio or streamable HTTP to the server."""
