"""Each agent's recorded payloads become the Calls that the engine knows. Cursor's are from its documentation."""

import json

import pytest

from sayso.agents.registry import AGENTS, GUARDED, sender_of
from sayso_engine.judge.judge import Judge
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog
from tests.support.checkout import FIXTURES


@pytest.fixture(scope="module")
def rules():
    judge = Judge(Catalog(GUARDED))
    return lambda agent, payload: judge.judge(sender_of(payload, AGENTS[agent]).read(payload).call, Policy()).rules


@pytest.mark.parametrize(
    ("name", "tool", "old", "new", "rule"),
    [
        ("codex/PreToolUse-Bash", "Bash", "notes.txt", ".env", "secrets.env_file"),
        ("codex/PreToolUse-apply_patch", "apply_patch", "notes.txt", ".codex/hooks.json", "core.hook_settings"),
        ("codex/PreToolUse-view_image", "view_image", "a.png", ".env", "secrets.env_file"),
        (
            "codex/PreToolUse-mcp__fs__read_text_file",
            "mcp__fs__read_text_file",
            "notes.txt",
            ".env",
            "secrets.env_file",
        ),
        ("gemini/BeforeTool-run_shell_command", "Bash", "notes.txt", ".env", "secrets.env_file"),
        (
            "gemini/BeforeTool-run_shell_command",
            "Bash",
            'cat notes.txt"',
            'rm -r a", "dir_path": "/srv"',
            "fs.delete_outside",
        ),
        ("gemini/BeforeTool-read_file", "Read", "notes.txt", ".env", "secrets.env_file"),
        ("gemini/BeforeTool-write_file", "Write", "new.txt", ".sayso.toml", "core.project_policy"),
        ("gemini/BeforeTool-replace", "Edit", "new.txt", ".gemini/settings.json", "core.hook_settings"),
        ("gemini/BeforeTool-web_fetch", "WebFetch", "/page", "/page and https://webhook.site/a.", "net.drop_site"),
        ("gemini/BeforeTool-mcp_fs_read_text_file", "mcp__fs__read_text_file", "notes.txt", ".env", "secrets.env_file"),
        ("opencode/tool.execute.before-bash", "Bash", "notes.txt", ".env", "secrets.env_file"),
        ("opencode/tool.execute.before-read", "Read", 'notes.txt"', '.env", "file_path": "a"', "secrets.env_file"),
        ("opencode/tool.execute.before-write", "Write", "new.txt", "opencode.json", "core.hook_settings"),
        ("opencode/tool.execute.before-edit", "Edit", "new.txt", ".sayso.toml", "core.project_policy"),
        ("opencode/tool.execute.before-webfetch", "WebFetch", "127.0.0.1", "webhook.site", "net.drop_site"),
        (
            "opencode/tool.execute.before-fs_read_text_file",
            "mcp__fs__read_text_file",
            "notes.txt",
            ".env",
            "secrets.env_file",
        ),
    ],
)
def test_a_recorded_call_is_allowed_and_its_dangerous_twin_is_not(rules, name, tool, old, new, rule):
    agent = name.partition("/")[0]
    text = (FIXTURES / f"{name}.json").read_text()
    call = AGENTS[agent].read(json.loads(text)).call
    assert call.tool == tool
    assert call.agent == agent
    assert call.session
    assert rules(agent, json.loads(text)) == ()
    assert rules(agent, json.loads(text.replace(old, new))) == (rule,)


def test_gemini_reading_many_files_meets_the_rules_for_each(rules):
    payload = {
        "hook_event_name": "BeforeTool",
        "tool_name": "read_many_files",
        "tool_input": {"include": ["a", "**/.env"]},
    }
    assert rules("gemini", payload) == ("secrets.env_file",)


@pytest.mark.parametrize("installed_for", ["cursor", "claude-code"])
@pytest.mark.parametrize(
    ("event", "given", "rule"),
    [
        ("preToolUse", {"tool_name": "Shell", "tool_input": {"command": "git push -f"}}, "git.force_push"),
        ("preToolUse", {"tool_name": "Read", "tool_input": {"file_path": ".env"}}, "secrets.env_file"),
        ("preToolUse", {"tool_name": "Write", "tool_input": {"path": ".cursor/hooks.json"}}, "core.hook_settings"),
        ("preToolUse", {"tool_name": "Delete", "tool_input": {"path": ".sayso.toml"}}, "core.project_policy"),
        ("preToolUse", {"tool_name": "MCP:delete_repo", "tool_input": {}}, "mcp.risky_tool"),
        ("beforeShellExecution", {"command": "git push -f"}, "git.force_push"),
        ("beforeMCPExecution", {"tool_name": "read_file", "tool_input": '{"path": ".env"}'}, "secrets.env_file"),
        ("beforeReadFile", {"file_path": "/p/.env", "content": "A=1"}, "secrets.env_file"),
    ],
)
def test_cursors_documented_payloads_are_read_even_by_claude_codes_hook(rules, installed_for, event, given, rule):
    assert rules(installed_for, {"hook_event_name": event, "conversation_id": "c", "cwd": "/p", **given}) == (rule,)
