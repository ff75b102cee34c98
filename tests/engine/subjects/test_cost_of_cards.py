"""Work on a file from the disk is paid for first, so that a large one is read in a worker process."""

import pytest

from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.model.verdicts import Level
from sayso_engine.subjects.subjects import subject_of
from tests.support.engine.shown_asks import Project

LARGE = "# padding\n" * 10_000 + "password: dummy-value-123\n"


class NearlySpent(Budget):
    """It runs out at the first large text."""

    def leave_the_loop(self):
        self.spend(10**12)


@pytest.fixture
def project(engine, catalog, tmp_path):
    project = Project(engine, catalog, tmp_path)
    project.write("large.yml", LARGE)
    return project


def test_an_edit_with_no_mask_costs_the_same_whatever_is_on_the_disk(project):
    over_a_file = Budget(light=True)
    of_a_new_one = Budget(light=True)
    verdict = project.judge(project.call("Edit", {"file_path": "large.yml", "new_string": "x"}), budget=over_a_file)
    project.judge(project.call("Edit", {"file_path": "other.yml", "new_string": "x"}), budget=of_a_new_one)
    assert verdict.level is Level.ALLOW
    assert over_a_file.spent == of_a_new_one.spent


def test_a_large_file_is_not_searched_for_secrets_on_the_event_loop(project):
    call = project.call("Write", {"file_path": "large.yml", "content": "password: [masked]"})
    with pytest.raises(Heavy):
        project.judge(call, budget=Budget(light=True))


def test_a_large_file_is_not_compared_on_the_event_loop(project):
    call = project.call("Write", {"file_path": "large.yml", "content": "x"}, min_verdict=Level.ASK)
    verdict = project.judge(call)
    with pytest.raises(Heavy):
        subject_of(call, verdict, LocalFacts(), Budget(light=True))


def test_a_masked_write_is_asked_about_when_the_budget_runs_out(project):
    call = project.call("Write", {"file_path": "large.yml", "content": "password: [masked]"})
    budget = NearlySpent()
    verdict = project.judge(call, budget=budget)
    assert "guardrail.masked_write_unchecked" in verdict.rules
    assert verdict.level is Level.ASK
    assert dict(subject_of(call, verdict, LocalFacts(), budget).fields)["File"].startswith("It replaces the file")
