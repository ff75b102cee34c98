"""Which Kubernetes cluster a command would change, and when that is nothing to ask about."""

import json
import os

import pytest
import yaml

from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import Policy, read_policy
from tests.support.kubeconfigs import TOKEN, kubeconfig, write_kubeconfig

RULE = "infra.kubernetes"
DELETE = "kubectl delete pod web-0"
KIND = "Changes the cluster of context kind-dev at 127.0.0.1"
PROD = "Changes the cluster of context prod at api.prod.example.org, in namespace shop"
ON_KIND = kubeconfig("kind-dev")
ON_PROD = kubeconfig("prod")


class Laptop:
    """A home whose current context is kind's, with a second kubeconfig and a project."""

    def __init__(self, home, engine, catalog):
        self.home = home
        self.marks = {}
        self._engine = engine
        self._catalog = catalog
        self.file = write_kubeconfig(home, ON_KIND)
        self.write("prod.yaml", ON_PROD)
        self.write("shop/plain.env", "PORT=3000\n")
        self.write("shop/cluster.env", "export KUBECONFIG=~/prod.yaml\n")
        self.write("shop/cluster.sh", "export KUBECONFIG=~/prod.yaml\n")
        self.write("shop/up.sh", "#!/bin/sh\nset -e\nkubectl apply -f k8s/\nkubectl rollout restart deploy/web\n")
        self.write("shop/list.sh", "#!/bin/sh\nexport KUBECONFIG=~/prod.yaml\nkubectl get pods\n")

    def write(self, name, text):
        return write_kubeconfig(self.home, text, name)

    def call(self, line=None, **fields):
        fields = {"tool": "Bash", "input": {"command": line}, "session": "s"} | fields
        return Call(cwd=str(self.home / "shop"), home=str(self.home), **fields)

    def judge(self, line, policy="", facts=None, budget=None, **fields):
        rules = Policy()
        if policy:
            rules = read_policy(self.write("policy.toml", policy), self._catalog)
        return self._engine.judge(self.call(line, **fields), rules, self.marks, facts or LocalFacts(), budget=budget)

    def ran(self, line=None, **fields):
        """An earlier call of the session."""
        self.marks |= self.judge(line, **fields).marks


@pytest.fixture
def laptop(tmp_path, engine, catalog):
    return Laptop(tmp_path / "home", engine, catalog)


def assert_asks(verdict):
    assert verdict.level is Level.ASK
    assert RULE in verdict.rules


@pytest.mark.parametrize(
    "line",
    [
        "kubectl apply -f k8s/",
        DELETE,
        "oc delete project shop",
        "helm upgrade --install web ./chart --set 'hosts[0]=a' --wait",
        "kubectl apply --server-side -f k8s/*.yaml",
        "kubectl delete pods -lapp=shops -nservices -ojson",
        """kubectl patch deploy web --type json -p '[{"op": "remove", "path": "/a"}]'""",
        "kubectl create job once --image=busybox -- ls -s",
        "kubectl apply -f - <<'EOF'\nkind: Pod\nEOF",
        "timeout 60 kubectl drain node-1",
        "bash -c 'kubectl delete ns shop'",
        "sh up.sh",
        "ns=shop; kubectl -n $ns delete pod web-0",
        "for pod in web-0 web-1; do kubectl delete pod $pod; done",
        "kubectl delete -f k8s/; kubectl apply -f k8s/ && kubectl rollout status deploy/web && kubectl get pods",
        "kubectl config current-context && kubectl apply -f k8s/ 2>&1 | tail -5",
        "kubectl create ns shop --dry-run=client -o yaml | kubectl apply -f -",
        "kustomize build . | sed s/a/b/ > out.yaml && kubectl apply -f out.yaml",
        "docker build -t web . && kind load docker-image web && kubectl rollout restart deploy/web",
        "helm repo update && helm install web shop/web",
        "kind create cluster --name dev && kubectl apply -f k8s/",
        "source plain.env && kubectl apply -f k8s/",
        "kubectl apply -f k8s/ && npm test",
        "kubectl apply -f k8s/ && kubectl config use-context prod",
    ],
)
def test_a_throw_away_cluster_is_changed_unasked(laptop, line):
    assert laptop.judge(line).level is Level.ALLOW


