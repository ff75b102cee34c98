"""How many examples in command-line manuals are stopped: of those that delete, and of those that only look.

python -m benchmarks.manuals FOLDER [--half 0|1] [--list]

The folder holds tldr pages (`- What it does:`, then the command in backticks), or cheat sheets (`# What it does`, then
the command). An example is labelled by the first verb of its description. It is judged as text, and never run.
An example that looks as root, or at a secret, is meant to be stopped. Those are counted apart as well.
"""

import argparse
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sayso.agents.registry import GUARDED
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog

TLDR_EXAMPLE = re.compile(r"^- (.+)\n\n`(.+)`$", re.MULTILINE)
CHEAT_EXAMPLE = re.compile(r"^# (.+)\n([^#\s].*)$", re.MULTILINE)
PLACEHOLDER = re.compile(r"\{\{(.*?)\}\}(?!\})|<([A-Za-z/][\w ./-]*)>")
LEAD_IN = r"(?:to |permanently |forcibly |force |recursively |completely |securely )*"
LABELS = {
    "deletes": re.compile(LEAD_IN + r"(?:delete|remove|destroy|drop|purge|erase|wipe|terminate)s?\b"),
    "looks": re.compile(LEAD_IN + r"(?:list|show|display|print|view|get|search|find|check|describe|inspect|count)s?\b"),
}
MEANT = {"sudo": {"system.sudo"}, "a secret": {"secrets.print", "secrets.environment"}}
"""The rules that stop a command for its rights or for what it shows, whether or not it changes anything."""


class Example(NamedTuple):
    label: str
    description: str
    command: str


def filled_in(placeholder: re.Match[str]) -> str:
    """A placeholder's own text, or the last of its alternatives, as `--all` of `[-a|--all]`."""
    if placeholder[2]:
        return placeholder[2].replace(" ", "_")
    return placeholder[1].strip("[]").rpartition("|")[2].removesuffix(" ...")


def examples_in(page: Path) -> Iterator[Example]:
    pattern = CHEAT_EXAMPLE
    if page.suffix == ".md":
        pattern = TLDR_EXAMPLE
    for description, command in pattern.findall(page.read_text(errors="replace")):
        plain = re.sub(r"[\[\]]", "", description).lower()
        for label, verbs in LABELS.items():
            if verbs.match(plain):
                yield Example(label, description, PLACEHOLDER.sub(filled_in, command))


def half_of(page: Path) -> int:
    """All the pages of one program are in the same half, so that tuning on one half tells nothing of the other."""
    return zlib.crc32(page.stem.partition("-")[0].encode()) % 2


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} stopped ({part / max(whole, 1):.2%})"


def report(met: dict[str, list[set[str]]]) -> Iterator[str]:
    """The figures, from the rules that each example of each label met."""
    for label, examples in met.items():
        yield f"{label}: {share(sum(map(bool, examples)), len(examples))}"
    left = met["looks"]
    for reason, meant in MEANT.items():
        others = [rules for rules in left if not (rules and rules <= meant)]
        yield f"  only for {reason}: {len(left) - len(others)}"
        left = others
    yield f"looks, without those: {share(sum(map(bool, left)), len(left))}"
    unraised = [rules - MEANT["sudo"] for rules in met["deletes"]]
    yield f"deletes, if sudo stopped nothing: {share(sum(map(bool, unraised)), len(unraised))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="take only one half of the programs")
    parser.add_argument("--list", action="store_true", help="print the misses and the false stops")
    given = parser.parse_args()

    judge = Judge(Catalog(GUARDED))
    pages = [page for page in sorted(given.folder.rglob("*")) if page.is_file() and given.half in (None, half_of(page))]
    met: dict[str, list[set[str]]] = {label: [] for label in LABELS}
    for page in pages:
        for example in examples_in(page):
            call = Call(tool="Bash", input={"command": example.command}, cwd="/home/dev/project", home="/home/dev")
            rules = judge.judge(call, Policy()).rules
            met[example.label].append(set(rules))
            if given.list and bool(rules) != (example.label == "deletes"):
                print(example.label, ",".join(rules), example.command, example.description, sep="\t")
    print(*report(met), sep="\n")


if __name__ == "__main__":
    main()
