"""The pipelines in `examples/deploys` and the actions that they use, run against a real gateway."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from channel_contracts.servers import free_port
from channel_contracts.waiting import until
from sayso_approvals.model.asks import Choice
from tests.support.checkout import CHECKOUT
from tests.support.deploy.pipelines import ACTIONS, EXAMPLES, MESSAGE, GitHub, GitLab, read
from tests.support.deploy.programs import run
from tests.support.enrolled import enrol, vote
from tests.support.gateways import gateway_on
from tests.support.issuers import issuing

pytestmark = pytest.mark.deploy

MAIN_TF = """
terraform {
  backend "local" { path = "%s" }
}
variable "size" { default = "small" }
variable "password" {
  default   = "hunter2-in-the-plan"
  sensitive = true
}
resource "terraform_data" "server" { input = var.size }
resource "terraform_data" "login" { triggers_replace = var.password }
"""


class Shop:
    """A repository, and a gateway with the examples' config and policy. Ana pushes, and Bo and Cy can approve too."""

    def __init__(self, machine, approvals, issuer, url):
        self.machine = machine
        self.approvals = approvals
        self.repository = machine.folder / "repository"
        self.deploys = machine.folder / "deploys"
        self.state = machine.folder / "terraform.tfstate"
        self.parts = machine, issuer, url, self.repository

    async def fill(self):
        for name in ("ana", "bo", "cy"):
            await enrol(self.approvals, name, groups=["releasers"])
        await self.machine.cli("people", "edit", "ana", "--alias", "github:ana", "--alias", "gitlab:ana")
        self.repository.mkdir()
        self.deploys.touch()
        (self.repository / "sayso-jwks.json").write_text((await self.machine.cli("jwks")).out)
        (self.repository / "main.tf").write_text(MAIN_TF % self.state)
        (self.repository / "deploy.sh").write_text(f"#!/bin/sh\necho deployed >> '{self.deploys}'\n")
        (self.repository / "deploy.sh").chmod(0o755)

    async def asking(self, runner, name):
        """Starts a job, and gives it with its Ask."""
        job = asyncio.create_task(runner.job(name))

        async def has_asked():
            assert not job.done(), job.result()
            return await self.machine.admin("GET", "asks")

        [ask] = await until(has_asked, 40)
        return job, ask

    async def state_of(self, ask):
        return (await self.machine.admin("GET", f"asks/{ask['code']}"))["state"]

    async def vote(self, ask, name, choice=Choice.ALLOW):
        await vote(self.approvals, await self.approvals.ledger.get(ask["id"]), name, choice)

    async def approved(self, runner, name):
        """Runs a job whose Ask everyone allows, and gives that Ask."""
        job, ask = await self.asking(runner, name)
        await self.vote(ask, "ana")
        await self.vote(ask, "bo")
        assert await self.state_of(ask) == "pending", "The pusher's Allow counted."
        await self.vote(ask, "cy")
        done = await job
        assert done.code == 0, done.err
        return ask


@pytest.fixture
async def shop(machine, approvals):
    address = f"127.0.0.1:{free_port()}"
    async with issuing() as issuer:
        workloads = re.sub(r'https://[^"]+', issuer.url, (EXAMPLES / "config.toml").read_text())
        machine.configure(workloads, listen=address)
        async with gateway_on(machine, approvals, (EXAMPLES / "policy.toml").read_text()):
            shop = Shop(machine, approvals, issuer, f"http://{address}")
            await shop.fill()
            yield shop


def assert_refused(done, cause):
    assert done.code == 1, done
    assert cause in done.err


@pytest.mark.parametrize(("platform", "example"), [(GitHub, "github.yml"), (GitLab, "gitlab.yml")])
async def test_a_commit_is_deployed_once_and_only_if_two_others_allow_it(shop, platform, example):
    runner = platform(example, *shop.parts)
    job, ask = await shop.asking(runner, "ask")
    await shop.vote(ask, "bo", Choice.DENY)
    assert (await job).code == 1
    assert not list(runner.artifacts.iterdir())

    ask = await shop.approved(runner, "ask")
    assert ask["requester"] == "ana"
    assert ask["detail"] == MESSAGE
    assert ask["subject"] == runner.sha
    assert "/acme/shop/" in ask["link"]

    runner.sha = "0" * 40
    assert_refused(await runner.job("deploy"), "needs its own Ask")
    runner.sha = ask["subject"]
    done = await runner.job("deploy")
    assert done.code == 0, done.err
    assert_refused(await runner.job("deploy"), "spent")
    assert shop.deploys.read_text() == "deployed\n"


