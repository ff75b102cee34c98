"""Turns acts or content into a verdict, and changes nothing. Start at `judge.py`."""
