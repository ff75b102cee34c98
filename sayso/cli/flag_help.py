"""Keeps Typer from printing `<bool>` after a flag in `--help`, which reads as if the flag took a value."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _blank_types(self.get_params(ctx))
        super().format_help(ctx, formatter)


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _blank_types(self.get_params(ctx))
        super().format_help(ctx, formatter)


def show_flags_bare(app: typer.Typer) -> None:
    """Applies to every command that has been added to `app`, at any depth."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            show_flags_bare(group.typer_instance)


def _blank_types(parameters: list[Any]) -> None:
    for each in parameters:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""