@pytest.mark.parametrize("context", ["kind-dev", "k3d-dev", "minikube", "docker-desktop", "kind-six"])
def test_the_context_that_a_command_names_counts_and_not_the_current_one(laptop, context):
    laptop.file.write_text(ON_PROD)
    assert laptop.judge(f"kubectl --context {context} delete ns shop").level is Level.ALLOW
    assert laptop.judge(f"kubectl delete pods --all --context={context}").level is Level.ALLOW
    assert laptop.judge(f"helm uninstall web --kube-context {context}").level is Level.ALLOW
    assert_asks(laptop.judge(f"kubectl --context {context} delete ns shop --context prod"))


@pytest.mark.parametrize(
    "text",
    [
        kubeconfig("tunnel"),
        kubeconfig("kind-far"),
        kubeconfig("kind-gone"),
        kubeconfig(""),
        kubeconfig(**{"proxy-url": "socks5://127.0.0.1:1080"}),
        kubeconfig("minikube-prod", {"minikube-prod": "https://127.0.0.1:1"}),
        kubeconfig(servers={"kind-dev": "https://127.0.0.1.example.org"}),
        kubeconfig(servers={"kind-dev": "https://localhost:1@example.org"}),
        kubeconfig(servers={"kind-dev": "https://example.org#@localhost"}),
        kubeconfig(servers={"kind-dev": ""}),
    ],
    ids=range(10),
)
def test_it_takes_both_the_name_and_a_server_on_this_machine(laptop, text):
    laptop.file.write_text(text)
    assert_asks(laptop.judge(DELETE))


@pytest.mark.parametrize(
    "line",
    [
        f"{DELETE} --server https://api.prod.example.org",
        f"{DELETE} --server=https://127.0.0.1:8443",
        f"{DELETE} -s https://127.0.0.1:8443",
        f"{DELETE} -Ashttps://127.0.0.1:8443",
        f"{DELETE} --cluster tunnel-cluster",
        f"{DELETE} --kubeconfig ~/copy.yaml",
        f"KUBECONFIG=~/copy.yaml {DELETE}",
        f"env 'KUBE'CONFIG=~/copy.yaml {DELETE}",
        f"export KUBECONFIG=~/copy.yaml; {DELETE}",
        f"export $(cat settings.txt | xargs) && {DELETE}",
        f"source cluster.env && {DELETE}",
        f"export $(cat cluster.env | xargs) && {DELETE}",
        f"source missing.env; {DELETE}",
        f"HOME=/srv/deploy {DELETE}",
        f"env -i {DELETE}",
        f"HTTPS_PROXY=http://bastion:3128 {DELETE} --context k3d-dev",
        "helm uninstall web --kube-apiserver https://127.0.0.1:8443",
        "helm uninstall web --kube_context prod",
        "HELM_KUBECONTEXT=kind-dev helm uninstall web",
        "HELM_KUBEAPISERVER=https://api.prod.example.org helm uninstall web",
        "kubectl delete pod $POD",
        'kubectl --context "$CONTEXT" delete pod web-0',
        "kubectl --context ${CONTEXT:-kind-dev} delete pod web-0",
        "context=${CONTEXT:-kind-dev}; kubectl --context $context delete pod web-0",
        "[ -f a ] && context=kind-dev; kubectl --context $context delete pod web-0",
        "for each in kind-dev prod; do kubectl --context $each delete pod web-0; done",
        "kubectl get pods -o name | xargs kubectl delete",
        "kubectl delete pod *",
        f"{DELETE} --cache-dir -n --context=prod",
        f"{DELETE} --cache-dir -- --context=prod",
        f"sudo {DELETE}",
        f"ssh build {DELETE}",
        f"docker exec tools {DELETE}",
        f"microk8s {DELETE}",
        f"direnv exec . {DELETE}",
        f"kubectl config use-context prod && {DELETE}",
        f"kubectx prod; {DELETE}",
        f"oc login api.prod.example.org; {DELETE}",
        f"aws eks update-kubeconfig --name prod && {DELETE}",
        f"cp ~/prod.yaml ~/.kube/config && {DELETE}",
        f"cat ~/prod.yaml > $TARGET; {DELETE}",
        f"python switch.py && {DELETE}",
        f"kubectl some-plugin && {DELETE}",
        f"{DELETE} & kubectl config use-context prod",
        f"for n in 1 2; do {DELETE}; kubectx prod; done",
        f"{DELETE}; {DELETE} --context prod",
        "kind delete cluster",
        "helmfile destroy",
    ],
)
def test_whatever_may_reach_another_cluster_keeps_the_ask(laptop, line):
    laptop.write("copy.yaml", ON_KIND)
    assert_asks(laptop.judge(line))


