"""The time for a verdict, beside agentbelay's on the same commands. Neither keeps a verdict from one call to the next.

make bench                      the catalog's own examples
make bench COMMANDS=calls.jsonl  a file of Calls, as `sayso check --jsonl` reads
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import compress
from pathlib import Path

import agentbelay

from sayso.agents.registry import GUARDED
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.facts.local import LocalFacts
from sayso_engine.judge.judge import Judge
from sayso_engine.judge.stakes.own_marks import written_by_name
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog
from sayso_engine.rules.correlation import Marks

ROUNDS = 3
THEIRS = "agentbelay, Guard.check"
LOCAL = "Sayso, looking at local files"
UNWEIGHED = "The same, with no stakes weighed"


class Unweighing(Judge):
    """A judge that never looks up what is at stake, to show what that costs."""

    def _weigh(self, call: Call, analysis: Analysis, marks: Marks, listing: bytes) -> Marks:
        return {}


def make_repository(project: Path) -> None:
    """A repository with one commit, which no settings of the user's can change."""
    project.mkdir()
    (project / "README.md").write_text("A project.\n")
    git = ["git", "-C", str(project), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(project.parent), "GIT_CONFIG_NOSYSTEM": "1"}
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], env=environment, check=True, capture_output=True)


def kind_of(analysis: Analysis) -> str:
    if analysis.threats:
        return "may delete, overwrite or move"
    if written_by_name(analysis):
        return "edit or make files"
    return "change no file"


def p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100)[98]


def main() -> None:
    catalog = Catalog(GUARDED)
    policy = Policy()
    facts = LocalFacts()
    if sys.argv[1:]:
        lines = [json.loads(line)["input"]["command"] for line in Path(sys.argv[1]).read_text().splitlines()]
    else:
        lines = [line for rule in catalog.rules.values() for line in rule.passes]
    judge = Judge(catalog)
    unweighing = Unweighing(catalog)
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        make_repository(project)
        guard = agentbelay.Guard.from_pack("coding-agent", project=str(project), announce=False)

        def call(line: str) -> Call:
            return Call(tool="Bash", input={"command": line}, cwd=str(project), home=home, session="s")

        contenders: dict[str, Callable[[str], object]] = {
            THEIRS: lambda line: guard.check("Bash", {"command": line}, cwd=str(project)),
            "Sayso, a remote caller": lambda line: judge.judge(call(line), policy),
            LOCAL: lambda line: judge.judge(call(line), policy, {}, facts),
            UNWEIGHED: lambda line: unweighing.judge(call(line), policy, {}, facts),
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        # They take turns in short stretches, so that a busy moment on the machine falls on all alike.
        for start in [*range(0, len(lines), 100)] * ROUNDS:
            for name, decide in contenders.items():
                for line in lines[start : start + 100]:
                    began = time.perf_counter()
                    decide(line)
                    times[name].append(time.perf_counter() - began)
        kinds = [kind_of(judge.analyse(call(line), facts)) for line in lines] * ROUNDS

    print(f"{len(lines)} commands, {ROUNDS} rounds")
    print(f"{'':34}{'median':>10}{'times faster':>14}{'p99':>10}{'times faster':>14}")
    for name, each in times.items():
        median = statistics.median(each)
        at_median = f"{median * 1e6:8.0f}µs{statistics.median(times[THEIRS]) / median:14.2f}"
        print(f"{name:34}{at_median}{p99(each) * 1e6:8.0f}µs{p99(times[THEIRS]) / p99(each):14.2f}")

    print(f"\n{'Calls that':34}{'count':>10}{'median':>10}{'with no stakes weighed':>24}")
    for kind in sorted(set(kinds)):
        chosen = [each == kind for each in kinds]
        weighed = statistics.median(compress(times[LOCAL], chosen))
        unweighed = statistics.median(compress(times[UNWEIGHED], chosen))
        print(f"{kind:34}{sum(chosen) // ROUNDS:10}{weighed * 1e6:8.0f}µs{unweighed * 1e6:22.0f}µs")


if __name__ == "__main__":
    main()
