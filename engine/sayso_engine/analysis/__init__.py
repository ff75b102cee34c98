"""Turns a call into the acts that it would perform. Start at `tools.py`."""