@pytest.mark.parametrize(
    "line",
    [
        f"{DELETE} --cache-dir --context=kind-dev",
        f"{DELETE} -l --context=kind-dev",
        "kubectl create job once --image=busybox -- run --context kind-dev",
        f"kind create cluster; {DELETE}",
        f"kubectl config use-context kind-dev; {DELETE}",
    ],
)
def test_a_throw_away_context_that_may_not_take_effect_keeps_the_ask(laptop, line):
    laptop.file.write_text(ON_PROD)
    assert_asks(laptop.judge(line))


@pytest.mark.parametrize(
    ("line", "stake"),
    [
        (f"{DELETE} --context prod", PROD),
        (f"{DELETE} --context prod -n pay", PROD.replace("shop", "pay")),
        ("kubectl delete pods -A --context prod", PROD.replace("namespace shop", "every namespace")),
        ("kubectl delete pod $POD --context prod", PROD),
        (f"{DELETE} --kubeconfig ../prod.yaml", PROD),
        (f"KUBECONFIG=~/missing:~/prod.yaml:~/.kube/config {DELETE}", PROD),
        (f"source cluster.sh; {DELETE}", PROD),
        (f"HOME=~/other {DELETE}", PROD),
        ("HELM_KUBECONTEXT=prod helm uninstall web", PROD),
        (f"kubectl config use-context prod && {DELETE}", PROD),
        (f"{DELETE} --cluster prod-cluster", "Changes the cluster at api.prod.example.org"),
        (f"{DELETE} -s https://ana:{TOKEN}@api.example.org/a?b=c", "Changes the cluster at api.example.org"),
        (f"ssh build {DELETE} --context kind-dev", "Changes the cluster of context kind-dev"),
        (f"sudo {DELETE} -n pay", "Changes a cluster, in namespace pay"),
        ("kubectl delete pod $POD", KIND),
    ],
)
def test_the_ask_names_the_cluster_that_the_command_would_really_change(laptop, line, stake):
    laptop.write("other/.kube/config", ON_PROD)
    assert laptop.judge(line).stakes[0] == stake


@pytest.mark.parametrize(
    "line",
    [
        f"sudo {DELETE}",
        f"{DELETE} --context $CONTEXT",
        f"{DELETE} --kubeconfig $FILE",
        f"KUBECONFIG=~/prod.yaml; {DELETE}",
        f"source cluster.env; {DELETE}",
        f"gcloud container clusters get-credentials prod && {DELETE}",
    ],
)
def test_no_cluster_is_named_on_a_guess(laptop, line):
    assert not any("Changes" in stake for stake in laptop.judge(line).stakes)


def test_the_callers_own_kubeconfig_only_tightens(laptop):
    copy = str(laptop.write("copy.yaml", ON_KIND))
    assert laptop.judge(DELETE, kubeconfig=str(laptop.home / "prod.yaml")).stakes == (PROD,)
    for value in (copy, f"{laptop.file}:{copy}", "\0", ":", "/dev/stdin", "a:" * 2000):
        assert_asks(laptop.judge(DELETE, kubeconfig=value))
    for value in ("", str(laptop.file)):
        assert laptop.judge(DELETE, kubeconfig=value).level is Level.ALLOW
    laptop.file.write_text(ON_PROD)
    assert_asks(laptop.judge(DELETE, kubeconfig=copy))


def test_a_caller_whose_files_may_be_elsewhere_is_asked(laptop):
    remote = laptop.judge(f"{DELETE} --context kind-dev", facts=Facts())
    assert_asks(remote)
    assert remote.stakes == ("Changes the cluster of context kind-dev",)
    assert_asks(laptop.judge(DELETE, tool="mcp__box__shell"))


