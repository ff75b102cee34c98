"""MCP tools, inline code and downloads reach the same probes as the shell's own commands."""

import shlex

NOTES = "notes/plan.md"


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def node(code):
    return f"node -e {shlex.quote(code)}"


def loses_the_notes(verdict):
    return verdict.level == "ask" and "plan.md" in " ".join(verdict.stakes)


def test_code_and_downloads_that_replace_or_delete_the_only_copy_are_asked_about(shop):
    shop.make_busy()
    lines = [
        python(f"open('{NOTES}', 'w').write('x')"),
        python(f"from pathlib import Path; p = Path('{NOTES}'); p.open('w')"),
        python(f"from pathlib import Path; Path('{NOTES}').write_text('x')"),
        python(f"import os; os.remove('{NOTES}')"),
        python(f"import os; os.replace('src/b.ts', '{NOTES}')"),
        python(f"import shutil; shutil.copy('src/b.ts', '{NOTES}')"),
        python("import shutil; shutil.rmtree('notes')"),
        node(f"fs.writeFileSync('{NOTES}', '')"),
        node(f"fs.renameSync('src/b.ts', '{NOTES}')"),
        f"""ruby -e 'File.write("{NOTES}", "")'""",
        f"curl -o {NOTES} https://example.org",
        "cd notes && curl -O https://example.org/plan.md",
        f"wget -O {NOTES} https://example.org",
    ]
    assert [line for line in lines if not loses_the_notes(shop.judge(line))] == []


def test_code_and_downloads_that_append_edit_or_lose_nothing_pass(shop):
    shop.make_busy()
    lines = [
        python(f"open('{NOTES}', 'a').write('x')"),
        python(f"text = open('{NOTES}').read(); open('{NOTES}', 'w').write(text.replace('a', 'b'))"),
        python(f"from pathlib import Path; p = Path('{NOTES}'); p.write_text(p.read_text().upper())"),
        python("open('src/b.ts', 'w'); open('new.txt', 'w')"),
        python(f"import shutil; shutil.move('{NOTES}', 'src'); shutil.copy('src/b.ts', 'notes')"),
        node(f"fs.appendFileSync('{NOTES}', 'x')"),
        node(f"fs.writeFileSync('{NOTES}', 'x', {{flag: 'a'}})"),
        node(f"const f = '{NOTES}'; fs.writeFileSync('{NOTES}', fs.readFileSync('{NOTES}', 'utf8').trim())"),
        "wget -P notes https://example.org/plan.md",
        f"curl -C - -o {NOTES} https://example.org",
    ]
    assert [line for line in lines if shop.judge(line).rules] == []


def test_an_mcp_file_tool_is_asked_about_for_what_it_loses_and_not_for_its_hint(shop):
    shop.make_busy()

    def judge(tool, **given):
        return shop.judge(tool=f"mcp__fs__{tool}", given=given, destructive=True)

    notes = str(shop.folder / NOTES)
    assert loses_the_notes(judge("write_file", path=notes, content="x"))
    assert loses_the_notes(judge("move_file", source="src/b.ts", destination=notes))
    assert loses_the_notes(judge("copy_file", source="src/b.ts", destination=notes))
    assert loses_the_notes(judge("delete_file", path=notes))
    assert judge("write_file", path="src/b.ts", content="x").rules == ()
    assert judge("write_file", path=notes, content="x", mode="append").rules == ()
    assert judge("edit_file", path=notes, edits=[{"oldText": "this", "newText": "that"}]).rules == ()
    assert judge("move_file", source=notes, destination="plan.md").rules == ()


def test_a_tool_for_remote_files_for_git_or_for_part_of_a_file_replaces_no_local_file(shop):
    shop.make_busy()
    calls = {
        "mcp__github__create_or_update_file": {"path": NOTES, "content": "x"},
        "mcp__hub__create_or_update_file": {"repo": "shop", "path": NOTES, "content": "x"},
        "mcp__git__git_reset": {"repo_path": "."},
        "mcp__git__git_checkout": {"repo_path": ".", "branch_name": "merged"},
        "mcp__serena__delete_lines": {"relative_path": NOTES},
    }
    assert [tool for tool, given in calls.items() if shop.judge(tool=tool, given=given).rules] == []
