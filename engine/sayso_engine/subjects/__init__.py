"""Writes a call out for the people who are asked about it. Start at `subjects.py`."""
