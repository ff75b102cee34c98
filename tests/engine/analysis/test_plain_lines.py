import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_engine.analysis.shell.plain_lines import plain_stages
from sayso_engine.model.calls import Call
from tests.support.engine.rule_examples import RULES

PROGRAMS = st.sampled_from(["git", "rm", "echo", "cat", "cd", "sh", "eval", "./x", ".", "test", "if.x", "export", "do"])
BARE = st.text("ax01_./=:,@+*-", min_size=1, max_size=4)
INSIDE = st.text(" \t\n#$!*[]{}()<>|&;=~\\'\"aé-/", max_size=5)
WORDS = BARE | INSIDE.map("'{}'".format) | INSIDE.map('"{}"'.format)
COMMANDS = st.builds(lambda program, words: " ".join([program, *words]), PROGRAMS, st.lists(WORDS, max_size=4))
LINES = st.lists(COMMANDS, min_size=1, max_size=3).map(" | ".join)


def reading(engine, line):
    analysis = engine.analyse(Call(tool="Bash", input={"command": line}))
    acts = [(act.kind, act.value, act.flow, act.command.text.strip(), act.command.words) for act in analysis.acts]
    return analysis.problem, analysis.pipelines, acts


def assert_read_as_the_parser_does(engine, line):
    if plain_stages(line):
        # With a blank before it, no line is plain.
        assert not plain_stages(f" {line}")
        assert reading(engine, line) == reading(engine, f" {line}")


@given(LINES)
def test_a_plain_line_has_the_acts_that_its_tree_has(engine, line):
    assert_read_as_the_parser_does(engine, line)


def test_the_plain_examples_of_the_catalog_have_the_acts_that_their_trees_have(engine):
    for rule in RULES:
        for line in rule.matches:
            assert_read_as_the_parser_does(engine, line)


def test_a_plain_line_is_split_at_its_pipes_and_not_within_quotes():
    assert plain_stages("""grep -e 'a | b' "" x | wc""") == [
        ("""grep -e 'a | b' "" x""", ["grep", "-e", "a | b", "", "x"]),
        ("wc", ["wc"]),
    ]


@pytest.mark.parametrize(
    "line",
    ["a=1 ls", "ls ~", "ls $x", 'ls "$x"', "ls >f", "ls; ls", "ls\nls", "ls || ls", "ls | ", "ls 'a'b", "time ls", ""],
)
def test_any_other_line_is_left_to_the_parser(line):
    assert plain_stages(line) == []
