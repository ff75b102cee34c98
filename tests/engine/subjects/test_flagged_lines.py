"""People see the commands that caused an Ask, also where the call's own text does not have them."""

import msgspec
import pytest

from sayso.ask_text import describe
from sayso_approvals.model.asks import Subject
from sayso_approvals.model.records import ask_view
from sayso_approvals.redis.encoding import load
from sayso_engine.subjects.subjects import excerpt_of
from tests.support.engine.shown_asks import Project, shown_as

SCRIPT = "#!/bin/sh\nmake\ngit push --force origin main\necho done\n"


@pytest.fixture
def project(engine, catalog, tmp_path):
    return Project(engine, catalog, tmp_path)


@pytest.mark.parametrize("command", ["bash x.sh", "./x.sh", ". x.sh", "sh < x.sh", "cat x.sh | sh", "nohup sh x.sh"])
def test_a_scripts_flagged_line_is_shown_as_being_from_the_script(project, command):
    project.write("x.sh", SCRIPT)
    shown = project.shown(command=command)
    assert "Flagged in the script x.sh:\ngit push --force origin main\n" in shown.chat
    assert "Flagged in the script x.sh:\n  │ git push --force origin main\n" in shown.terminal
    assert {"label": "Flagged in the script x.sh:", "text": "git push --force origin main"} in ask_view(shown.ask)[
        "excerpts"
    ]


def test_each_line_is_under_the_script_that_has_it(project):
    project.write("x.sh", "git reset --hard\nsh tools/y.sh\n")
    project.write("tools/y.sh", SCRIPT)
    chat = project.shown(command="bash x.sh").chat
    assert "the script x.sh:\ngit reset --hard\n" in chat
    assert "the script tools/y.sh:\ngit push --force origin main\n" in chat


def test_a_line_that_only_a_rule_of_the_users_flags_is_shown(project):
    project.policy.write_text('[permissions]\nask = ["Bash(make deploy *)"]\n')
    project.write("x.sh", "make deploy ENV=prod\n")
    assert "the script x.sh:\nmake deploy ENV=prod\n" in project.shown(command="bash x.sh").chat


def test_a_line_is_shown_with_its_redirection(project):
    project.write("x.sh", "# echo hello\n  echo hello >> ~/.ssh/config\n")
    assert "x.sh:\necho hello >> ~/.ssh/config\n" in project.shown(command="bash x.sh").chat


def test_a_statement_in_a_scripts_heredoc_is_shown(project):
    project.write("x.sh", "psql <<EOF\ndrop table users;\nEOF\n")
    assert "drop table users;" in project.shown(command="bash x.sh").chat


def test_parts_past_the_limit_are_counted_and_crowd_out_no_other_kind(project):
    project.write("x.sh", "".join(f"git push -f origin b{number}\n" for number in range(30)) + "kubectl delete ns a\n")
    shown = project.shown(command="bash x.sh")
    assert "kubectl delete ns a" in shown.chat
    assert shown.chat.count("git push -f") == 7
    assert "And 23 more flagged parts in the script x.sh (git.force_push)." in shown.chat
    assert "And 23 more flagged parts" in shown.terminal


def test_long_lines_leave_a_card_that_can_be_allowed(project):
    project.write("x.sh", "".join(f"git push {'a' * 3000}{number} -f\n" for number in range(10)))
    shown = project.shown(command="bash x.sh")
    assert shown.card(size=1024).whole
    assert "characters left out⟩" in shown.chat
    assert "0 -f\n" in shown.chat
    assert "And 8 more flagged parts" in shown.chat


def test_a_clipped_card_says_how_many_flagged_lines_it_dropped(project):
    project.write("x.sh", "".join(f"git push -f origin {'b' * 100}{number}\n" for number in range(6)))
    card = project.shown(command="bash x.sh\n" + "echo hello\n" * 2000).card(size=1024)
    text = card.last().text
    assert not card.whole
    assert len(text) <= 1024
    *lines, count = next(block.text for block in card.last().blocks if "git push" in block.text).split("\n")
    assert count == f"⟨{6 - len(lines)} more lines⟩"


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        (r"printf 'git push \x2df' | sh", "git push -f"),
        ('a=push; b=-f; eval "git $a $b"', "git push -f"),
        ('a=push; b=-f; git $a "$b"', "git push -f"),
    ],
)
def test_a_short_command_that_is_flagged_after_expansion_shows_what_it_comes_to(project, command, runs):
    assert f":\n{runs}\n" in project.shown(command=command).chat


def test_a_scripts_variables_are_filled_in(project):
    project.write("x.sh", 'DATA=/srv/data/$1\nrm -r "$DATA"\n')
    chat = project.shown(command="bash x.sh live").chat
    assert 'x.sh:\nrm -r "$DATA"\nWith the values that its variables may have:\nrm -r /srv/data/live\n' in chat


def test_a_loops_values_are_shown_once(project):
    chat = project.shown(command="for b in one two; do git push -f origin $b; done").chat
    assert "may have:\ngit push -f origin one\ngit push -f origin two\nWhy" in chat


