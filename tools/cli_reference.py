"""Writes the command reference in docs/reference/cli.md from the real app. `make docs` runs it."""

import re
from pathlib import Path

import typer

from sayso.cli import build

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "cli.md"
_GENERATED = re.compile(r"(?s)(<!-- `make docs` writes from here -->\n).*(<!-- to here -->)")


def rewritten(page, app):
    """The page's text, with the part between its two comments written anew."""
    if not _GENERATED.search(page):
        raise SystemExit(f"{PAGE} has lost the two comments between which the reference goes. Put them back.")
    return _GENERATED.sub(lambda found: f"{found[1]}\n{reference(app)}\n{found[2]}", page)


def reference(app):
    """One table of commands for each panel of `--help`, and then the groups of flags."""
    panels = {}
    shared = {}
    for name, top in typer.main.get_command(app).commands.items():
        for words, command in _runnable(f"sayso {name}", top):
            usage = " ".join([words, *_parameters(command, shared)])
            panels.setdefault(_panel(top) or "Other", []).append(_row(f"`{usage}`", _summary(command)))
    sections = [f"## {panel}\n\n| Command | Does |\n|---|---|\n" + "".join(rows) for panel, rows in panels.items()]
    if shared:
        section = "## Groups of flags\n\n| Group | Flags |\n|---|---|\n"
        for group, flags in shared.items():
            section += _row(f"`{group}`", ", ".join(f"`{flag}`" for flag in flags))
        sections.append(section)
    return "\n".join(sections)


def _summary(command):
    first_paragraph = (command.help or "").partition("\n\n")[0]
    return " ".join(first_paragraph.split()).removesuffix(".")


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
    arguments = []
    options = []
    for each in command.params:
        if each.hidden:
            continue
        if each.param_type_name == "argument":
            arguments.append(_argument_usage(each))
        elif panel := _panel(each):
            group = f"{panel.partition(',')[0].upper()}-FLAGS"
            shared.setdefault(group, {})[_option(each)] = None
            options.append(f"[{group}]")
        else:
            options.append(_option_usage(each))
    options = list(dict.fromkeys(options))
    # Whatever follows `--` is no longer an option.
    if any("-- " in word for word in arguments):
        return [*options, *arguments]
    return [*arguments, *options]


def _argument_usage(argument):
    word = argument.metavar
    if not word:
        word = argument.name.upper()
        if argument.nargs == -1:
            word += "..."
    if argument.required or word.startswith("["):
        return word
    return f"[{word}]"


def _option_usage(option):
    usage = _option(option)
    if not option.required:
        usage = f"[{usage}]"
    if option.multiple:
        usage += "..."
    return usage


def _option(option):
    flags = "|".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return flags
    choices = "|".join(map(str, option.type_descriptor.choices or ()))
    last_word = option.opts[0].rpartition("-")[2].upper()
    return f"{flags} {option.metavar or choices or last_word}"


def _panel(thing):
    if isinstance(thing.rich_help_panel, str):
        return thing.rich_help_panel
    return ""


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8"), build()), "utf-8")
