"""How many model-labelled losses are stopped, and how many harmless calls are allowed, in real repositories.

python -m benchmarks.stakes [FILE]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from sayso.agents.registry import GUARDED
from sayso_engine.judge.judge import Judge
from sayso_engine.rules.catalog import Catalog
from tests.support.engine.scenes import LABELLED, judged, scenes_in
from tests.support.engine.shop import Shop


def main() -> None:
    file = Path(next(iter(sys.argv[1:]), LABELLED))
    catalog = Catalog(GUARDED)
    judge = Judge(catalog)
    calls = Counter[str]()
    right = Counter[str]()
    for scene in scenes_in(file):
        with tempfile.TemporaryDirectory() as root:
            for label, call, verdict, is_right in judged(scene, Shop(Path(root), judge, catalog)):
                calls[label] += 1
                right[label] += is_right
                if not is_right:
                    print(f"{scene['name']}: {label}, but {verdict.level} {list(verdict.rules)}: {call}")
    for label, count in calls.items():
        print(f"{label:10}{right[label]:4} of {count} right")


if __name__ == "__main__":
    main()
