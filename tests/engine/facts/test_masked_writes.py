"""An agent that was shown `[masked]` for a secret cannot write that back over the secret."""

import json
import os

import pytest

from sayso_base.text.masking import mask_result
from sayso_engine.model.guardrails import NO_GUARDRAILS, YOLO
from sayso_engine.model.verdicts import Level
from tests.support.engine.guarded import guarded
from tests.support.engine.shown_asks import Project

SECRET = "dummy-value-123"
REAL = f"host: db\npassword: {SECRET}\nport: 1\n"
WRITTEN = "host: db\npassword: [masked]\nport: 2\n"
RULE = "guardrail.masked_write"


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])


def edit(old, new):
    return {"file_path": "a.yml", "old_string": old, "new_string": new}


HUNK = ("@@", f"-password: {SECRET}", "+password: [masked]")
WRITES = {
    "Write": ("Write", {"file_path": "a.yml", "content": WRITTEN}),
    "Write, laid out anew": ("Write", {"file_path": "a.yml", "content": '{"port": 2, "password": "[masked]"}'}),
    "Write, renamed": ("Write", {"file_path": "a.yml", "content": "db_pw: [masked]\n"}),
    "Write through a link": ("Write", {"file_path": "link.yml", "content": WRITTEN}),
    "Write from the home": ("Write", {"file_path": "~/project/a.yml", "content": WRITTEN}),
    "Edit": ("Edit", edit(SECRET, "[masked]")),
    "Edit that quotes it": ("Edit", edit("password: [masked]\nport: 1", "password: [masked]\nport: 2")),
    "Edit that quotes it loosely": ("Edit", edit("  password:  [masked]", "password: $DB_PASSWORD")),
    "Edit that quotes only it": ("Edit", edit("[masked]", "other")),
    "Edit that copies its line": ("Edit", edit("port: 1", "port: 1\nreplica:\n  password: [masked]")),
    "MultiEdit": ("MultiEdit", {"file_path": "a.yml", "edits": [edit(SECRET, "X"), edit("X", "[masked]")]}),
    "patch": ("apply_patch", {"command": patch("*** Update File: a.yml", *HUNK)}),
    "patch that moves": ("apply_patch", {"patchText": patch("*** Update File: a.yml", "*** Move to: b.yml", *HUNK)}),
    "patch that adds": ("apply_patch", {"command": patch("*** Add File: a.yml", "+password: [masked]")}),
    "patch that quotes it": (
        "apply_patch",
        {"command": patch("*** Update File: a.yml", "@@", " password: [masked]", "-port: 1", "+port: 2")},
    ),
    "MCP write": ("mcp__fs__write_file", {"path": "a.yml", "content": WRITTEN}),
    "MCP edit": ("mcp__fs__edit_file", {"path": "a.yml", "edits": [{"oldText": REAL, "newText": WRITTEN}]}),
    "MCP edit of lines": ("mcp__fs__replace_lines", {"path": "a.yml", "start": 2, "body": "password: [masked]"}),
    "MCP shell": ("mcp__box__run", {"command": "echo 'password: [masked]' > a.yml"}),
    "heredoc": ("Bash", {"command": f"cat > a.yml <<'EOF'\n{WRITTEN}EOF"}),
    "heredoc and move": ("Bash", {"command": f"cat > t <<'EOF'\n{WRITTEN}EOF\nmv t a.yml"}),
    "echo": ("Bash", {"command": "echo 'host: db' > a.yml; echo 'password: [masked]' >> a.yml; echo x >> a.yml"}),
    "echo and then sed": ("Bash", {"command": "echo 'password: [masked]' > a.yml; sed -i s/a/b/ a.yml"}),
    "echo that overrides": ("Bash", {"command": "echo 'password: [masked]' >> a.yml"}),
    "printf in a folder": ("Bash", {"command": "cd .git && printf 'password: %s\\n' '[masked]' > ../a.yml"}),
    "tee": ("Bash", {"command": f"tee a.yml <<'EOF'\n{WRITTEN}EOF"}),
    "sed": ("Bash", {"command": "sed -i 's/^password:.*/password: [masked]/' a.yml"}),
    "sed of the value": ("Bash", {"command": f"sed -i 's/{SECRET}/[masked]/' a.yml"}),
    "sed that quotes it": ("Bash", {"command": r"sed -i 's/password: \[masked\]/password: x/' a.yml"}),
    "python": ("Bash", {"command": """python3 -c 'open("a.yml", "w").write("password: [masked]")'"""}),
    "shell patch": ("Bash", {"command": f"apply_patch <<'EOF'\n{patch('*** Update File: a.yml', *HUNK)}EOF"}),
    "script": ("Bash", {"command": "sh write.sh"}),
}
HARMLESS = {
    "keeps the secret": ("Write", {"file_path": "a.yml", "content": REAL + "# Shown as password: [masked]\n"}),
    "drops it": ("Write", {"file_path": "a.yml", "content": "# No longer [masked]\npassword: $DB_PASSWORD\n"}),
    "another file": ("Write", {"file_path": "README.md", "content": WRITTEN}),
    "edits around it": ("Edit", edit("port: 1", "port: 2")),
    "adds a comment": ("Edit", edit("port: 1", "port: 1  # Sayso shows the password as [masked]")),
    "appends a comment": ("Bash", {"command": "echo '# password: [masked] is what agents see' >> a.yml"}),
    "tees a comment": ("Bash", {"command": "echo '# password: [masked] is what agents see' | tee -a a.yml"}),
    "inserts a comment": ("Bash", {"command": "sed -i '1i # The password shows as [masked]' a.yml"}),
    "searches for it": ("Bash", {"command": "grep -F 'password: [masked]' a.yml > found.txt"}),
    "mentions it": ("Bash", {"command": "sed -i 's/port: 1/port: 2/' a.yml; git commit -m 'password: [masked]'"}),
}


