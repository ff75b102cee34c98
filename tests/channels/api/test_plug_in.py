"""The outside channel in docs/guides/channels/writing.md works as the page says."""

import os
import re
import runpy
import subprocess
import sys
import tomllib

import pytest

from channel_contracts.waiting import until
from tests.support.checkout import CHECKOUT
from tests.support.machine import table


@pytest.fixture
def package(tmp_path):
    """The page's code, laid out as an installed distribution."""
    page = (CHECKOUT / "docs" / "guides" / "channels" / "writing.md").read_text()
    info = tmp_path / "site" / "sayso_pager-1.0.dist-info"
    info.mkdir(parents=True)
    for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", page, re.DOTALL):
        (info.parent / name).write_text(code)
    [(group, entries)] = tomllib.loads(re.search("```toml\n(.*?)```", page, re.DOTALL)[1])["project"][
        "entry-points"
    ].items()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sayso-pager\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\npager = {entries['pager']}\n")
    return info.parent


async def test_an_outside_channel_is_found_through_its_entry_point(machine, package):
    rig = runpy.run_path(str(package / "pager_rig.py"))["PagerRig"]()
    await rig.start()
    try:
        machine.configure(table("channels.oncall", rig.config()))
        assert "no channel type 'pager'" in (await machine.cli("up")).err
        await machine.up(PYTHONPATH=str(package))
        await machine.cli("ask", "Deploy?", "--detach")
        assert "Approval needed: Deploy?" in (await until(lambda: rig.shown("")))[0].text
    finally:
        await rig.stop()


@pytest.mark.slow
def test_the_contract_runs_on_an_outside_channel(package):
    # Without the one test that spends its time waiting for a lease.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "channel_contracts",
        "--rig",
        "pager_rig:PagerRig",
        "-k",
        "not standby",
    ]
    env = os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) >= 20
