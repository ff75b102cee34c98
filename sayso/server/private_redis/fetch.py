"""Installs a conda-forge package under a folder. Run as a child: py-rattler can abort a Python that is exiting."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def _install(package: str, folder: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=folder / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, folder / "env", cache_dir=folder / "packages", show_progress=False)
    (folder / "complete").touch()


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:
        print(" ".join(str(error).split())[:300], file=sys.stderr, flush=True)
    os._exit(0)
