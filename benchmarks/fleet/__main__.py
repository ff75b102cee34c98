"""python -m benchmarks.fleet [MEASURE…] [--scale 0.1] [--plot FILE]. It needs Linux."""

import argparse
import gc
import resource
from pathlib import Path

import uvloop

from benchmarks.fleet.measures import MEASURES
from benchmarks.fleet.plot import plot


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--scale", type=float, default=1.0, help="a smaller run, for a quick look")
    parser.add_argument("--plot", type=Path, help="write an SVG here")
    given = parser.parse_args()
    if unknown := set(given.measures) - MEASURES.keys():
        parser.error(f"there is no measure {', '.join(unknown)}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # This process holds the simulator and the clients, and its pauses would be put down to Sayso.
    gc.set_threshold(50_000, 50, 1000)
    rows = []
    print("| Measure | Result | Target |\n|---|---|---|")
    for name in given.measures or MEASURES:
        async for row in MEASURES[name](given.scale):
            rows.append(row)
            print(
                f"| {row.measure} | {row.result} | {row.target}{'' if row.share <= 1 else ' **missed**'} |", flush=True
            )
    if given.plot:
        given.plot.write_text(plot(rows))


uvloop.run(main())
