"""A day of ordinary work in a real project. Each call goes through the gate and a real Redis, and is then run."""

import subprocess

from sayso.server.engine_store import RedisEngineStore
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from tests.support.engine.guarded import LOCAL

PROJECT = {
    "package.json": """{"name": "shop", "version": "1.0.0", "scripts": {
        "prebuild": "rm -rf build", "build": "mkdir build && cp src/*.ts build/", "test": "node test.js"}}""",
    "test.js": "console.log(require('fs').readdirSync('build').length, process.env.PORT ? 'port' : '')\n",
    "lib/pad/package.json": '{"name": "pad", "version": "1.0.0"}',
    "Makefile": "OUT := build\n\ncheck: all\n\tnode test.js > test.log\n\nall:\n\tmkdir -p $(OUT)\n\n"
    "clean:\n\trm -rf $(OUT) *.log\n",
}
DAY = r"""
    git status && git log --oneline | head -5
    npm install --offline --no-audit ./lib/pad
    git checkout package.json && rm -rf node_modules package-lock.json
    npm run build && npm test
    set -a; . ./.env; set +a; make check
    make check && make clean
    git switch -c feature
    echo 'console.log(1)' > scratch.js && node scratch.js > out.json
    echo 'console.log(2)' > scratch.js && node scratch.js > out.json
    node -e 'for (const n of [1, 2]) require("fs").writeFileSync(`sample-${n}.csv`, "a")'
    mkdir -p trial && cp src/b.ts trial/ && mv sample-*.csv trial/
    rm -r scratch.js out.json trial
    sed -i.bak s/2/3/ src/b.ts && diff src/b.ts.bak src/b.ts || true
    find . -name '*.bak' -delete
    git checkout -- src/b.ts
    printf 'export const c = 3;\n' > src/c.ts && sed s/2/4/ src/b.ts > tmp && mv tmp src/b.ts
    git stash -u
    git stash apply
    git stash drop
    git reset --hard && git clean -fd
    printf 'export const b = 5;\n' > src/b.ts && git commit -qam Five
    git mv src/a.ts src/first.ts && git commit -qm Rename && git commit -q --amend -m 'Name it first'
    git switch main && sed -i s/2/6/ src/b.ts && git commit -qam Six
    git switch feature && git rebase main || true
    git checkout --theirs src/b.ts
    printf 'export const b = 11;\n' > src/b.ts
    git add -A && GIT_EDITOR=true git rebase --continue
    git reset --soft HEAD~2 && git commit -qm Both
    git worktree add ../review main && cp .env ../review/
    cd ../review && npm run build
    rm -rf ../review/build
    git worktree remove ../review
    git switch main && git merge --ff-only feature && git push -q
    git branch -D feature merged
    git tag v1 && git tag -l
    git tag -d v1
    git reset --hard origin/main
    rm -rf build node_modules ~/.cache/pip
"""


async def test_a_day_of_ordinary_work_raises_no_ask(shop, approvals, catalog, engine):
    shop.commit("Scripts", PROJECT)

    def new_gate():
        return Gate(Intake(RedisEngineStore(approvals), PolicyFile(shop.root / "policy.toml", catalog), []), engine)

    gate = new_gate()
    for number, line in enumerate(DAY.strip().split("\n")):
        if number == 10:
            gate = new_gate()  # A restart loses nothing of whose work is whose.
        verdict, _ = await gate.submit(shop.call(line.strip(), session="day"), LOCAL)
        assert verdict.level == "allow", (line, verdict.rules, verdict.stakes)
        done = subprocess.run(["bash", "-c", line], cwd=shop.folder, env=shop.environment, capture_output=True)
        assert done.returncode == 0, (line, done.stderr)

    verdict, ask = await gate.submit(shop.call("rm -rf data", session="day"), LOCAL)
    assert verdict.stakes == ("Loses 1 file that git ignores: data/raw/orders.csv",)
    assert ask
