"""Writes the command reference in docs/reference/cli.md from the real app. `make docs` runs it."""

import re
from pathlib import Path

import typer

from sayso.cli import build

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "cli.md"
_GENERATED = re.compile(r"(?s)(<!-- `make docs` writes from here -->\n).*(<!-- to here -->)")


def rewritten(page, app):
    if not _GENERATED.search(page):
        raise SystemExit(f"{PAGE} has lost the two comments between which the reference goes. Put them back.")
    return _GENERATED.sub(lambda found: f"{found[1]}\n{reference(app)}\n{found[2]}", page)


def reference(app):
    panels, shared = {}, {}
    for name, top in typer.main.get_command(app).commands.items():
        for words, command in _runnable(f"sayso {name}", top):
            usage = " ".join([words, *_parameters(command, shared)])
            does = " ".join((command.help or "").partition("\n\n")[0].split()).removesuffix(".")
            panels.setdefault(_panel(top) or "Other", []).append(_row(f"`{usage}`", does))
    sections = [f"## {panel}\n\n| Command | Does |\n|---|---|\n" + "".join(rows) for panel, rows in panels.items()]
    if shared:
        rows = (_row(f"`{name}`", ", ".join(f"`{flag}`" for flag in flags)) for name, flags in shared.items())
        sections.append("## Groups of flags\n\n| Group | Flags |\n|---|---|\n" + "".join(rows))
    return "\n".join(sections)


def _runnable(words, command):
    if command.hidden:
        return
    inner = getattr(command, "commands", {})
    if not inner or command.invoke_without_command:
        yield words, command
    for name, each in inner.items():
        yield from _runnable(f"{words} {name}", each)


def _parameters(command, shared):
    """Options that have a panel of their own in `--help` are named as a group, and listed once in `shared`."""
    arguments, options = [], []
    for each in command.params:
        if each.hidden:
            continue
        if each.param_type_name == "argument":
            word = each.metavar or each.name.upper() + "..." * (each.nargs == -1)
            arguments.append(word if each.required or word.startswith("[") else f"[{word}]")
        elif panel := _panel(each):
            group = f"{panel.partition(',')[0].upper()}-FLAGS"
            shared.setdefault(group, {})[_option(each)] = None
            options.append(f"[{group}]")
        else:
            options.append((_option(each) if each.required else f"[{_option(each)}]") + "..." * each.multiple)
    options = list(dict.fromkeys(options))
    return [*options, *arguments] if any("-- " in word for word in arguments) else [*arguments, *options]


def _option(option):
    flags = "|".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return flags
    choices = "|".join(map(str, option.type_descriptor.choices or ()))
    return f"{flags} {option.metavar or choices or option.opts[0].rpartition('-')[2].upper()}"


def _panel(thing):
    return thing.rich_help_panel if isinstance(thing.rich_help_panel, str) else ""


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8"), build()), "utf-8")
