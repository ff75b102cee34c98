"""Follows a shell line to the acts that it would perform. Start at `walk.py`."""
