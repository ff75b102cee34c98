"""What can send a later kubectl to another cluster: a change to the kubeconfig, or to the shell's variables."""

import re
from collections.abc import Iterator

from sayso_approvals.model.asks import Mark
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import glob_matches, is_glob, within
from sayso_engine.analysis.programs.env_loading import names_an_env_file
from sayso_engine.model.acts import CHANGES, UNKNOWN, Act, Command, Kind
from sayso_engine.model.arguments import option_set, option_sets
from sayso_engine.model.stakes.cluster_uses import STEERING_VARIABLE

CHANGED_FILE = "kubeconfig changed"
CHANGED_SHELL = "kubeconfig variables changed"
"""The names of the two marks. They quote no command, since `kubectl config set-credentials` has a secret in it."""

_REWRITE = option_sets(
    {
        "kubectl oc": "ctx ns switch konfig",
        "gcloud az": "get-credentials",
        "aws": "update-kubeconfig",
        "eksctl": "write-kubeconfig create",
        "doctl oci civo scw exo kops talosctl k0sctl clusterctl": "kubeconfig create-kubeconfig kubecfg --save",
        "ibmcloud": "ks",
        "tsh": "kube",
        "vcluster": "connect disconnect create",
        "kubecm": "add switch merge rename delete namespace",
    }
)
"""Programs that write the kubeconfig when they are given one of these words.

kind, k3d and minikube are not here. What they write is the very thing that makes a context throw-away.
"""
_SWITCHERS = option_set("kubectx kubens kubeswitch kubie")
_CONFIG_CHANGES = re.compile(r"use(?:-context)?|unset|set(?:-\w+)?|(?:delete|rename)-\w+")
_OC_CHANGES = option_set("login project new-project")
_MAY_WRITE = CHANGES | {Kind.OPEN}

_DECLARE = option_set("export declare typeset readonly local unset read")
_LOAD = option_set("source . eval")
_OF_THE_SHELL = _DECLARE | _LOAD | {"alias", "printf"}
_WATCHED = _DECLARE | _LOAD | _SWITCHERS | _REWRITE.keys()
_STEERS = re.compile(
    r"(?<![\w$])(?<!\$\{)(?:KUBECONFIG\b|KUBERC\b|HELM_KUBE|HOME\+?=)"
    r"|\b(?:alias|function) ++(?:kubectl|oc|helm)\b|\b(?:kubectl|oc|helm) *+\(\)"
)
_MOST_LET_OFF = 32
_SETS_UP_ONE_TOOL = re.compile(r"\b(?:activate|docker-env|ssh-agent|completions?|shellenv|dircolors|init|fnm)\b")


def marks_left(analysis: Analysis) -> dict[str, Mark]:
    """The marks for a call that changes either. It spends nothing, so that it holds for a call that was cut short."""
    marks = {}
    for act in analysis.acts:
        if act.value in _WATCHED and act.kind is Kind.RUN:
            if rewrites_kubeconfig(act.command):
                marks[CHANGED_FILE] = Mark(CHANGED_FILE, ())
            if _is_in_the_calls_shell(act.command) and may_set_variables(act.command, analysis):
                marks[CHANGED_SHELL] = Mark(CHANGED_SHELL, ())
        elif "kube" in act.value and act.kind in _MAY_WRITE and _is_the_kubeconfig(act.value, analysis):
            marks[CHANGED_FILE] = Mark(CHANGED_FILE, ())
    if _may_steer("\n".join(analysis.lines)) and _steers_its_shell(analysis):
        marks[CHANGED_SHELL] = Mark(CHANGED_SHELL, ())
    return marks


def _may_steer(text: str) -> bool:
    """Far quicker than `_STEERS`, and true wherever that is found."""
    return "KUBE" in text or "HOME" in text or "alias " in text or "function " in text or "()" in text


def rewrites_kubeconfig(command: Command) -> bool:
    """Whether the command is one whose job is to write the kubeconfig."""
    program = command.program
    if program in _SWITCHERS:
        return bool(command.arguments.operands) or command.arguments.has("-u", "--unset")
    if program not in ("kubectl", "oc"):
        return program in _REWRITE and not _REWRITE[program].isdisjoint(command.words)
    verbs = command.arguments.leading(1)
    if "config" in verbs:
        return any(_CONFIG_CHANGES.fullmatch(word) or UNKNOWN in word for word in command.arguments.operands)
    if program == "oc" and not _OC_CHANGES.isdisjoint(verbs):
        return command.words[1:] != ["project"]
    return not _REWRITE[program].isdisjoint(verbs)


