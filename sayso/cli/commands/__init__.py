"""The subcommands, which parse and print. Each module's `add_to` adds its own to the app.

A command's docstring is its text in `--help` and in the reference.
"""
