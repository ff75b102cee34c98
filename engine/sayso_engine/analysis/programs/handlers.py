"""The shape of the function that knows a program."""

from collections.abc import Callable

from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import Command, Flow, Input

Handler = Callable[[Walk, Command, Input], Flow | None]
"""Adds a command's acts. It returns what the command prints, or None to have it treated as an unknown program too."""

Handlers = dict[str, Handler]
"""Each key is the names of one or more programs, with blanks between them."""
