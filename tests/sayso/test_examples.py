import signal
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.checkout import CHECKOUT

pytestmark = pytest.mark.slow

EXAMPLES = CHECKOUT / "examples"


@pytest.mark.parametrize("framework", ["openai_agents", "langchain", "pydantic_ai"])
async def test_a_frameworks_tool_runs_only_when_allowed_and_the_model_hears_why_not(running, framework):
    # Twice in one process, since importing a framework takes seconds.
    twice = "import runpy, sys\nfor _ in range(2): runpy.run_path(sys.argv[1], run_name='__main__'); print('---')"
    script = await running.spawn(sys.executable, "-c", twice, str(EXAMPLES / f"gate_{framework}.py"))
    for choice in ("deny", "allow"):
        ask = await running.pending()
        assert ask["title"] == "Refund order 4411?"
        assert ask["fields"] == {"order": "4411", "cents": "9900"}
        await running.answer(ask, choice, "over the limit")
    done = await script.done()
    assert done.code == 0, done.err
    denied, allowed, _ = done.out.split("---")
    assert "Paying back" not in denied
    assert 'Agent: "Refund order 4411?" was not allowed (denied by owner). over the limit' in denied
    assert "Paying back 9900 cents.\nAgent: Order 4411 is refunded." in allowed


async def test_the_deploy_job_goes_on_only_when_allowed(machine):
    machine.configure(listen="127.0.0.1:0")
    url = (await (await machine.up()).says(r"http://\S+"))[0]
    token = (await machine.admin("POST", "tokens", {"name": "deploys", "topics": ["prod-deploy"]}))["token"]
    _, asking, deploying = yaml.safe_load((EXAMPLES / "github-deploy.yml").read_text())["jobs"]["deploy"]["steps"]
    # Either key would let the deploy follow a step that failed.
    assert not {"if", "continue-on-error"} & {*asking, *deploying}
    folder = machine.folder / asking["working-directory"]
    folder.mkdir()
    (folder / "sayso_client.py").write_text((await machine.cli("client")).out)
    (folder / "step.sh").write_text(asking["run"])
    (folder / "python3").symlink_to(Path(sys.executable).resolve())  # outside the venv, so without Sayso
    contexts = {"${{ vars.SAYSO_URL }}": url, "${{ secrets.SAYSO_TOKEN }}": token}
    env = {name: contexts[value] for name, value in asking["env"].items()} | {
        "PATH": f"{folder}:/usr/bin:/bin",
        "SAYSO_HOME": str(machine.folder / "runner"),
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_SHA": "c0ffee",
        "GITHUB_ACTOR": "ana",
        "GITHUB_SERVER_URL": "https://github.example.org",
        "GITHUB_RUN_ID": "7",
    }

    async def step():
        return await machine.spawn("/bin/sh", "-c", 'cd "$0" && exec bash -e step.sh', str(folder), **env)

    for choice, code in (("allow", 0), ("deny", 1)):
        job = await step()
        ask = await machine.pending()
        assert ask["caller"] == "deploys"
        assert ask["link"] == "https://github.example.org/acme/shop/actions/runs/7"
        await machine.answer(ask, choice, "frozen")
        assert (await job.done()).code == code
    assert "Not deploying: denied. frozen" in job.err

    job = await step()
    ask = await machine.pending()
    job.signal(signal.SIGINT)
    assert (await job.done()).code != 0
    assert (await machine.admin("GET", f"asks/{ask['code']}"))["state"] == "cancelled"

    await machine.crash()
    done = await (await step()).done()
    assert done.code == 1
    assert "cannot be reached" in done.err