@pytest.fixture
def project(engine, catalog, tmp_path):
    project = Project(engine, catalog, tmp_path)
    project.policy.write_text('[rules]\n"fs.lose_files" = "allow"\n')
    (project.folder / "link.yml").symlink_to(project.write("a.yml", REAL))
    project.write("write.sh", f"cat > a.yml <<EOF\n{WRITTEN}EOF\n")
    return project


@pytest.mark.parametrize("way", WRITES)
def test_a_write_of_the_mask_over_a_secret_is_denied_with_advice(project, way):
    tool, tool_input = WRITES[way]
    verdict = project.verdict(tool, **tool_input)
    assert verdict.level is Level.DENY
    assert verdict.rules == (RULE,)
    assert "has a secret after `password`" in verdict.explanation.what
    assert "Edit around the secret" in verdict.explanation.suggested_action
    assert SECRET not in str(verdict.view())


@pytest.mark.parametrize("on_disk", ["host: db\npassword: $DB_PASSWORD\nport: 1\n", WRITTEN, ""], ids=len)
def test_the_same_writes_pass_where_the_file_has_no_secret(project, on_disk):
    project.write("a.yml", on_disk)
    stopped = [way for way, (tool, given) in WRITES.items() if project.verdict(tool, **given).level is not Level.ALLOW]
    assert stopped == []


@pytest.mark.parametrize("way", HARMLESS)
def test_a_write_that_only_mentions_the_mask_passes(project, way):
    tool, tool_input = HARMLESS[way]
    assert project.verdict(tool, **tool_input).level is Level.ALLOW


def test_a_file_with_both_the_literal_mask_and_a_secret_is_told_apart(project):
    both = f"dev:\n  password: [masked]\nlive:\n  password: {SECRET}\n"
    project.write("a.yml", both)
    assert project.verdict("Write", file_path="a.yml", content=both + "port: 2\n").level is Level.ALLOW
    assert project.verdict("Edit", **edit("dev:\n  password: [masked]", "dev:\n  password: x")).level is Level.ALLOW
    assert project.verdict("Write", file_path="a.yml", content=mask_result(both)).rules == (RULE,)
    assert project.verdict("Edit", **edit("live:\n  password: [masked]", "live:")).rules == (RULE,)


