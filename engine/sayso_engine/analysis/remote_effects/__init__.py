"""What a call destroys or changes beyond this machine: over HTTP, in a production database, or through a tool."""