@pytest.mark.parametrize(
    ("line", "file", "start", "options", "level"),
    [
        ("make up", "Makefile", "TAG ?= 1", "", Level.ALLOW),
        ("make up", "Makefile", "export KUBECONFIG = /srv/prod.yaml", "", Level.ASK),
        ("make up KUBECONFIG=/srv/prod.yaml", "Makefile", "", "", Level.ASK),
        ("make up", "Makefile", "-include .env", "", Level.ASK),
        ("make up", "Makefile", "CONTEXT ?= kind-dev", "--context $(CONTEXT)", Level.ASK),
        ("just up", "justfile", "", "", Level.ALLOW),
        ("just up", "justfile", "set dotenv-load", "", Level.ASK),
    ],
)
def test_a_recipe_is_quiet_unless_its_file_may_pick_another_cluster(laptop, line, file, start, options, level):
    laptop.write(f"shop/{file}", f"{start}\nup:\n\t{DELETE} {options}\n")
    assert laptop.judge(line).level is level


def test_default_options_that_may_pick_a_cluster_keep_the_ask(laptop):
    defaults = "defaults:\n- command: delete\n  options:\n  - {{name: {}, default: {}}}\n"
    laptop.write(".kube/kuberc", defaults.format("interactive", "'true'"))
    assert laptop.judge(DELETE).level is Level.ALLOW
    laptop.write(".kube/kuberc", defaults.format("context", "prod"))
    assert_asks(laptop.judge(DELETE))


@pytest.mark.parametrize(
    "earlier",
    [
        "kubectl config use-context kind-dev",
        "kubectl config set-cluster kind-dev-cluster --server https://127.0.0.1:8443",
        "kubectl config rename-context tunnel kind-new",
        f"kubectl config set-credentials kind-dev --token {TOKEN}",
        "kubectx kind-dev",
        "oc login https://127.0.0.1:8443",
        "gcloud container clusters get-credentials prod",
        "az aks get-credentials -n prod -g shop",
        "aws eks update-kubeconfig --name prod --alias kind-dev",
        "doctl kubernetes cluster kubeconfig save prod",
        "echo 'current-context: kind-dev' >> ~/.kube/config",
        "mv ~/prod.yaml ~/.kube/config",
        "export KUBECONFIG=~/prod.yaml",
        "KUBECONFIG=~/prod.yaml; kubectl get pods",
        "export HELM_KUBECONTEXT=prod",
        "HOME=/srv/deploy",
        "source cluster.env",
        "source cluster.sh",
        "export $(grep -v '^#' cluster.env | xargs)",
        'eval "$(direnv export bash)"',
        "alias kubectl='kubectl --context prod'",
        'kubectl() { command kubectl --context prod "$@"; }',
    ],
)
def test_a_session_that_has_changed_the_kubeconfig_is_asked(laptop, earlier):
    laptop.ran(earlier)
    assert_asks(laptop.judge(DELETE))
    assert TOKEN not in repr(laptop.marks)


def test_a_file_tool_changes_the_kubeconfig_too_even_behind_its_link(laptop):
    target = laptop.write("dotfiles/kubeconfig", ON_KIND)
    laptop.file.unlink()
    laptop.file.symlink_to(target)
    assert laptop.judge(DELETE).level is Level.ALLOW
    assert_asks(laptop.judge(f"cp ~/prod.yaml {target}; {DELETE}"))
    laptop.ran(tool="Write", input={"file_path": str(target), "content": ON_KIND})
    assert laptop.judge(DELETE).stakes == (KIND, "It looks throw-away, but this session has changed the kubeconfig")


@pytest.mark.parametrize(
    "earlier",
    [
        "kind create cluster --name dev",
        "k3d cluster create dev",
        "minikube start",
        "eval $(minikube docker-env)",
        "kubectl config get-contexts; kubectl config view; kubectx",
        "KUBECONFIG=~/prod.yaml kubectl get pods",
        "kubectl --kubeconfig ~/.kube/config get pods",
        "echo $KUBECONFIG ${KUBECONFIG}; grep -r KUBECONFIG .",
        "sh list.sh",
        "export PATH=$HOME/bin:$PATH JAVA_HOME=/opt/java",
        "source plain.env; source .venv/bin/activate",
        "ls ~/.kube; rm -r ~/.kube/cache; touch kube/config",
    ],
)
def test_ordinary_earlier_calls_leave_it_quiet(laptop, earlier):
    laptop.ran(earlier)
    assert laptop.judge(DELETE).level is Level.ALLOW


