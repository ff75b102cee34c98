"""Programs that run commands by a name: package scripts, Makefile targets and just's recipes."""

from sayso_engine.analysis.programs.handlers import Handlers

HANDLERS: Handlers = {}
