"""Secrets that a line loads or fetches: using one is ordinary work, and showing it is not."""
