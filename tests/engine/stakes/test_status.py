import os
import random
import shutil

import pytest

from sayso_engine.facts.losses.repository import Repositories


@pytest.mark.parametrize("seed", range(4))
def test_the_status_lists_what_git_lists(shop, seed):
    chance = random.Random(seed)
    folders = ["a", "a.b", "a-b", "[a]", "é f", os.fsdecode(b"\xff")]

    def some_files(names, text):
        paths = ("/".join([*chance.choices(folders, k=chance.randrange(4)), chance.choice(names)]) for _ in range(40))
        return dict.fromkeys(paths, text)

    committed = some_files(["x", "y"], "committed")
    shop.commit("Many", committed)
    shop.write(some_files(["x", "staged"], "staged"))
    shop.git("add", "-A")
    shop.write(some_files(["y", "new", "db.sqlite3", "build/z"], "edited"))
    (shop.folder / chance.choice(list(committed))).unlink()
    shutil.rmtree(shop.folder / "k8s")

    listed = shop.git("status", "--porcelain=v2", "-z", "--no-renames", "--ignored=matching")
    expected = {line.split(" ", 8 if line[0] == "1" else 1)[-1].rstrip("/") for line in listed.split("\0") if line}
    root = os.path.realpath(shop.folder)
    found = {path.removeprefix(f"{root}/") for path in Repositories().at(root).status}

    # libgit2 may give a folder as a whole where git gives what is in it.
    assert {name for name in expected if not any(f"{name}/".startswith(f"{each}/") for each in found)} == set()
    assert {name for name in found if not any(f"{each}/".startswith(f"{name}/") for each in expected)} == set()
