"""The connection to Redis, the names of its keys, and the one script that commits changes."""