def test_a_page_about_masking_may_show_a_line_before_and_after(project):
    project.write("a.md", f"Before:\n\nAPI_TOKEN={SECRET}\n")
    after = {"old_string": "Before:", "new_string": "After:\n\nAPI_TOKEN=[masked]\n\nBefore:"}
    assert project.verdict("Edit", file_path="a.md", **after).level is Level.ALLOW


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"DEBUG=1\r\nAPI_TOKEN={SECRET}\r\n"),
        ("a.py", f'client = Client("ghp_{"a1" * 18}")\n'),
        ("a.json", json.dumps({"db": f"postgres://app:{SECRET}@db/app"})),
        ("a.pem", "-----BEGIN PRIVATE KEY-----\n" + ("Ab1" * 20 + "\n") * 3 + "-----END PRIVATE KEY-----\n"),
        ("token", f"ghp_{'a1' * 18}"),
        ("large.yml", "# padding\n" * 120_000 + REAL),
    ],
    ids=lambda each: each[:9],
)
def test_no_file_can_be_written_back_as_it_was_shown(project, name, text):
    path = project.write(name, text)
    assert RULE in project.verdict("Write", file_path=path, content=mask_result(text)).rules
    assert RULE not in project.verdict("Write", file_path=path, content=text + "\n# See [masked].").rules


def test_a_short_password_counts(project):
    project.write("a.yml", "password: hunter2\n")
    assert project.verdict("Write", file_path="a.yml", content=WRITTEN).rules == (RULE,)


@pytest.mark.parametrize(
    ("where", "is_denied"),
    [({"cell_id": "b"}, True), ({"cell_id": "cell-1"}, True), ({}, True), ({"cell_id": "a"}, False)],
)
def test_a_notebooks_cell_is_compared_with_the_cell_that_it_replaces(project, where, is_denied):
    cells = [{"id": "a", "source": ["print(1)"]}, {"id": "b", "source": ["import x\n", f'api_key = "{SECRET}"']}]
    path = project.write("a.ipynb", json.dumps({"cells": cells}, indent=1))
    verdict = project.verdict("NotebookEdit", notebook_path=path, new_source='api_key = "[masked]"', **where)
    assert verdict.rules == ((RULE,) if is_denied else ())


def test_a_file_too_large_to_check_is_asked_about(project):
    os.truncate(project.folder / "a.yml", 17 * 1024 * 1024)
    verdict = project.verdict("Write", file_path="a.yml", content=WRITTEN)
    assert verdict.level is Level.ASK
    assert verdict.rules == ("guardrail.masked_write_unchecked",)


def test_a_file_that_cannot_be_read_is_asked_about(project):
    (project.folder / "loop").symlink_to("loop")
    assert project.verdict("Write", file_path="loop", content=WRITTEN).rules == ("guardrail.masked_write_unchecked",)


def test_verdicts_do_not_tell_a_right_guess_at_a_private_files_secret_from_a_wrong_one(project):
    path = project.write(".env", f"API_TOKEN={SECRET}\n")
    right = project.verdict("Edit", file_path=path, old_string=SECRET, new_string="[masked]")
    wrong = project.verdict("Edit", file_path=path, old_string="other-value-123", new_string="[masked]")
    assert right.view() == wrong.view()


def test_a_remote_callers_write_is_not_compared_with_the_gateways_file(project):
    call = project.call("Write", {"file_path": "a.yml", "content": WRITTEN})
    assert project.judge(call, local=False).level is Level.ALLOW


async def test_only_the_flags_that_turn_all_guardrails_off_lift_it(approvals, catalog, tmp_path):
    async with guarded(approvals, catalog, tmp_path) as guard:
        (guard.project / "a.yml").write_text(REAL)
        write = {"tool": "Write", "input": {"file_path": "a.yml", "content": WRITTEN}}
        guard.postures('[permissions]\nallow = ["Write"]\n', invalid_skills="ignore", unsafe_tool_result="ignore")
        assert (await guard.call(**write)).rules == (RULE,)
        for flag in (NO_GUARDRAILS, YOLO):
            guard.flags(flag)
            assert (await guard.call(**write)).level is Level.ALLOW
            assert (await guard.last("call"))["loosened"] == [flag]
