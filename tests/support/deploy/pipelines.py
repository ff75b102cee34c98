"""Stand-ins for GitHub's and GitLab's runners, which run a pipeline's own lines with bash.

Each job has its own workspace, and gets nothing from another but its artifacts. A key, an expression or an action that
they do not know is an error, so that an example cannot come to rely on what is not simulated.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import yaml

from tests.support.checkout import CHECKOUT
from tests.support.deploy.programs import program
from tests.support.issuers import GITHUB, GITLAB
from tests.support.machine import SAYSO, Done

EXAMPLES = CHECKOUT / "examples" / "deploys"
ACTIONS = CHECKOUT / "actions"
MESSAGE = '--help "Fix" $(touch pwned) `touch pwned` it\'s'
"""The commit's message, which has to stay text."""

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_GITHUB_JOB = {"runs-on", "timeout-minutes", "permissions", "steps", "needs", "environment", "concurrency"}
_GITHUB_STEP = {"name", "uses", "with", "run", "shell", "env"}
_GITLAB_JOB = {"stage", "timeout", "id_tokens", "variables", "script", "artifacts", "needs"}
_GITLAB_JOB |= {"environment", "resource_group"}


def read(path):
    return yaml.safe_load(path.read_text())


class _Runner:
    def __init__(self, example, machine, issuer, url, repository):
        self.pipeline = read(EXAMPLES / example)
        self.machine = machine
        self.issuer = issuer
        self.url = url
        self.repository = repository
        self.artifacts = Path(tempfile.mkdtemp(dir=machine.folder))
        self.sha = GITHUB["sha"]
        self.workspace = None
        self.step = None
        """The process of the latest step."""

    def _begin(self):
        """A new machine for a job, and the environment there."""
        home = Path(tempfile.mkdtemp(dir=self.machine.folder))
        self.workspace = home / "workspace"
        self.workspace.mkdir()
        return {"HOME": str(home), "SAYSO_HOME": str(home / ".sayso"), "PATH": os.defpath, "CHECKPOINT_DISABLE": "1"}

    def _check_out(self):
        shutil.copytree(self.repository, self.workspace, dirs_exist_ok=True)

    async def _bash(self, script, env):
        bash = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
        self.step = await self.machine.spawn("env", "-C", str(self.workspace), *bash, **env)
        done = await self.step.done()
        assert "eyJ" not in done.out + done.err, "A receipt or a token is in the job's log."
        assert not (self.workspace / "pwned").exists()
        return done


class GitHub(_Runner):
    async def job(self, name):
        """How the job's last step ended, which is the first that fails."""
        job = self.pipeline["jobs"][name]
        assert set(job) <= _GITHUB_JOB
        env = self._begin() | self.pipeline.get("env", {})
        temp = Path(env["HOME"], "temp")
        # As if the action had installed it. A test of its own runs the installation.
        (temp / "sayso" / "bin").mkdir(parents=True)
        (temp / "sayso" / "bin" / "sayso").symlink_to(SAYSO)
        env |= {"GITHUB_ACTIONS": "true", "RUNNER_TEMP": str(temp)}
        if job["permissions"].get("id-token") == "write":
            env |= self.issuer.actions_env
        contexts = {
            "vars.SAYSO_URL": self.url,
            "runner.temp": str(temp),
            "github.sha": self.sha,
            "github.repository": GITHUB["repository"],
            "github.run_id": GITHUB["run_id"],
            "github.server_url": "https://github.example.org",
            "github.event.compare": "https://github.example.org/acme/shop/compare/a...b",
            "github.event.head_commit.message": MESSAGE,
        }
        return await self._steps(job["steps"], env, contexts)

    async def _steps(self, steps, env, contexts):
        for step in steps:
            assert set(step) <= _GITHUB_STEP
            if "run" in step:
                assert "${{" not in step["run"]
                done = await self._bash(step["run"], env | _filled(step.get("env", {}), contexts))
            else:
                done = await self._use(step["uses"], _filled(step.get("with", {}), contexts), env, contexts)
            if done.code != 0:
                break
        return done

    async def _use(self, action, given, env, contexts):
        match action.partition("@")[0].split("/"):
            case ["acme", "sayso", *path]:
                return await self._composite(CHECKOUT.joinpath(*path), given, env, contexts)
            case ["actions", "checkout"]:
                self._check_out()
            case ["actions", "upload-artifact"]:
                (self.artifacts / given["name"]).mkdir(exist_ok=given["overwrite"] == "true")
                for name in given["path"].split():
                    shutil.copyfile(self.workspace / name, self.artifacts / given["name"] / name)
            case ["actions", "download-artifact"]:
                shutil.copytree(self.artifacts / given["name"], given["path"])
            case ["hashicorp", "setup-terraform"]:
                env["PATH"] = f"{program('terraform').parent}:{env['PATH']}"
            case _:
                raise AssertionError(f"{action} is not simulated.")
        return Done(0, "", "")

    async def _composite(self, folder, given, env, contexts):
        action = read(folder / "action.yml")
        assert set(given) <= set(action["inputs"])
        defaults = {name: each.get("default", "") for name, each in action["inputs"].items()}
        inputs = {f"inputs.{name}": value for name, value in (_filled(defaults, contexts) | given).items()}
        # A composite action cannot read `vars`.
        known = {name: value for name, value in contexts.items() if not name.startswith("vars.")}
        return await self._steps(action["runs"]["steps"], env | {"GITHUB_ACTION_PATH": str(folder)}, known | inputs)


def _filled(table, contexts):
    texts = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in table.items()}
    return {name: _EXPRESSION.sub(lambda found: contexts[found[1]], text) for name, text in texts.items()}


class GitLab(_Runner):
    async def job(self, name):
        """How the job's script ended."""
        job = self.pipeline[name]
        assert set(job) <= _GITLAB_JOB
        env = self._begin() | self.pipeline["variables"] | job.get("variables", {})
        env |= {
            "PATH": f"{Path(SAYSO).parent}:{os.defpath}",
            "SAYSO_URL": self.url,
            "CI_PROJECT_PATH": GITLAB["project_path"],
            "CI_COMMIT_SHA": self.sha,
            "CI_COMMIT_TITLE": MESSAGE,
            "CI_PIPELINE_URL": "https://gitlab.example.org/acme/shop/-/pipelines/574",
        }
        for variable, token in job["id_tokens"].items():
            env[variable] = self.issuer.token(GITLAB, aud=token["aud"])
        if env.get("GIT_STRATEGY") != "none":
            self._check_out()
        for earlier in job.get("needs", ()):
            shutil.copytree(self.artifacts / earlier, self.workspace, dirs_exist_ok=True)
        done = await self._bash("\n".join(job["script"]), env)
        if done.code == 0:
            (self.artifacts / name).mkdir(exist_ok=True)
            for path in job.get("artifacts", {}).get("paths", ()):
                shutil.copy(self.workspace / path, self.artifacts / name)
        return done
