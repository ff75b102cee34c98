"""The time for a verdict, beside agentbelay's on the same commands. Neither keeps a verdict from one call to the next.

make bench                      the catalog's own examples
make bench COMMANDS=calls.jsonl  a file of Calls, as `sayso check --jsonl` reads
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import agentbelay

from sayso.agents.registry import GUARDED
from sayso_engine.facts.local import LocalFacts
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog

ROUNDS = 3


def main() -> None:
    catalog = Catalog(GUARDED)
    policy = Policy()
    facts = LocalFacts()
    if sys.argv[1:]:
        lines = [json.loads(line)["input"]["command"] for line in Path(sys.argv[1]).read_text().splitlines()]
    else:
        lines = [line for rule in catalog.rules.values() for line in rule.passes]
    judge = Judge(catalog)
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        project.mkdir()
        (project / ".git").mkdir()
        guard = agentbelay.Guard.from_pack("coding-agent", project=str(project), announce=False)

        def call(line: str) -> Call:
            return Call(tool="Bash", input={"command": line}, cwd=str(project), home=home, session="s")

        contenders: dict[str, Callable[[str], object]] = {
            "agentbelay, Guard.check": lambda line: guard.check("Bash", {"command": line}, cwd=str(project)),
            "Sayso, a remote caller": lambda line: judge.judge(call(line), policy),
            "Sayso, looking at local files": lambda line: judge.judge(call(line), policy, {}, facts),
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        # They take turns in short stretches, so that a busy moment on the machine falls on all alike.
        for start in [*range(0, len(lines), 100)] * ROUNDS:
            for name, decide in contenders.items():
                for line in lines[start : start + 100]:
                    began = time.perf_counter()
                    decide(line)
                    times[name].append(time.perf_counter() - began)

    theirs = statistics.median(times["agentbelay, Guard.check"])
    print(f"{len(lines)} commands, {ROUNDS} rounds\n{'':32}{'median':>10}{'p99':>10}{'times faster':>14}")
    for name, each in times.items():
        median = statistics.median(each)
        slow = statistics.quantiles(each, n=100)[98]
        print(f"{name:32}{median * 1e6:8.0f}µs{slow * 1e6:8.0f}µs{theirs / median:14.2f}")


if __name__ == "__main__":
    main()
