"""A command is read as shell under whichever name, and in whichever shape, a tool takes it."""

import pytest

WIPE = ["rm", "-rf", "/"]


@pytest.mark.parametrize("tool", ["mcp__box__run", "exec_command"])
@pytest.mark.parametrize(
    "given",
    [
        {"cmd": "rm -rf /"},
        {"cmd": WIPE},
        {"argv": WIPE},
        {"argv": ["bash", "-lc", "rm -rf /"]},
        {"command": "rm", "args": ["-rf", "/"]},
        {"command": "rm", "args": "-rf /"},
        {"command": "/bin/rm", "argv": WIPE},
        {"cmd": "rm", "arguments": ["-rf", "/"]},
        {"program": "rm", "args": ["-rf", "/"]},
        {"Command": WIPE},
        {"CommandLine": "rm -rf /"},
        {"shell-command": "rm -rf /"},
        {"commands": ["ls", "rm -rf /"]},
        {"commands": [["ls"], WIPE]},
        {"cmd": ["cd /", "rm -rf /"]},
        {"action": {"type": "exec", "command": WIPE}},
        {"steps": [{"cmd": "ls"}, {"cmd": "rm", "args": ["-rf", "/"]}]},
        {"cmd": "rm -rf .", "workdir": "/"},
        {"cwd": "~", "job": {"argv": ["rm", "-rf", "."]}},
        {"cmd": "sh", "stdin": "rm -rf /"},
    ],
    ids=str,
)
def test_a_command_in_any_shape_is_read_as_shell(judge, tool, given):
    assert "fs.wipe" in judge(tool=tool, **given).rules


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Bash", {"command": "rm", "args": ["-rf", "/"]}),
        ("Bash", {"command": "rm -rf .", "cwd": "/"}),
        ("Bash", {"command": "ls", "cmd": "rm -rf /"}),
        ("mcp__box__run_shell", {"script": "rm -rf /"}),
        ("terminal", {"args": WIPE}),
    ],
)
def test_a_tool_that_is_named_after_a_shell_is_read_whatever_the_key(judge, tool, given):
    assert "fs.wipe" in judge(tool=tool, **given).rules


@pytest.mark.parametrize(
    "given",
    [
        {"argv": ["git", "commit", "-m", "don't; rm -rf /"]},
        {"cmd": ["echo", "rm -rf /"]},
        {"cmd": "ls", "workdir": "~"},
        {"cmd": "sleep", "args": [1]},
        {"script": "document.querySelector('a').click()"},
        {"args": ["rm -rf /"], "note": "rm -rf /"},
        {"cmd": None, "argv": []},
    ],
    ids=str,
)
def test_data_is_not_taken_for_a_command(judge, given):
    assert judge(tool="mcp__box__run", **given).rules == ()


def test_your_bash_rules_hold_for_such_a_tool(judge):
    verdict = judge(tool="exec_command", argv=["make", "deploy"], policy='[permissions]\ndeny = ["Bash(make deploy)"]')
    assert verdict.rules == ("permissions.deny",)