def test_a_short_plain_command_is_not_repeated(project):
    assert project.shown(command="make && git push -f").chat.count("git push -f") == 1


@pytest.mark.parametrize(
    "script",
    [
        "GH_TOKEN=dummy-value-123 git push -f\n",
        'GH_TOKEN=dummy-value-123\ngit push -f origin "$GH_TOKEN"\n',
        'GH_TOKEN=dummy-value-123\nsh -c "git push -f origin $GH_TOKEN"\n',
        '. ./.env\ngit push -f origin "$PLAIN"\n',
    ],
)
def test_no_secret_of_a_script_reaches_the_card(project, script):
    project.write(".env", "PLAIN=dummy-value-123\n")
    project.write("x.sh", script)
    shown = project.shown(command="bash x.sh")
    assert "git push -f" in shown.chat
    assert "dummy-value" not in shown.stored


def test_a_line_of_a_file_that_may_not_be_read_is_not_shown(project):
    project.write(".env", "git push -f dummy-value\n")
    project.write("x.sh", ". ./.env\n")
    shown = project.shown(command="bash x.sh")
    assert "the script .env:\n⟨a line that is not shown" in shown.chat
    assert "dummy-value" not in shown.stored


def test_masking_hides_no_code_in_a_scripts_line(project):
    project.write("x.sh", "# TOKEN=important\nrm -r ~/important Authorization: Bearer src\n")
    assert "\nrm -r ~/important Authorization: Bearer src\n" in project.shown(command="bash x.sh").chat


def test_a_script_cannot_hide_characters_or_forge_a_line_with_its_name(project):
    project.write("a\nb.sh", "git push -f origin\u200b\n")
    assert "a⟨newline⟩b.sh:\ngit push -f origin⟨U+200B⟩\n" in project.shown(command="bash 'a\nb.sh'").chat


@pytest.mark.parametrize(
    "given", [{"command": "bash x.sh"}, {"cmd": "bash x.sh"}, {"command": "bash", "args": ["x.sh"]}]
)
def test_another_tool_that_runs_a_script_shows_its_lines(project, given):
    project.write("x.sh", SCRIPT)
    assert "the script x.sh:\ngit push --force origin main\n" in project.shown("mcp__box__run", **given).chat


@pytest.mark.parametrize(
    "line", ["rm -r Authorization: Bearer src", "rm -r -- --password src", "TOKEN=reboot; name=TOKEN; ${!name}"]
)
def test_masking_hides_no_code_in_another_tools_command(project, line):
    for given in (
        {"command": line},
        {"cmd": line},
        {"command": [line]},
        {"commands": ["ls", line]},
        {"shellCommand": line},
        {"program": "sh", "arguments": ["-c", line]},
        {"command": "sh", "stdin": line},
        {"argv": ["sh", "-c", line]},
        {"cmd": "sh", "args": ["-c", line]},
    ):
        assert line in project.shown("mcp__box__run", **given).chat
        assert line in excerpt_of(project.call("mcp__box__run", given))[0]
    assert line in project.shown("mcp__box__run_shell", script=line).chat


@pytest.mark.parametrize(
    "given",
    [
        {"argv": ["login", "--password", "dummy-value-123"]},
        {"command": "mysql", "args": ["-pdummy-value-123"]},
        {"command": ["curl", "-H", "Authorization: Bearer dummy-value-123", "example.org"]},
    ],
)
def test_a_secret_among_a_commands_words_is_masked(project, given):
    shown = project.shown("mcp__box__run", **given)
    assert "[masked]" in shown.chat
    assert "dummy-value" not in shown.stored


def test_an_ask_that_an_earlier_release_stored_shows_its_flagged_lines():
    stored = '{"format":1,"title":"Force-push","body":"bash x.sh","tool":"Bash","flagged":["git push -f"]}'
    shown = shown_as(load(stored, Subject))
    assert "Flagged in what it runs:\ngit push -f\n" in shown.chat
    assert "│ git push -f" in shown.terminal


def test_the_terminal_shows_the_flagged_lines_that_an_earlier_gateway_gives(project):
    project.write("x.sh", SCRIPT)
    view = msgspec.to_builtins(ask_view(project.shown(command="bash x.sh").ask))
    view.pop("excerpts", None)
    assert "│ git push --force origin main" in describe(view)


@pytest.mark.parametrize("password", ["tiger", "changeme"])
def test_a_weak_password_that_a_scripts_variable_carries_is_masked_too(project, password):
    project.write("x.sh", f"export DB_PASS={password}\nredis-cli -a $DB_PASS flushall\n")
    shown = project.shown(command="bash x.sh")
    assert "redis-cli -a [masked] flushall" in shown.chat
    assert password not in shown.stored


@pytest.mark.parametrize("wrapper", ["sudo", "sudo -u root", "timeout 5"])
def test_a_program_behind_a_wrapper_shows_whatever_its_variable_is_called(project, wrapper):
    project.write("x.sh", f"TOKEN=reboot\n{wrapper} $TOKEN\n")
    assert f"{wrapper} reboot" in project.shown(command="bash x.sh").chat
