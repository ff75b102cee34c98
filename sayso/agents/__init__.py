"""The coding agents that Sayso can protect: one descriptor each, in a module or folder that `names.py` lists."""
