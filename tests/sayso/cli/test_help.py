import typer
from typer.testing import CliRunner

from sayso.cli import build


def every_command(command, words=()):
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, (*words, name))


def test_no_flag_is_shown_as_taking_a_value():
    app = build()
    for words in every_command(typer.main.get_command(app)):
        shown = CliRunner().invoke(app, [*words, "--help"]).output
        assert "Show this message" in shown, words
        assert "<bool>" not in shown, words


def test_an_option_that_takes_a_value_still_says_so():
    assert "KEY=VALUE" in CliRunner().invoke(build(), ["channels", "add", "--help"]).output
