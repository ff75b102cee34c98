"""Where a verdict takes effect. It is the only part of the engine that knows a store. Start at `gate.py`."""