async def test_terraform_applies_only_the_plan_that_people_read(shop):
    runner = GitHub("terraform.yml", *shop.parts)
    ask = await shop.approved(runner, "plan")
    assert "terraform_data.server will be created" in ask["detail"]
    assert "hunter2" not in json.dumps(ask)

    handed_on = runner.artifacts / "plan" / "tfplan"
    approved = handed_on.read_bytes()
    run(runner.workspace, "terraform", "plan", "-var=size=huge", f"-out={handed_on}", CHECKPOINT_DISABLE="1")
    assert_refused(await runner.job("apply"), "needs its own Ask")
    assert not shop.state.exists()

    handed_on.write_bytes(approved)
    done = await runner.job("apply")
    assert done.code == 0, done.err
    assert '"small"' in shop.state.read_text()


async def test_a_cancelled_job_cancels_its_ask(shop):
    runner = GitHub("github.yml", *shop.parts)
    job, ask = await shop.asking(runner, "ask")
    await runner.step.says("Ctrl-C cancels it")
    # GitHub signals the step's first process, and none of its children.
    runner.step.process.send_signal(signal.SIGINT)
    assert (await job).code == 4
    assert await shop.state_of(ask) == "cancelled"

    runner = GitLab("gitlab.yml", *shop.parts)
    job, ask = await shop.asking(runner, "ask")
    await runner.step.says("Ctrl-C cancels it")
    runner.step.signal(signal.SIGTERM)
    assert (await job).code != 0
    await until(lambda: is_cancelled(shop, ask))


async def is_cancelled(shop, ask):
    return await shop.state_of(ask) == "cancelled"


async def test_the_verify_action_refuses_a_hash_that_people_could_not_read(shop):
    (shop.repository / "plan.zip").write_bytes(b"PK\0")
    runner = GitHub("github.yml", *shop.parts)
    jobs = runner.pipeline["jobs"]
    jobs["ask"]["steps"].insert(0, {"uses": "actions/checkout"})
    asking = jobs["ask"]["steps"][1]["with"]
    verifying = jobs["deploy"]["steps"][2]["with"]
    for inputs in (asking, verifying):
        inputs.update(subject="", file="plan.zip")
    await shop.approved(runner, "ask")
    assert_refused(await runner.job("deploy"), "shown only the subject")
    verifying["shown"] = False
    verifying["min-approvers"] = 3
    assert_refused(await runner.job("deploy"), "3 must")
    verifying.update({"min-approvers": 2, "once": False, "url": ""})
    assert (await runner.job("deploy")).code == 0


async def test_the_policy_passes_its_own_tests(machine):
    done = await machine.cli("policy", "test", str(EXAMPLES / "policy.toml"))
    assert done.code == 0, done.out + done.err
    assert "3 " in done.out


def test_actionlint_accepts_the_workflows_and_their_use_of_the_actions(tmp_path):
    shutil.copytree(ACTIONS, tmp_path / "actions")
    (tmp_path / ".git").mkdir()
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    for name in ("github.yml", "terraform.yml"):
        # It reads an action only if that is local.
        (workflows / name).write_text(re.sub(r"acme/sayso/(\S+)@\S+", r"./\1", (EXAMPLES / name).read_text()))
        first, second = read(EXAMPLES / name)["jobs"].items()
        assert second[1]["needs"] == first[0]
    run(tmp_path, "actionlint")


def test_the_action_installs_sayso_from_its_own_checkout(tmp_path):
    (tmp_path / "python3").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "venv.py").write_text("raise SystemExit('The workspace was imported from.')")
    env = os.environ | {
        "PATH": f"{tmp_path}:{os.defpath}",
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(CHECKOUT / ".cache"),
        "RUNNER_TEMP": str(tmp_path),
    }
    for name in ("ask", "verify"):
        script = read(ACTIONS / name / "action.yml")["runs"]["steps"][0]["run"]
        env["GITHUB_ACTION_PATH"] = str(ACTIONS / name)
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True)
    assert "--min-approvers" in run(tmp_path, tmp_path / "sayso" / "bin" / "sayso", "verify", "--help")
