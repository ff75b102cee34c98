"""The shapes of an Ask and its transitions, with no I/O. Votes are counted in `lifecycle.py`."""
