"""What cleaning and masking change in the standard library's source, and how their time grows on the worst texts."""

import sysconfig
import time
from collections.abc import Callable
from pathlib import Path

from sayso_base.keyring import Keyring
from sayso_base.text.cleaning import Destination, for_model, objection
from sayso_base.text.masking import mask_result
from sayso_base.text.sealing import BlockKind, Sealer, neutralise

SMALL = 20_000
GROWTH = 8
# Each is repeated, to make a search start often and get far before it fails.
WORST = [
    *(
        "\x1b[",
        "\x1b[1;",
        "\x1b]0;a ",
        "\x1b]",
        "\x1b[31ma",
        "a\x08",
        "\r",
        "\u200b",
        "a\u200b",
        "\u200f.",
        "\U000e0041",
    ),
    *(
        "\U0001f468\u200d",
        "\u0645\u200c",
        "<",
        "< ",
        "<s ",
        "<<sayso:",
        "<<sayso:end ",
        f"<<sayso:begin prompt {'0' * 20}>>",
    ),
    *(
        "token=",
        "token:",
        "A_TOKEN=",
        "token=a1",
        "A_TOKEN=abcdef1,",
        "sk-",
        "eyJ",
        "\\neyJ",
        "://a:",
        "bearer ",
        "-----BEGIN PRIVATE KEY-----",
        "a",
        " ",
    ),
]


def seconds(job: Callable[[str], object], text: str) -> float:
    def once() -> float:
        start = time.process_time()
        job(text)
        return time.process_time() - start

    return min(once() for _ in range(3))


def standard_library() -> dict[Path, str]:
    root = Path(sysconfig.get_path("stdlib"))
    texts = {}
    for path in sorted(root.rglob("*.py")):
        if "site-packages" not in path.parts:
            try:
                texts[path.relative_to(root)] = path.read_bytes().decode()
            except UnicodeDecodeError:
                continue
    return texts


def main() -> None:
    texts = standard_library()
    sealer = Sealer(Keyring("k" * 32))
    print(f"The standard library: {len(texts)} files, {sum(map(len, texts.values())) / 1e6:.0f} MB")
    repairs: dict[str, Callable[[str], str]] = {
        "for_model": lambda text: for_model(text).text,
        "mask_result": mask_result,
    }
    for name, repair in repairs.items():
        start = time.process_time()
        changed = [str(path) for path, text in texts.items() if repair(text) != text]
        speed = sum(map(len, texts.values())) / 1e6 / (time.process_time() - start)
        print(f"  {name}: {speed:.0f} MB/s, changes {len(changed)} ({len(changed) / len(texts):.2%})", *changed)

    jobs: dict[str, Callable[[str], object]] = {
        **repairs,
        "objection": lambda text: objection(text, Destination.COMMAND),
        "neutralise": neutralise,
        "seal": lambda text: sealer.seal(BlockKind.TOOL_RESULT, text, scope="", trusted=False),
        "verify": lambda text: sealer.verify(text, scope=""),
    }
    print(f"On {GROWTH} times the text, linear time is {GROWTH} times as long and quadratic {GROWTH**2}")
    for name, job in jobs.items():
        times = {unit: [seconds(job, unit * (size // len(unit))) for size in (SMALL, SMALL * GROWTH)] for unit in WORST}
        # Below a millisecond, a ratio is noise.
        ratio, unit = max((large / max(small, 0.001), unit) for unit, (small, large) in times.items())
        slowest, hardest = max((large, unit) for unit, (_, large) in times.items())
        speed = SMALL * GROWTH / 1e6 / slowest
        print(f"  {name}: at most {ratio:.1f} times ({unit!a}); slowest {speed:.1f} MB/s ({hardest!a})")


if __name__ == "__main__":
    main()
