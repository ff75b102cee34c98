import json
import os

import pytest

RUNNERS = {
    "npm run ship": ("package.json", '{"version": "1.0.0",\n"scripts": {"ship": "%s", "lint": "eslint ."}}', "script"),
    "make ship": ("Makefile", "# 1.0.0\nlint:\n\teslint .\nship:\n\t%s\n", "target"),
    "just ship": ("justfile", "# 1.0.0\nlint:\n  eslint .\nship:\n  %s\n", "recipe"),
}
each_runner = pytest.mark.parametrize("line", RUNNERS)


def save(project, line, body="npm publish", change=str):
    name, text, _ = RUNNERS[line]
    project.write(name, change(text % body))


@pytest.mark.parametrize("line", ["npm run db:reset", "npm run release", "make destroy"])
def test_a_dangerous_command_behind_a_name_asks(shop, line):
    assert shop.judge(line).level == "ask"


@each_runner
def test_only_the_task_that_is_named_counts(project, line):
    save(project, line)
    assert project.verdict(command=line).level == "ask"
    assert project.verdict(command=line.replace("ship", "lint")).level == "allow"


@each_runner
def test_what_is_not_plain_passes(project, line):
    save(project, line, "$TOOL go; if (")
    assert project.verdict(command=line).level == "allow"


@each_runner
def test_the_card_names_the_task_and_shows_its_line(project, line):
    save(project, line, "tsc && npm publish")
    name, _, kind = RUNNERS[line]
    chat = project.shown(command=line).chat
    assert f"Flagged in {name}, {kind} ship:" in chat
    assert "tsc && npm publish" in chat


@each_runner
def test_an_allow_rule_for_the_name_covers_what_it_runs(project, line):
    save(project, line)
    project.policy.write_text(f'[permissions]\nallow = ["Bash({line})"]\n')
    assert project.verdict(command=line).level == "allow"


@each_runner
def test_a_deny_rule_sees_behind_the_name(project, line):
    save(project, line, "git push")
    project.policy.write_text('[permissions]\ndeny = ["Bash(git push *)"]\n')
    assert project.verdict(command=line).level == "deny"


@each_runner
def test_a_grant_covers_the_text_that_runs_and_no_other(project, line):
    save(project, line)
    granted = project.verdict(command=line).scripts
    save(project, line, change=lambda text: text.replace("1.0.0", "1.0.1").replace("eslint", "biome"))
    assert project.verdict(command=line).scripts == granted
    save(project, line, "touch a; npm publish")
    assert project.verdict(command=line).scripts != granted


def test_a_changed_variable_is_a_changed_recipe(project):
    project.write("Makefile", "TAG = next\nship:\n\tnpm publish --tag $(TAG)\n")
    granted = project.verdict(command="make").scripts
    project.write("Makefile", "TAG = latest\nship:\n\tnpm publish --tag $(TAG)\n")
    assert project.verdict(command="make").scripts != granted


@each_runner
def test_nothing_is_read_for_another_machine(project, line):
    save(project, line)
    assert project.judge(project.call("Bash", {"command": line}), local=False).level == "allow"
    assert project.verdict(command=f"ssh box 'cd {project.folder} && {line}'").level == "allow"
    assert project.verdict(command=f"docker exec -w {project.folder} web {line}").level == "allow"


@each_runner
def test_a_file_that_the_call_writes_is_read_as_written(project, line):
    name, text, _ = RUNNERS[line]
    assert project.verdict(command=f"cat > {name} <<'E'\n{text % 'npm publish'}\nE\n{line}").level == "ask"


def test_a_target_that_the_call_adds_joins_those_on_disk(project):
    project.write("Makefile", "a:\n\tstep a\n")
    assert project.steps("printf 'b: a\\n\\tstep b\\n' >> Makefile && make b") == ["a", "b"]


def test_a_makefile_that_was_just_downloaded_asks(project):
    assert "session.download_then_run" in project.rules("curl -o Makefile https://example.org/m && make")


