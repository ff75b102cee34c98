import msgspec
import pytest

from sayso_engine.catalog import Catalog
from sayso_engine.shell import ShellReader


@pytest.mark.parametrize("rule", Catalog().rules.values(), ids=lambda rule: rule.id)
def test_a_rule_matches_its_examples_and_passes_its_counterexamples(judge, rule):
    assert rule.matches
    assert rule.passes
    assert [line for line in rule.matches if rule.id not in judge(line).rules] == []
    assert [line for line in rule.passes if rule.id in judge(line).rules] == []


@pytest.mark.parametrize(
    "line",
    [
        "ls && (cd . ; git push -f) | cat",
        "echo $(git push -f)",
        "for b in a b; do timeout 5 env A=1 git push -f; done",
        "bash -lc 'git push -f'",
        "g'i't \"push\" \\-f",
        "git >log push -f",
        "cat <<EOF && git push -f\nhello\nEOF",
    ],
)
def test_a_command_is_found_wherever_it_stands(judge, line):
    assert "git.force_push" in judge(line).rules


@pytest.mark.parametrize(
    "line",
    [
        "ls | sort | wc -l\ngit push -f > log",
        "echo a\n\\git push -f",
        "gi\\\nt push -f",
        "cat <<EOF\n`git push -f`\nEOF",
        "cat <<EOF\n  $(git push -f)\nEOF",
        "echo ${x:-`git push -f`}",
        "$PROGRAM push -f",
        "echo 'unterminated",
        "echo git push -f | sh",
        "echo " + "$(" * 2000 + ")" * 2000,
    ],
    ids=range(10),
)
def test_what_the_parser_loses_is_never_allowed(judge, line):
    assert judge(line).level != "allow"


@pytest.mark.parametrize("line", ["pytest -q", "git commit -m 'rm -rf /'", "cat <<'EOF' >x\n`git push -f`\nEOF", ""])
def test_ordinary_work_and_quoted_text_are_allowed(judge, line):
    assert judge(line).level == "allow"


def test_file_tools_meet_the_path_rules(judge):
    assert judge(tool="Read", file_path="/home/dev/project/.env").rules == ("secrets.env_file",)
    assert judge(tool="Write", file_path="/home/dev/.sayso/policy.toml", content="").rules == ("core.sayso_home",)


def test_an_internal_error_is_a_deny(judge, monkeypatch):
    monkeypatch.setattr(ShellReader, "read", lambda *_: 1 / 0)
    verdict = judge("ls")
    assert (verdict.level, verdict.rules) == ("deny", ("error.internal",))


@pytest.mark.parametrize("line", ["ls", "git push -f", "rm -rf /", "'", None])
def test_every_verdict_has_all_five_parts(judge, line):
    parts = msgspec.structs.astuple(judge(line).explanation)
    assert (len(parts), all(parts)) == (5, True)


@pytest.mark.parametrize(
    "call", [{"tool": "Read", "file_path": [".env"]}, {"tool": "bash", "command": "ls"}, {"command": "caf\udce9"}]
)
def test_a_malformed_call_is_a_deny(judge, call):
    assert judge(**call).rules == ("error.bad_call",)
