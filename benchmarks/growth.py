"""How the time for a verdict grows with its input, for shapes that are hard on a parser. Linear growth gives 8.

Each shape is also run against the budget: what a unit of it costs, and the most time that a light call takes.
"""

import time
from contextlib import suppress

from sayso.agents.registry import GUARDED
from sayso_base.errors import TooLarge
from sayso_engine.analysis.tools import LONGEST_COMMAND
from sayso_engine.judge.judge import Judge
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.model.calls import Call, parse_json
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


def main() -> None:
    judge = Judge(Catalog(GUARDED))
    policy = Policy()

    def timed(line: str, *, light: bool = False) -> tuple[float, int, str]:
        """The processor time, the units spent, and the verdict."""
        times = []
        level = "heavy"
        for _ in range(3):
            budget = Budget(light=light)
            began = time.process_time()
            with suppress(Heavy):
                level = judge.judge(
                    Call(tool="Bash", input={"command": line}, session="s"), policy, budget=budget
                ).level
            times.append(time.process_time() - began)
            if times[-1] > 0.3:
                break
        return min(times), budget.spent, level

    def line_of(shape: tuple[str, str, str], size: int) -> str:
        first, piece, last = shape
        count = (size - 50) // len(piece.replace("#N", "00000"))
        return first + "".join(piece.replace("#N", f"{number:05}") for number in range(count)) + last

    print(f"{'':34}{'32 KiB':>10}{'256 KiB':>10}{'growth':>8}{'a unit':>10}{'light':>10}")
    for name, shape in SHAPES.items():
        small = timed(line_of(shape, LONGEST_COMMAND // 8))[0]
        large, spent, level = timed(line_of(shape, LONGEST_COMMAND))
        light = max(timed(line_of(shape, int(128 * 1.5**step)), light=True)[0] for step in range(14))
        times = f"{small * 1e3:8.1f}ms{large * 1e3:8.1f}ms{large / small:8.1f}"
        print(f"{name:34}{times}{large / spent * 1e6:8.2f}µs{light * 1e3:8.1f}ms  {level}", flush=True)

    print(f"\nA 16 MiB command is refused in {timed('a | ' * 4 * 1024 * 1024)[0] * 1e3:.1f} ms.")
    began = time.perf_counter()
    try:
        parse_json(b"[" * 16 * 1024 * 1024)
    except TooLarge:
        print(f"16 MiB of nested JSON is refused in {(time.perf_counter() - began) * 1e3:.1f} ms.")


if __name__ == "__main__":
    main()
