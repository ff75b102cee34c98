"""The `sayso` command. Each subcommand imports what it needs when it runs, so that all of them start quickly."""

from sayso.cli.app import build, main

__all__ = ["build", "main"]
