"""Sends and hears for one channel. Start at `worker.py`, then `reconciler.py` and `inbox.py`."""
