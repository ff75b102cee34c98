"""The coding agents that Sayso can protect: one descriptor each, listed in `registry.py`."""
