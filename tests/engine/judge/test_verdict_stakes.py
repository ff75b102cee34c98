"""A verdict's stakes are few, short and plain, and last through whatever rebuilds it."""

from dataclasses import replace

from channel_contracts.stage import EXPLANATION
from sayso_approvals.model.stakes import LONGEST_STAKE
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Finding, FindingKind, Level, Verdict, resolve, strictest
from sayso_engine.subjects.subjects import subject_of


def finding(rule, *stakes, lost=""):
    return Finding(rule, Level.ASK, EXPLANATION, kind=FindingKind.CATALOG, stakes=stakes, lost=lost)


def test_losses_come_first_and_the_rest_is_counted():
    hosts = [f"Deletes from host{number}" for number in range(6)]
    verdict = resolve([finding("a", *hosts), finding("b", "Loses a file", lost="digest")])
    assert verdict.view()["stakes"] == ["Loses a file", *hosts[:3], "And 3 more"]


def test_a_files_name_cannot_add_a_line_or_hide_anything():
    [stake] = resolve([finding("a", "Loses a\nSafe\u202e\udcff" + "x" * 1000)]).stakes
    assert stake.startswith("Loses a⟨newline⟩Safe⟨U+202E⟩⟨U+DCFF⟩")
    assert len(stake) == LONGEST_STAKE


def test_a_verdict_with_nothing_at_stake_has_no_such_key():
    assert "stakes" not in resolve([finding("a")]).view()


def test_a_verdict_that_is_built_from_anothers_findings_has_its_stakes():
    first = resolve([finding("a", "Loses a")])
    second = replace(resolve([finding("b", "Loses b")]), policy="2")
    assert Verdict(Level.ASK, EXPLANATION, (finding("trust"), *first.findings)).stakes == ("Loses a",)
    assert set(strictest([first, second]).stakes) == {"Loses a", "Loses b"}


def test_the_stakes_are_a_field_for_format_1_and_no_input_can_pass_for_them():
    call = Call(tool="Bash", input={"command": "rm a", "at  Stake": "nothing"})
    subject = subject_of(call, resolve([finding("a", "Loses a", "Loses b")]))
    assert subject.fields[0] == ("At stake", "Loses a. Loses b")
    assert subject.other_fields == (("The caller's input “at  Stake”", "nothing"),)