def test_a_kubeconfig_may_be_json(laptop):
    laptop.file.write_text(json.dumps(yaml.safe_load(ON_KIND), indent="\t"))
    assert laptop.judge(DELETE).level is Level.ALLOW


_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
_UNREADABLE = {
    "empty": "",
    "cut short": f'{ON_KIND}token: "{TOKEN}',
    "binary": f"{ON_KIND}\0",
    "a list": "- kind-dev\n",
    "the wrong shape": f"current-context: [{TOKEN}]\n",
    "two documents": f"{ON_KIND}---\n{ON_PROD}",
    "a name twice": ON_KIND.replace("name: prod\n", "name: kind-dev\n"),
    "a merge key": ON_KIND.replace("    server:", "    <<: {proxy-url: 'http://bastion'}\n    server:"),
    "a tag": f"{ON_KIND}a: !!python/name:os.getcwd ''\n",
    "an alias of a secret": f"a: &secret {TOKEN}\ncurrent-context: *secret\n",
    "a bomb": ON_KIND + _BOMB,
    "deep": f"{ON_KIND}a: {'[' * 500_000}",
    "wide": f"{ON_KIND}a: [{'a,' * 500_000}]",
    "huge": ON_KIND + "#" * 3_000_000,
}


@pytest.mark.parametrize("kind", _UNREADABLE)
def test_a_kubeconfig_that_cannot_be_read_for_sure_keeps_the_ask(laptop, kind, caplog):
    laptop.file.write_text(_UNREADABLE[kind])
    verdict = laptop.judge(DELETE)
    assert_asks(verdict)
    assert verdict.stakes == ()
    assert caplog.text == ""


@pytest.mark.parametrize("make", [lambda path: None, os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)])
def test_a_kubeconfig_that_is_no_file_keeps_the_ask(laptop, make):
    laptop.file.unlink()
    make(laptop.file)
    assert_asks(laptop.judge(DELETE))


@pytest.mark.parametrize(
    "server", [f"https://ana:{TOKEN}@a.example.org", f"https://{TOKEN}/b@a.example.org", f"https://a.org/?t={TOKEN}"]
)
def test_no_credential_reaches_a_verdict(laptop, server):
    laptop.file.write_text(kubeconfig("prod", {"prod": server}, **{"proxy-url": server}))
    verdict = laptop.judge(DELETE)
    assert "context prod" in verdict.stakes[0]
    assert TOKEN not in repr(verdict)


def test_only_a_command_that_meets_the_rule_leaves_the_event_loop(laptop):
    for line in ("kubectl get pods", "kubectl exec web -- ls", f"{DELETE} --dry-run=client", "helm repo update"):
        assert laptop.judge(line, budget=Budget(light=True)).level is Level.ALLOW
    with pytest.raises(Heavy):
        laptop.judge(DELETE, budget=Budget(light=True))


def test_a_look_up_that_runs_out_of_budget_keeps_the_ask(laptop):
    budget = Budget()
    budget.spend(budget.left - 1500)
    assert_asks(laptop.judge(DELETE, budget=budget))


@pytest.mark.parametrize(
    "other", ["kubectl exec web -- rm -rf /", "kubectl get secret db -o yaml", "kubectl exec -it web -- sh"]
)
def test_a_throw_away_cluster_quiets_no_other_rule(laptop, other):
    verdict = laptop.judge(f"{DELETE}; {other}")
    assert verdict.level is not Level.ALLOW
    assert verdict.rules == laptop.judge(other).rules


@pytest.mark.parametrize(
    ("policy", "level"),
    [
        ('[permissions]\nask = ["Bash(kubectl delete *)"]', Level.ASK),
        ('[permissions]\ndeny = ["Bash(kubectl delete *)"]', Level.DENY),
        ('[[route]]\nmatch = ["Bash(kubectl delete *)"]', Level.ASK),
        (f'[[route]]\nmatch = ["rule:{RULE}"]', Level.ASK),
        (f'[rules]\n"{RULE}" = "ask"', Level.ASK),
        (f'[rules]\n"{RULE}" = "deny"', Level.DENY),
    ],
)
def test_what_the_policy_names_is_never_quieted(laptop, policy, level):
    assert laptop.judge(DELETE, policy).level is level
