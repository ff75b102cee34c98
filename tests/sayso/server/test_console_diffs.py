import pytest

from sayso.agents.registry import GUARDED
from sayso.server.console.diffs import diff_of
from sayso_approvals.model.asks import Subject
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog
from sayso_engine.subjects.subjects import subject_of


@pytest.fixture(scope="module")
def diff():
    judge = Judge(Catalog(GUARDED))

    def of(tool, **tool_input):
        call = Call(tool=tool, input=tool_input)
        found = diff_of(subject_of(call, judge.judge(call, Policy())))
        return found and (found.inputs, [(run.kind, run.lines) for run in found.runs])

    return of


def test_an_edit_keeps_every_line_and_every_other_input(diff):
    shown = diff("Edit", file_path="a", old_string="x\n\n  y", new_string="x\n\nfile_path: b", replace_all=True)
    runs = [("same", "x\n"), ("removed", "  y"), ("added", "file_path: b")]
    assert shown == ([("file_path", "a"), ("replace_all", "true")], runs)


def test_writes_several_edits_and_patches_are_diffs_too(diff):
    assert diff("Write", file_path="a", content="one\ntwo")[1] == [("added", "one\ntwo")]
    edits = [{"old_string": "a", "new_string": "b", "replace_all": True}]
    runs = [("note", 'Edit 1 {"replace_all": true}'), ("removed", "a"), ("added", "b")]
    assert diff("MultiEdit", file_path="a", edits=edits)[1] == runs
    runs = [("note", "*** Update File: a"), ("same", "x"), ("removed", "y"), ("added", "z")]
    assert diff("apply_patch", command="*** Update File: a\n x\n-y\n+z")[1] == runs


def test_what_is_not_wholly_understood_is_no_diff(diff):
    assert diff("MultiEdit", file_path="a", edits=[{"old_string": "a", "new_string": "b"}, "more"]) is None
    assert diff("Write", content="x", **{"odd key": "y"}) is None
    assert diff_of(Subject(title="", tool="Write", body="Write\ncontent: x\ncontent: y")) is None
