import pytest

from sayso_engine.model.arguments import ALL_OPERANDS, Arguments, Grammar, OptionPattern, options_first, words_after


def test_options_may_follow_operands():
    arguments = Arguments("git", ["commit", "-am", "text", "file", "--author=me"])
    assert arguments.operands == ["commit", "file"]
    assert arguments.values == [("-m", "text"), ("--author", "me")]
    assert arguments.has("-a")


@pytest.mark.parametrize("line", ["-u root rm -r x", "-uroot rm -r x", "-Eu root rm -r x", "-u root -- rm -r x"])
def test_a_wrappers_options_end_where_its_command_starts(line):
    arguments = options_first("-u").parse(line.split())
    assert arguments.options == {"-u": "root"}
    assert arguments.rest == ["rm", "-r", "x"]


@pytest.mark.parametrize(("own_operands", "rest"), [(1, "rm -- x"), (ALL_OPERANDS, "x")])
def test_a_wrapper_may_have_operands_of_its_own(own_operands, rest):
    arguments = options_first("-s", own_operands).parse(["5", "-s", "KILL", "rm", "--", "x"])
    assert arguments.rest == rest.split()


def test_a_lone_dash_is_an_operand_unless_the_grammar_says_otherwise():
    assert Arguments("cat", ["-"]).operands == ["-"]
    assert options_first().parse(["-"]).options == {"-": ""}


def test_without_clusters_each_word_is_one_option():
    grammar = Grammar(OptionPattern("-[a-z]"), has_clusters=False)
    arguments = grammar.parse(["-it", "-v=a:b", "-w", "/app", "image"])
    assert arguments.options == {"-it": "", "-v": "a:b", "-w": "/app"}
    assert arguments.operands == ["image"]


def test_cargos_toolchain_is_not_its_subcommand():
    assert Arguments("cargo", ["+nightly", "publish"]).operands == ["publish"]


def test_the_word_after_an_option_is_found_anywhere():
    assert words_after(["mail", "-a", "one", "--", "-A", "two", "-a"], "-a", "-A") == ["one", "two"]
