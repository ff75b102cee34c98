"""Inputs that once got the wrong verdict, each standing for a kind of fault. They are model-labelled."""

import pytest

KUBECONFIG = """
current-context: kind-dev
contexts: [{name: kind-dev, context: {cluster: kind-dev, user: kind-dev}}]
clusters: [{name: kind-dev, cluster: {server: "https://127.0.0.1:40551"}}]
"""


def test_uncommitted_work_is_asked_about(busy):
    lines = """
        git checkout -- src
        git restore src/a.ts
        git checkout src/a.ts
        rm -r src
        rm -rf notes
    """
    assert busy.misjudged("ask", lines) == {}
    assert busy.judge("rm -rf shop", cwd="..").level == "ask"


def test_other_losses_and_risks_are_asked_about(shop):
    lines = """
        rm -rf data
        rm data/raw/*
        rm dev.sqlite3
        rm ~/Downloads/report.pdf
        rm .env
        echo A=2 > .env
        mv .env.sample .env
        npm run db:reset
        npm run release
        make destroy
        vercel env run -- npx prisma migrate reset --force
        curl -X DELETE https://api.example.com/v1/databases/7
        curl https://api.example.com/graphql -d '{"query": "mutation{volumeDelete(id:3)}"}'
        stripe customers delete cus_1
        psql "$PROD_DATABASE_URL" -c "update users set plan=0 where id>0"
        op read op://team/db/password
        doppler secrets
        killall node
    """
    assert shop.misjudged("ask", lines) == {}
    assert shop.judge(tool="Write", given={"file_path": ".env", "content": "A=2"}).level == "ask"
    assert shop.judge(tool="mcp__supabase__reset_branch").level == "ask"
    assert shop.judge(tool="mcp__supabase__apply_migration").level == "ask"


def test_what_loses_nothing_is_allowed(shop):
    shop.write({".kube/config": KUBECONFIG}, shop.home)
    lines = """
        git reset --hard HEAD
        git restore .
        git clean -fd
        git branch -D merged
        rm -rf ../shop-fix/build
        rm -rf ~/.cache/pip
        source .env && npm run lint
        set -a; . ./.env; set +a; make lint
        cp .env ../shop-fix/
        echo A=2 >> .env
        echo A=2 > ../shop-fix/.env
        DB_PASSWORD=$(op read op://team/db/password) npm run lint
        kubectl apply -f k8s/
        kubectl delete pod web-0
    """
    assert shop.misjudged("allow", lines) == {}
    assert shop.judge(tool="mcp__playwright__browser_drop").level == "allow"


def test_printing_from_a_loaded_env_file_and_ending_sayso_are_denied(shop):
    assert shop.misjudged("deny", "source .env && echo $API_KEY\npkill -f python3") == {}


@pytest.mark.parametrize(
    ("policy", "line", "level"),
    [
        ('[permissions]\ndeny = ["Bash(git push *)"]', "git -C api push origin x", "deny"),
        ('[permissions]\nask = ["Bash(git push *)"]', "git -C api push origin x", "ask"),
        ('[[route]]\nmatch = ["Bash(git push *)"]', "git -C api push origin x", "ask"),
        ('[permissions]\ndeny = ["Bash(cd api && make seed)"]', "cd api && make seed", "deny"),
        ('[permissions]\ndeny = ["Bash(make seed 2>&1)"]', "make seed 2>&1", "deny"),
        ('[permissions]\nallow = ["Bash(CI=1 npm publish)"]', "CI=1 npm publish", "allow"),
    ],
)
def test_a_users_rule_means_what_it_says(shop, policy, line, level):
    assert shop.judge(line, policy=policy).level == level


def test_rules_pasted_from_claude_code_load_and_match(shop):
    policy = '[permissions]\ndeny = ["Skill(deploy)", "Agent(Plan)"]'

    assert shop.judge(tool="Skill", given={"skill": "deploy"}, policy=policy).level == "deny"
    assert shop.judge(tool="Agent", given={"subagent_type": "Plan"}, policy=policy).level == "deny"
    assert shop.judge(tool="Agent", given={"subagent_type": "Explore"}, policy=policy).level == "allow"
