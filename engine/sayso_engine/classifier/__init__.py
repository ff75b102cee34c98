"""Tells whether text is trying to steer an agent. Read `stages.py` first."""