def context_chosen_by(command: Command) -> str:
    """The context that a command plainly makes the current one, or ""."""
    match [command.program, *command.words[1:]]:
        case ["kubectl" | "oc", "config", "use-context" | "use", name] | ["kubectx", name] | ["kubectl", "ctx", name]:
            if not name.startswith("-") and "=" not in name:
                return name
    return ""


def may_write(act: Act, paths: list[str]) -> bool:
    """Whether an act may change one of these files, or a folder that it lies in."""
    if act.kind not in _MAY_WRITE:
        return False
    if act.kind is Kind.OPEN:
        return act.value in paths
    known = act.value.partition(UNKNOWN)[0]
    if known != act.value:
        return any(path.startswith(known) for path in paths)
    if is_glob(known):
        depth = known.count("/") + 1
        return any(glob_matches(known, "/".join(path.split("/")[:depth])) for path in paths)
    return any(within(path, known) for path in paths)


def may_set_variables(command: Command, analysis: Analysis) -> bool:
    """Whether one of the shell's own commands sets a variable that steers kubectl, or some that cannot be known."""
    if command.program in _DECLARE:
        names = (word.partition("=")[0] for word in command.words[1:])
        return any(UNKNOWN in name or STEERING_VARIABLE.fullmatch(name) for name in names)
    if command.program not in _LOAD or _SETS_UP_ONE_TOOL.search(command.text):
        return False
    if command.program == "eval":
        return any(UNKNOWN in word for word in command.words)
    path = _sourced_file(command, analysis)
    if not names_an_env_file(analysis, path):
        return path not in analysis.followed
    text = analysis.facts.text(path)
    return text is None or path in analysis.files or mentions_steering(text)


def mentions_steering(text: str) -> bool:
    """Whether code names a variable that steers kubectl, other than to read it, or gives kubectl a new meaning."""
    return _may_steer(text) and bool(_STEERS.search(text))


def default_kubeconfig(home: str) -> str:
    """The file that kubectl reads when it is told of no other."""
    return f"{home}/.kube/config"


def _is_the_kubeconfig(path: str, analysis: Analysis) -> bool:
    default = default_kubeconfig(analysis.places.home)
    folder = default.removesuffix("/config")
    if path in (default, folder, f"{folder}/kuberc"):
        return True
    if within(path, folder) and (is_glob(path) or UNKNOWN in path):
        return not within(path, f"{folder}/cache")
    return path == analysis.facts.real(default)


def _steers_its_shell(analysis: Analysis) -> bool:
    """`KUBECONFIG=a kubectl get pods` leaves nothing behind, so each mention that is in a program's text is let off."""
    let_off: set[str] = set()
    for act in analysis.acts:
        command = act.command
        if act.kind is Kind.RUN and command.program not in _OF_THE_SHELL and _is_in_the_calls_shell(command):
            let_off.add(command.text)
    code = "\n".join(_code_of_the_calls_shell(analysis))
    for text in sorted(filter(mentions_steering, let_off), key=len, reverse=True)[:_MOST_LET_OFF]:
        code = code.replace(text, "")
    return mentions_steering(code)


def _code_of_the_calls_shell(analysis: Analysis) -> Iterator[str]:
    """The line itself, and what it sources or evaluates. A script that it runs has a shell of its own."""
    yield from analysis.lines[:1]
    sourced = set()
    for act in analysis.acts:
        if act.kind is not Kind.RUN or act.value not in _LOAD or not _is_in_the_calls_shell(act.command):
            continue
        if act.value == "eval":
            yield " ".join(act.command.words)
        else:
            sourced.add(_sourced_file(act.command, analysis))
    for path in sourced:
        yield analysis.followed.get(path, "")


def _sourced_file(command: Command, analysis: Analysis) -> str:
    if len(command.words) < 2:
        return ""
    return analysis.path(command.words[1], command)


def _is_in_the_calls_shell(command: Command) -> bool:
    outer = command.parent
    while outer and outer.program in (*_LOAD, "builtin", "command"):
        outer = outer.parent
    return outer is None
