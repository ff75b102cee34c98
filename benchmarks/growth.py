"""How the time for a verdict grows with its input, for shapes that are hard on a parser. Linear growth gives 8.

Each shape is also run against the budget: what a unit of it costs, and the most time that a light call takes.
"""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pygit2

from sayso.agents.registry import GUARDED
from sayso_base.errors import TooLarge
from sayso_engine.analysis.tools import LONGEST_COMMAND
from sayso_engine.facts.local import LocalFacts
from sayso_engine.judge.judge import Judge
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.model.calls import Call, parse_json
from sayso_engine.model.facts import Facts
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog

# What comes first, what is repeated, and what comes last. `#N` is the number of the repeat.
SHAPES = {
    "lines": ("", "cp a.txt b/c.txt\n", ""),
    "a list": ("", "ls a && ", "ls"),
    "arguments": ("rm", " a/b.txt", ""),
    "one word": ("cat ", "a/", ""),
    "a string of variables": ('echo "', "$x ", '"'),
    "a one-line heredoc of variables": ("cat <<E\n", "$x ", "\nE"),
    "heredocs": ("", "cat <<E\nx\nE\n", ""),
    "pipelines": ("", "a | b | c\nd > f\n", ""),
    "a pipeline that ends in |": ("", "a | ", ""),
    "assignments": ("", "a=1; b=$a | c\n", ""),
    "open brackets": ("", "$( (", ""),
    "quotes": ("echo ", "'\"`", ""),
    "Python": ("python - <<'E'\n", "open('a').read()\n", "E"),
    "SQL": ("psql -c '", "delete from a where b = 2; ", "'"),
    "downloads": ("", "curl -O example.org/a; sh b\n", ""),
    "downloads and copies": ("cat ~/a\n", "curl -O example.org/a#N; cp b#N c#N\n", ""),
    "appends to a script": ("", "echo 'cp a#N b' >> run.sh\n", "sh run.sh"),
    "appends to two scripts": ("", "echo 'ls #N' >> a.sh; echo 'ls #N' | tee -a b.sh\n", ""),
    "appends of heredocs": ("", "cat >> run.sh <<E\ncp a#N b\nE\n", ""),
    "appends of files": ("", "cat a#N >> all\n", ""),
    "appends to a variable": ("", 'x="$x a#N"\n', "ls $x"),
    "variables": ("", "v#N=1; (ls)\n", ""),
    "values in branches": ("", "a && x=f#N\n", "cat $x"),
    "a loop's list": ("for f in", " a#N", '; do cp "$f" "$f.bak"; done'),
    "a brace list": ("cat {a", ",a#N", "}"),
    "options": ("git", " --v #N", " push"),
    "globs": ("ls", " a#N*[bc]", ""),
    "functions": ("", "f#N() { f#N; }\n", ""),
    "findings": ("", "git push -f a#N\n", ""),
    "JavaScript": ("node - <<'E'\nexec\n", "\\'", "\nE"),
}
# These are judged with local files, in a repository. It holds the files `old#N`, which were never committed.
SHAPES_ON_DISK = {
    "deletes of missing files": ("", "rm new#N\n", ""),
    "deletes of files": ("", "rm old#N\n", ""),
    "one delete of files": ("rm", " old#N", ""),
    "writes of new files": ("", "echo a > new#N\n", ""),
    "overwrites": ("", "echo a > old#N\n", ""),
    "moves of missing files": ("", "mv new#N to#N\n", ""),
    "moves": ("", "mv old#N new#N\n", ""),
    "moves and deletes": ("", "mv old#N new#N; rm new#N\n", ""),
    "missing folders and deletes": ("", "cd new#N; rm old#N; cd ..\n", ""),
}
_OLD_FILES = LONGEST_COMMAND // len(" old00000")


def make_project(project: Path) -> None:
    pygit2.init_repository(project)
    for number in range(_OLD_FILES):
        (project / f"old{number:05}").write_text("work\n")


def main() -> None:
    judge = Judge(Catalog(GUARDED))
    policy = Policy()

    def timed(line: str, project: str = "", *, light: bool = False) -> tuple[float, int, str]:
        """The processor time, the units spent, and the verdict. With a project, its files are looked at."""
        call = Call(tool="Bash", input={"command": line}, cwd=project, session="s")
        facts = Facts()
        if project:
            facts = LocalFacts()
        times = []
        level = "heavy"
        for _ in range(3):
            budget = Budget(light=light)
            began = time.process_time()
            with suppress(Heavy):
                level = judge.judge(call, policy, {}, facts, budget=budget).level
            times.append(time.process_time() - began)
            if times[-1] > 0.3:
                break
        return min(times), budget.spent, level

    def line_of(shape: tuple[str, str, str], size: int) -> str:
        first, piece, last = shape
        count = (size - 50) // len(piece.replace("#N", "00000"))
        return first + "".join(piece.replace("#N", f"{number:05}") for number in range(count)) + last

    def report(name: str, shape: tuple[str, str, str], project: str = "") -> None:
        small = timed(line_of(shape, LONGEST_COMMAND // 8), project)[0]
        large, spent, level = timed(line_of(shape, LONGEST_COMMAND), project)
        light = max(timed(line_of(shape, int(128 * 1.5**step)), project, light=True)[0] for step in range(14))
        times = f"{small * 1e3:8.1f}ms{large * 1e3:8.1f}ms{large / small:8.1f}"
        print(f"{name:34}{times}{large / spent * 1e6:8.2f}µs{light * 1e3:8.1f}ms  {level}", flush=True)

    print(f"{'':34}{'32 KiB':>10}{'256 KiB':>10}{'growth':>8}{'a unit':>10}{'light':>10}")
    for name, shape in SHAPES.items():
        report(name, shape)
    with tempfile.TemporaryDirectory() as project:
        make_project(Path(project))
        for name, shape in SHAPES_ON_DISK.items():
            report(name, shape, project)

    print(f"\nA 16 MiB command is refused in {timed('a | ' * 4 * 1024 * 1024)[0] * 1e3:.1f} ms.")
    began = time.perf_counter()
    try:
        parse_json(b"[" * 16 * 1024 * 1024)
    except TooLarge:
        print(f"16 MiB of nested JSON is refused in {(time.perf_counter() - began) * 1e3:.1f} ms.")


if __name__ == "__main__":
    main()
