"""How the time for a verdict grows with its input, for shapes that are hard on a parser. Linear growth gives 8."""

import time

from sayso_approvals.errors import TooLarge
from sayso_engine.calls import Call, parse_json
from sayso_engine.catalog import Catalog
from sayso_engine.judge import Judge
from sayso_engine.policy import Policy
from sayso_engine.tools import LONGEST_COMMAND

# What comes first, what is repeated, and what comes last.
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
}


def main() -> None:
    judge, policy = Judge(Catalog()), Policy()

    def timed(line: str) -> tuple[float, str]:
        times = []
        for _ in range(3):
            began = time.perf_counter()
            verdict = judge.judge(Call(tool="Bash", input={"command": line}, session="s"), policy)
            times.append(time.perf_counter() - began)
        return min(times), verdict.level

    print(f"{'':34}{'32 KiB':>10}{'256 KiB':>10}{'growth':>8}")
    for name, (first, piece, last) in SHAPES.items():
        counts = ((LONGEST_COMMAND // share - 50) // len(piece) for share in (8, 1))
        (small, _), (large, level) = (timed(first + piece * count + last) for count in counts)
        print(f"{name:34}{small * 1e3:8.1f}ms{large * 1e3:8.1f}ms{large / small:8.1f}  {level}", flush=True)

    print(f"\nA 16 MiB command is refused in {timed('a | ' * 4 * 1024 * 1024)[0] * 1e3:.1f} ms.")
    began = time.perf_counter()
    try:
        parse_json(b"[" * 16 * 1024 * 1024)
    except TooLarge:
        print(f"16 MiB of nested JSON is refused in {(time.perf_counter() - began) * 1e3:.1f} ms.")


if __name__ == "__main__":
    main()
