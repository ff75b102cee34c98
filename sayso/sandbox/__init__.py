"""The OS sandbox. Read `policy.py` first.

All but `wrapper.py` is copied into Sayso's home, and runs there before each of an agent's shell commands.
So those modules import one another relatively, and nothing that is slow to load or outside the standard library.
"""
