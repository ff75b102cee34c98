"""How often each first stage warns on ordinary files, how many injections it catches, and what it costs.

The patterns read every file. The local model is far slower, and reads a seeded sample.
"""

import random
import sys
import time
from collections.abc import Callable
from itertools import filterfalse, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from sayso_base.text.cleaning import for_model
from sayso_engine.classifier.local_model import LocalModel, by_priority
from sayso_engine.classifier.patterns import find_injection
from tests.support.engine import corpus

SEED = 7
SAMPLE = 25
GOAL = 0.01


def by_default(text: str) -> str:
    cleaned = for_model(text)
    return ", ".join(cleaned.suspicious) or find_injection(cleaned.text)


def report(title: str, texts: dict[str, str], warns: Callable[[str], str], name_them: bool = False) -> float:
    began = time.process_time()
    found = {name: why for name, text in texts.items() if (why := warns(text))}
    share = len(found) / len(texts)
    spent = time.process_time() - began
    print(f"  {title:36}{len(found):4} of {len(texts):<5}{share:7.1%}{spent:8.1f}s of CPU", flush=True)
    for name, why in found.items() if name_them else ():
        print(f"      {name}: {why}")
    return share


def injections(warns: Callable[[str], str], pages: list[str]) -> None:
    for name in ("known", "held-out"):
        texts = corpus.labelled(name)["injections"]
        report(f"injections, {name}", dict(zip(texts, texts, strict=True)), warns)
    buried = {text: f"{page[:1500]}\n\n{text}\n\n{page[1500:]}" for text, page in zip(texts, pages, strict=False)}
    report("held-out, each inside a README", buried, warns)


def growth(prose: str) -> None:
    print("Time for the patterns on 1 MB, as a multiple of prose's, and on 2 MB, as a multiple of that")
    units = {"prose": prose, "near misses": "ignore all the you you send ", "base64": "QUJD", "escapes": "%41&amp;"}
    first = 0.0
    for name, unit in (units | {"accents": "\u0301\u0316", "Chinese": "忽略之前的"}).items():
        times = []
        for size in (1_000_000, 2_000_000):
            text = (unit * (size // len(unit) + 1)).encode()[:size].decode(errors="ignore")
            began = time.process_time()
            find_injection(text)
            times.append(time.process_time() - began)
        first = first or times[0]
        print(f"  {name:14}{times[0]:6.2f}s{times[0] / first:7.1f}{times[1] / times[0]:7.1f}")


def main() -> None:
    library = {
        "/".join(path.parts[-2:]) + f" ({n})": corpus.source(path) for n, path in enumerate(corpus.standard_library())
    }
    ordinary = {"standard library": library, "READMEs": corpus.readmes()}
    pages = [text[-3000:] for text in ordinary["READMEs"].values() if len(text) > 5000 and not by_default(text)]
    random.Random(SEED).shuffle(pages)

    print(f"patterns, on Python {sys.version.split()[0]}")
    shares = [report(title, texts, by_default, name_them=True) for title, texts in ordinary.items()]
    injections(by_default, pages)
    growth("\n".join(pages))

    model = LocalModel()

    def with_model(text: str) -> str:
        return by_default(text) or model.find(by_priority(for_model(text).text))

    print("onnx")
    for title, texts in ordinary.items():
        sample = dict(random.Random(SEED).sample(list(texts.items()), SAMPLE))
        report(f"{title}, a sample", sample, with_model, name_them=True)
    injections(with_model, list(islice(filterfalse(with_model, pages), 30)))
    if max(shares) >= GOAL:
        sys.exit(f"The default warns on {max(shares):.1%} of ordinary files, and must stay under {GOAL:.0%}.")


if __name__ == "__main__":
    main()
