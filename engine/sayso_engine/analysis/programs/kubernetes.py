"""Programs that change a Kubernetes cluster, and which cluster that is."""

import re
from itertools import pairwise

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import run_within
from sayso_engine.analysis.programs.remote_shells import shell_there
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input
from sayso_engine.model.arguments import Grammar, option_set
from sayso_engine.model.stakes.cluster_uses import STEERING_VARIABLE, ClusterUse

_ONLY_LOOK = option_set("get describe logs top events explain version list ls status history template lint")
"""The commonest subcommands that change nothing. They are spared the rest."""
_RUN_IN_A_POD = ("exec", "run", "debug", "rsh")

_CONTEXT = ("--context", "--kube-context")
_SERVER = ("-s", "--server", "--kube-apiserver")
_KUBECONFIG = ("--kubeconfig", "--config")
_STEERING = (*_SERVER, *_KUBECONFIG, "--cluster", "--kuberc", "--proxy-url")
_PICKING = frozenset((*_CONTEXT, *_STEERING))
_GRAMMAR = Grammar(_PICKING | option_set("-n --namespace -c -e -f -k -l -o -p -v"))
_PICKS_A_SERVER = re.compile(r"-[^-ncefklopv]*?s")
"""A cluster of short options in which `-s` comes before any that takes a value."""
_TAKE_NO_VALUE = option_set(
    "-A -R -i -g --all --all-namespaces --recursive --force --now --wait --ignore-not-found --cascade --overwrite "
    "--prune --server-side --force-conflicts --validate --save-config --record --append-hash --ignore-daemonsets "
    "--delete-emptydir-data --disable-eviction --insecure-skip-tls-verify --install --atomic --create-namespace "
    "--debug --devel --wait-for-jobs --cleanup-on-fail --reuse-values --reset-values --reset-then-reuse-values "
    "--dependency-update --no-hooks --skip-crds --keep-history --generate-name --replace --take-ownership "
    "--rollback-on-failure"
)

_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_NEED_NO_ASSIGNMENT = ("HOME", "PWD", "USER")


def _kubectl(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    _note_use(walk.scope, command)
    verbs = [word for word in command.arguments.leading(3) if word in _RUN_IN_A_POD]
    if not verbs:
        return None
    if "--" in command.words:
        inner = command.words[command.words.index("--") + 1 :]
    else:
        operands = command.arguments.operands
        inner = operands[operands.index(verbs[0]) + 2 :]
    return run_within(walk, command, inner, stdin, scope=shell_there(walk, command))


def _helm(walk: Walk, command: Command, _: Input) -> None:
    _note_use(walk.scope, command)


def _note_use(scope: Scope, command: Command) -> None:
    """Record what the command's options and variables say of its cluster."""
    if _ONLY_LOOK.issuperset(command.arguments.leading(1)):
        return
    scope.analysis.spend(30 + 3 * len(command.words) + len(scope.variables) + len(command.text) // 16)
    arguments = _GRAMMAR.parse([_with_dashes(word) for word in command.words[1:]])

    def given(options: tuple[str, ...], helms_variable: str = "") -> str:
        """The last value of an option is the one that counts."""
        if values := arguments.value_of(*options):
            return values[-1]
        if command.program == "helm":
            return _assigned(scope, helms_variable) or ""
        return ""

    has_variable = any(STEERING_VARIABLE.fullmatch(name) or name in _PROXIES for name in scope.variables)
    use = ClusterUse(
        command=command,
        context=given(_CONTEXT, "HELM_KUBECONTEXT"),
        cluster=given(("--cluster",)),
        server=given(_SERVER, "HELM_KUBEAPISERVER"),
        namespace=given(("-n", "--namespace"), "HELM_NAMESPACE"),
        in_every_namespace=not arguments.flags.isdisjoint(("-A", "--all-namespaces", "--all-namespaces=true")),
        kubeconfig=given(_KUBECONFIG),
        kubeconfig_variable=_assigned(scope, "KUBECONFIG"),
        home=_assigned(scope, "HOME") or "",
        is_steered=has_variable or arguments.has(*_STEERING),
        is_spelt_out=_has_known_words(scope, command) and _has_plain_options(command.words),
    )
    scope.analysis.clusters.append(use)


def _with_dashes(word: str) -> str:
    """These programs read `--kube_context` as `--kube-context`."""
    if not word.startswith("--"):
        return word
    name, equals, value = word.partition("=")
    return name.replace("_", "-") + equals + value


def _assigned(scope: Scope, name: str) -> str | None:
    """What the line has set a variable to: `UNKNOWN` if that is not certain, and None if it has not set it."""
    variable = scope.variables.get(name)
    if variable is None:
        return None
    if len(variable.values) != 1 or not variable.since:
        return UNKNOWN
    return variable.values[0]


def _has_known_words(scope: Scope, command: Command) -> bool:
    """A value from the environment may be any option, and so may the name of a file that `*` finds."""
    if any(UNKNOWN in word or word.startswith(("*", "?")) for word in command.words):
        return False
    for name in _VARIABLE.findall(command.text):
        variable = scope.variables.get(name)
        if name not in _NEED_NO_ASSIGNMENT and not (variable and variable.since):
            return False
    return True


def _has_plain_options(words: list[str]) -> bool:
    """False for such as `--cache-dir --context=kind-a`, where what looks like an option may be a value."""
    if not any(map(_picks_a_cluster, words)):
        return True
    for before, word in pairwise(words):
        may_be_a_value = before.startswith("-") and before != "-" and "=" not in before and before not in _TAKE_NO_VALUE
        if may_be_a_value and (word == "--" or _picks_a_cluster(word)):
            return False
        if word == "--":
            break
    return True


def _picks_a_cluster(word: str) -> bool:
    return _with_dashes(word).partition("=")[0] in _PICKING or bool(_PICKS_A_SERVER.match(word))


HANDLERS: Handlers = {
    "kubectl oc": _kubectl,
    "helm": _helm,
}
