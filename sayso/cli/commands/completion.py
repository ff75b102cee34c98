"""Tab completion. Typer's own installer edits start-up files, and leaves zsh's first Tab dead, so it is not offered."""

import os
from enum import StrEnum
from typing import Annotated

import typer

_ASKED = "_SAYSO_COMPLETE"


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Run Sayso")(completion)
    if _ASKED in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()


def completion(shell: Annotated[Shell, typer.Argument(metavar="bash|zsh|fish")]) -> None:
    """Print the script for Tab completion, to add to your shell's start-up file."""
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    script = get_completion_script(prog_name="sayso", complete_var=_ASKED, shell=shell.value)
    if shell is Shell.ZSH:
        start = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }"
        script = f"{start}\n{script.removeprefix('#compdef sayso').strip()}"
    # The file that it is added to may not end its last line.
    print(f"\n{script}")
