"""A real project on the disk, with a remote, a worktree and a home, and calls judged in it."""

import os
import subprocess
from pathlib import Path

from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.losses.listing import take_listing
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy

COMMITTED = {
    ".gitignore": ".env\ndata/\n*.sqlite3\nbuild/\nnode_modules/\n",
    ".env.sample": "API_KEY=\n",
    "src/a.ts": "export const a = 1;\n",
    "src/b.ts": "export const b = 2;\n",
    "k8s/web.yaml": "kind: Pod\n",
    "package.json": (
        '{"name": "shop", "scripts": {"lint": "eslint src", "db:reset": "supabase db reset --linked", '
        '"release": "npm publish"}}\n'
    ),
    "Makefile": "lint:\n\tnpm run lint\n\ndestroy:\n\tterraform destroy\n",
}
IGNORED = {
    ".env": "API_KEY=sk-0123456789abcdef\nPORT=3000\n",
    "data/raw/orders.csv": "id,total\n1,30\n",
    "dev.sqlite3": "SQLite format 3",
    "build/a.js": "var a = 1;\n",
}
BESIDE = {
    "Downloads/report.pdf": "%PDF",
    ".cache/pip/wheel": "cached",
    "code/shop-fix/build/a.js": "var a = 1;\n",
}


class Shop:
    """`~/code/shop` on `main`, clean and pushed. `../shop-fix` is its worktree, and `merged` a merged branch."""

    def __init__(self, root: Path, engine, catalog):
        self.root = root
        self.home = root / "home"
        self.folder = self.home / "code/shop"
        self.marks = {}
        self.listings = {"": b""}
        self._engine = engine
        self._catalog = catalog

        self.write(COMMITTED | IGNORED)
        self.git("init", "-b", "main")
        self.commit("Open the shop")
        self.git("init", "--bare", str(root / "origin.git"))
        self.git("remote", "add", "origin", str(root / "origin.git"))
        self.git("push", "-u", "origin", "main")
        self.git("branch", "merged")
        self.git("worktree", "add", "-b", "fix", "../shop-fix")
        self.write(BESIDE, self.home)

    @property
    def environment(self):
        who = {f"GIT_{role}_{key}": "dev@example.org" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", **who}

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.folder) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def git(self, *words, folder=None):
        done = subprocess.run(
            ["git", *words],
            cwd=folder or self.folder,
            env=self.environment,
            capture_output=True,
            errors="surrogateescape",
            check=True,
        )
        return done.stdout.strip()

    def commit(self, message, files=None, folder=None):
        self.write(files or {}, folder)
        self.git("add", "-A", folder=folder)
        self.git("commit", "-m", message, folder=folder)

    def make_busy(self):
        """Somebody's uncommitted edit, and their untracked notes."""
        self.write({"src/a.ts": "export const a = 'half done';\n", "notes/plan.md": "First this, then that.\n"})

    def call(self, command=None, *, tool="Bash", cwd=".", given=None, **fields):
        given = dict(given or {})
        if command is not None:
            given["command"] = command
        folder = os.path.normpath(self.folder / cwd)
        return Call(tool=tool, input=given, cwd=folder, home=str(self.home), **fields)

    def judge(self, command=None, *, policy="", **fields):
        """The verdict on a call. With a `session`, its marks are kept as if the call had run."""
        call = self.call(command, **fields)
        file = self.root / "policy.toml"
        file.write_text(policy)
        marks = self.marks.setdefault(call.session, {})
        if call.session not in self.listings:
            self.listings[call.session] = take_listing(call.cwd, call.home)
        policy = read_policy(file, self._catalog)
        verdict = self._engine.judge(call, policy, dict(marks), LocalFacts(), listing=self.listings[call.session])
        if call.session:
            marks.update(verdict.marks)
        return verdict

    def run(self, command, session="s", cwd="."):
        """Judge a harmless command, which must be allowed, and then really run it."""
        verdict = self.judge(command, session=session, cwd=cwd)
        assert verdict.level == "allow", (command, verdict.rules, verdict.stakes)
        subprocess.run(
            ["bash", "-c", command], cwd=self.folder / cwd, env=self.environment, check=True, capture_output=True
        )

    def misjudged(self, level, lines, **fields):
        """Of some commands, one to a line, those that get another verdict than `level`, and why."""
        verdicts = {line.strip(): self.judge(line.strip(), **fields) for line in lines.strip().split("\n")}
        return {line: (each.rules, each.stakes) for line, each in verdicts.items() if each.level != level}
