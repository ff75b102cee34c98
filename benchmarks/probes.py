"""The time for a verdict that needs a probe, in a repository of 50,000 files, beside `git status` there."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sayso.agents.registry import GUARDED
from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.losses.listing import take_listing
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog

ROUNDS = 11
LINES = (
    "git reset --hard",
    "git clean -fd",
    "git branch -D merged",
    "echo 1 > src/7/7/7.py",
    "rm -r src/7",
    "rm -r src",
    "rm -rf ../project",
    "find . -name '*.bak' -delete",
)


def main() -> None:
    judge = Judge(Catalog(GUARDED))
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        git = partial(_git, project)
        _fill(project)
        git("init")
        git("add", "-A")
        git("commit", "-m", "All")
        git("branch", "merged")
        # An index that is no older than its files would have both sides read them all.
        time.sleep(1)
        git("status")

        def verdict(line: str) -> object:
            call = Call(tool="Bash", input={"command": line}, cwd=str(project), home=home)
            return judge.judge(call, Policy(), {}, LocalFacts())

        contenders: dict[str, Callable[[], object]] = {"git status": partial(git, "status")}
        contenders |= {line: partial(verdict, line) for line in LINES}
        contenders["A session's listing, in the background"] = partial(take_listing, str(project), home)
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(ROUNDS):
            for name, work in contenders.items():
                began = time.perf_counter()
                work()
                times[name].append(time.perf_counter() - began)

    status = statistics.median(times["git status"])
    print(f"50,000 files, {ROUNDS} rounds\n{'':40}{'median':>10}{'against git status':>20}")
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name:40}{median * 1e3:8.0f}ms{median / status:20.2f}")


def _fill(project: Path) -> None:
    for number in range(2500):
        folder = project / "src" / str(number // 50) / str(number % 50)
        folder.mkdir(parents=True)
        for name in range(20):
            (folder / f"{name}.py").write_text(f"value = {number}, {name}\n")


def _git(project: Path, *words: str) -> None:
    settings = ["-c", "user.name=dev", "-c", "user.email=dev@example.org", "-c", "gc.auto=0"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(project.parent)}
    subprocess.run(["git", *settings, *words], cwd=project, env=environment, capture_output=True, check=True)


if __name__ == "__main__":
    main()
