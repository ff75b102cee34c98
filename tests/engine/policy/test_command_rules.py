"""A rule about a command means what it says, however the command is spelt. The labels are model-labelled."""

import pytest

from tests.support.engine.policies import permissions

SAME_COMMAND = {
    "git push *": [
        "git -C api push origin x",
        "git -c a=b --no-pager push",
        "git --git-dir=.git --work-tree . push",
        "git --config-env a=B -P push",
        "git -C 'my api' push",
        'git -C "$DIR" push',
        "A=1 timeout 5 /usr/bin/git -C api push",
        "ls && sh -c 'git -C api push'",
    ],
    "git push": ["git -C api push"],
    "git push *--force*": ["git -C api push origin main --force"],
    "git push --force *": ["git push origin main --force", "git -C api push -v --force"],
    "git push -f origin *": ["git push origin main -uf"],
    "rm -rf *": ["rm -fr build", "rm -v -r -f build"],
    "git push origin main": ["git push -u origin main"],
    "kubectl delete pod *": ["kubectl -n x delete pod a", "kubectl --as me delete --namespace=x pod a"],
    "kubectl --context prod *": ["kubectl -n x --context=prod get pods", "kubectl get pods --context prod"],
    "terraform apply*": ["terraform -chdir=infra apply -auto-approve"],
    "npm publish:*": ["npm --prefix web publish", "npm --loglevel warn publish", "npm --json true publish"],
    "pnpm publish *": ["pnpm -w publish", "pnpm --filter web -r publish"],
    "docker rm *": ["docker --context prod rm web", "docker -H ssh://a -D rm web"],
    "docker compose down *": ["docker compose -f a.yml -p shop down -v"],
    "aws s3 rm *": ["aws --profile prod --region eu-west-1 s3 rm s3://a/b"],
    "cargo publish *": ["cargo +nightly -q publish"],
    "make deploy*": ["make -C api -j 4 STAGE=prod deploy-all"],
    "pip install *": ["pip3 install a", "pip3.12 -q install a", "python3 -m pip install a"],
    "python3 manage.py *": ["/usr/bin/python3.12 -u manage.py migrate"],
    "vercel deploy *": ["npx -y vercel@latest --token t deploy"],
    "npx vercel deploy *": ["npx -y vercel@39.1 deploy"],
    "sudo systemctl stop *": ["sudo -u root A=1 /usr/bin/systemctl --now stop web"],
    "psql -c select 1": ["psql -h db -c 'select 1'"],
    'git commit -m "work in progress"': ["git -C api commit -m 'work in progress'"],
    "git  push :*": ["git push origin"],
}
ANOTHER_COMMAND = {
    "git push *": [
        "git commit -m push",
        "git log push",
        "git stash push",
        "git --no-pager stash push",
        "git -P log push",
        "git -C api stash push",
        "git -C push status",
        "git --work-tree=push status",
        "git -c 'alias.p=x push' status",
        "git --help push",
        "git -C api pushy",
        "echo git -C api push",
    ],
    "git push": ["git -C api push origin"],
    "git push --force *": ["git push --force-with-lease", "git push -o --force", "git fetch --force push"],
    "git commit -n *": ["git commit -m '-n'", "git commit -mnote"],
    "rm -rf *": ["rm -r build", "rm -f a"],
    "go test -c *": ["go test -race ./..."],
    "sudo -i *": ["sudo sed -i s/a/b/ f"],
    "git -c *": ["git switch -c topic"],
    "kubectl delete *": ["kubectl -n delete get pods", "kubectl auth can-i delete pods"],
    "kubectl --context prod *": ["kubectl --context dev get pod prod"],
    "npm publish *": ["npm run publish", "npm -s run publish", "npm --prefix publish test"],
    "docker rm *": ["docker --debug compose rm", "docker --context prod volume rm a"],
    "make deploy*": ["make -C api test"],
    "python2 *": ["python3 a.py"],
    "python app.py *": ["python -m black app.py"],
}


def rows(table):
    return [(f"Bash({pattern})", line) for pattern, lines in table.items() for line in lines]


def is_denied_by(judge, rule, line):
    return "permissions.deny" in judge(line, policy=permissions(deny=[rule])).rules


@pytest.mark.parametrize(("rule", "line"), rows(SAME_COMMAND))
def test_deny_ask_and_routes_see_past_options_wrappers_paths_and_versions(judge, rule, line):
    assert is_denied_by(judge, rule, line)
    assert "permissions.ask" in judge(line, policy=permissions(ask=[rule])).rules
    assert judge(line, policy=f"[[route]]\nmatch = ['{rule}']").route == 1


@pytest.mark.parametrize(("rule", "line"), rows(ANOTHER_COMMAND))
def test_a_word_in_another_place_is_another_command(judge, rule, line):
    assert not is_denied_by(judge, rule, line)


@pytest.mark.parametrize("line", ["git -C api push -f", "git -c a=b push -f", "./git push -f", "git --bare push -f"])
def test_an_allow_rule_does_not_look_past_options_or_paths(judge, line):
    assert judge(line, policy=permissions(allow=["Bash(git push *)"])).level == "ask"


def test_no_number_of_options_hides_a_command(judge):
    assert is_denied_by(judge, "Bash(git push *)", f"git {'-c a=b --odd x ' * 5000}push")


@pytest.mark.parametrize(
    ("line", "route"),
    [("terraform -chdir=infra $VERB", 1), ("terraform -no-color $VERB", 1), ("terraform -chdir=$DIR plan", 0)],
)
def test_a_route_takes_a_subcommand_that_is_a_variable_behind_options(judge, line, route):
    assert judge(line, policy="[[route]]\nmatch = ['Bash(terraform apply *)']").route == route