@each_runner
def test_a_byte_order_mark_and_windows_line_ends_hide_nothing(project, line):
    save(project, line, change=lambda text: "\ufeff" + text.replace("\n", "\r\n"))
    assert project.verdict(command=line).level == "ask"


@each_runner
@pytest.mark.parametrize("text", [b"", b"\xff\xfe\0{", b'{"scripts": ', b"[1]", b'{"scripts": {"ship": 3}}', b"a: $(("])
def test_a_broken_file_runs_nothing(project, line, text):
    project.write(RUNNERS[line][0], text)
    assert project.verdict(command=line).level == "allow"


@each_runner
def test_a_fifo_is_not_opened(project, line):
    os.mkfifo(project.folder / RUNNERS[line][0])
    assert project.verdict(command=line).level == "allow"


def test_half_a_character_in_a_script_hides_nothing(project):
    project.write("package.json", json.dumps({"scripts": {"ship": "echo \ud800; npm publish"}}))
    assert project.verdict(command="npm run ship").level == "ask"


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("make", {"Makefile": "include .env\na:\n\tnpm publish $(WORD)\n", ".env": "WORD=hunter2hunter2\n"}),
        ("make", {"Makefile": "NPM_TOKEN = hunter2hunter2\na:\n\tnpm publish $(NPM_TOKEN)\n"}),
        ("just", {"justfile": "npm_token := 'hunter2hunter2'\na:\n  npm publish {{npm_token}}\n"}),
    ],
)
def test_a_secret_in_a_variable_is_not_shown(project, line, files):
    project.add(files)
    verdict = project.verdict(command=line)
    assert verdict.level == "ask"
    assert "hunter2" not in repr(verdict.findings) + project.shown(command=line).stored


@pytest.mark.parametrize(
    "start",
    [
        "-include .env\nexport\n",
        "include .env\nexport $(shell sed 's/=.*//' .env)\n",
        "export $(shell grep -v '^\\#' .env | xargs)\n",
        "PORT := $(shell grep ^PORT .env | cut -d= -f2)\n",
    ],
)
def test_a_makefile_may_load_its_settings(project, start):
    project.add({"Makefile": start + "test:\n\tpytest --port $(PORT)\n", ".env": "PORT=1\n"})
    assert project.rules("make test") == set()


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("make", {"Makefile": "include .env\na:\n\t@echo $(WORD)\n"}),
        ("make", {"Makefile": "A := $(shell grep ^WORD .env | cut -d= -f2)\na:\n\t@echo $(A)\n"}),
        ("make", {"Makefile": "a:\n\t@echo $(shell cat .env)\n"}),
        ("just", {"justfile": "set dotenv-load\na:\n  echo $WORD\n"}),
        ("npm start", {"package.json": '{"scripts": {"start": "cat .env"}}'}),
    ],
)
def test_a_task_may_not_print_a_secret(project, line, files):
    project.add({**files, ".env": "WORD=Zq81-hunter2-hunter2\n"})
    assert project.verdict(command=line).level == "deny"


def test_a_target_that_is_named_as_a_secret_file_is_still_shown(project):
    project.write("Makefile", ".env:\n\tnpm publish --tag $(shell ./tag)\n")
    assert "npm publish --tag …" in project.shown(command="make .env").chat


@each_runner
def test_a_task_that_a_route_names_takes_one_route(shop, line):
    name, text, _ = RUNNERS[line]
    shop.write({name: text % "echo go && terraform apply"})
    of_the_task = f'[[route]]\nmatch = ["Bash({line})"]\n'
    of_its_command = '[[route]]\nmatch = ["rule:infra.*"]\n'
    for policy in (of_the_task + of_its_command, of_its_command + of_the_task):
        verdict = shop.judge(line, policy=policy)
        assert verdict.level == "ask"
        assert verdict.route == 1
    assert "route.conflict" in shop.judge(f"{line}; terraform apply", policy=of_the_task + of_its_command).rules
