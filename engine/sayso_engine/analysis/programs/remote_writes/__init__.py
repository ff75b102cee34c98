"""Reads from a command what `analysis/remote_effects` weighs: the requests it makes, and the database it writes."""