WHOLE_LINES = [
    "cd api && npm publish",
    "npm publish 2>&1",
    "npm publish > out.log 2>&1",
    "CI=1 npm publish",
    "npm test || npm publish; echo done",
    "npm publish | tee log",
    "npm publish &",
    "(cd api && npm publish)",
    "npm publish --tag 'a b'",
    'npm publish --tag "$(cat tag)"',
    "npm publish --tag `cat tag`",
    "npm publish ~/pkg",
    '# release\nnpm publish --tag "a\\\nb" | tail',
    "npm publish <<EOF\ny\nEOF",
    "npm publish <<EOF\n'*'\nEOF",
    "for p in a b; do npm publish $p; done",
]


@pytest.mark.parametrize("line", WHOLE_LINES)
def test_a_rule_with_shell_syntax_matches_that_very_line(judge, line):
    rule = f"Bash({line})"
    assert judge(line).level == "ask"
    assert is_denied_by(judge, rule, line)
    assert judge(line, policy=permissions(allow=[rule])).level == "allow"
    assert judge(f"{line}\ngit push -f", policy=permissions(allow=[rule])).level == "ask"


@pytest.mark.parametrize(
    ("pattern", "line", "matches"),
    [
        ("cd api && make seed", "ls; cd 'api'&&timeout 9 make -s seed | tail", True),
        ("cd api && make seed", "bash -c 'cd api &&\n make seed'", True),
        ("cd api && make seed", "cd web && make seed", False),
        ("cd api && make seed", "make seed", False),
        ("cd api && make seed", "echo 'cd api && make seed'", False),
        ("cd api && make seed", "cat > notes <<EOF\ncd api && make seed\nEOF", False),
        ("make seed 2>&1", "make seed", False),
        ("cat * | jq *", "if true; then cat a b|jq .; fi", True),
        ("cat * | jq *", "cat a; ls | jq .", False),
        ("* > notes.txt", "date >'notes.txt'", True),
        ("* > notes.txt", "echo 'a > notes.txt' b", False),
        ("STAGE=prod make *", "A=1 STAGE='prod' make up", True),
        ("STAGE=prod make *", "env STAGE=prod make up", True),
        ("STAGE=prod make *", "STAGE=dev make up", False),
        ("while:*", "while true; do date; done", True),
        ("while:*", "date", False),
        (r"rm -r \*", "rm -r *", True),
        (r"rm -r \*", "rm -r build", False),
        ('*"*', "date", False),
        (":*", "date", False),
    ],
)
def test_a_deny_rule_with_shell_syntax_is_found_anywhere_in_a_line(judge, pattern, line, matches):
    assert is_denied_by(judge, f"Bash({pattern})", line) == matches


@pytest.mark.parametrize(
    ("pattern", "line", "level"),
    [
        ("CI=1 npm publish", " CI=1  npm publish\n", "allow"),
        ("CI=1 npm publish", "npm publish", "ask"),
        ("CI=1 npm publish", "CI=2 npm publish", "ask"),
        ("CI=1 npm publish", "CI=1 A=2 npm publish", "ask"),
        ("CI=1 npm publish", "CI=1 npm publish --tag x", "ask"),
        ("CI=1 npm publish", "CI=1 npm publish >log --tag x", "ask"),
        ("CI=1 npm publish:*", "CI=1 npm publish --tag 'a;b'", "allow"),
        ("CI=1 npm publish:*", "CI=1 npm publish; git push -f", "ask"),
        ("CI=1 npm publish:*", 'CI=1 npm publish "$(git push -f)"', "ask"),
        ("CI=1 npm publish:*", "CI=1 npm publish `git push -f`", "ask"),
        ("CI=1 npm publish:*", "CI=1 npm publish > ~/.zshrc", "ask"),
        ("CI=1 git *", "CI=1 git -c 'alias.x=!npm publish' x", "ask"),
        ("CI=* npm publish", "CI=1 sudo npm publish", "ask"),
        ("cd * && npm publish", "cd api && npm publish", "allow"),
        ("cd * && npm publish", "cd api && git push -f && npm publish", "ask"),
        ("cd api && npm publish", "cd api; npm publish", "ask"),
        ("npm publish --tag 'rc *'", "npm publish --tag 'rc 1'", "allow"),
        ("npm publish --tag 'rc *'", "npm publish --tag 'rc 1' --tag 'latest'", "ask"),
        ("npm publish '$A'", "npm publish $A", "ask"),
        ("npm publish --tag ':*", "npm publish --tag 'next'", "allow"),
        (r"npm publish --tag 'a\(1\)'", "npm publish --tag 'a(1)'", "allow"),
    ],
)
def test_an_allow_rule_with_shell_syntax_covers_only_the_line_that_it_spells(judge, pattern, line, level):
    assert judge(line, policy=permissions(allow=[f"Bash({pattern})"])).level == level


def test_other_inputs_cannot_add_to_a_line_that_is_allowed(judge):
    policy = permissions(allow=["Bash(CI=1 npm publish)"])
    assert judge("CI=1 npm publish", workdir="api", policy=policy).level == "allow"
    assert judge("CI=1 npm publish", args=["--tag", "x"], policy=policy).level == "ask"


def test_a_route_for_a_whole_line_cannot_be_dodged_with_a_milder_one(judge):
    policy = "[[route]]\nmatch = ['Bash(make docs)']\n[[route]]\nmatch = ['Bash(cd api && make seed)']"
    assert judge("cd api && make seed", policy=policy).route == 2
    assert judge("make docs; cd api && make seed", policy=policy).rules[0] == "route.conflict"
