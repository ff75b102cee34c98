"""A command with its spelling taken out: quotes, the order of options, short and long names, and idle options.

Where it cannot be told whether a word changes the target, the word stays. The price of that is one more card.
"""

import re
from collections.abc import Set
from itertools import pairwise

from sayso_engine.analysis.paths import absolute
from sayso_engine.model.acts import Command
from sayso_engine.model.arguments import Arguments, Grammar, option_set, option_sets

FORCE = "--force"

_IDLE = option_set(
    "-q --quiet --silent -v --verbose --debug --progress --no-progress --no-color -no-color --color --no-pager "
    "-y --yes --assume-yes --confirm --no-confirm --no-input --non-interactive --no-interactive "
    "-auto-approve --auto-approve --no-cli-pager --wait --no-wait --json"
)
_IDLE_VALUES = option_set("--timeout --request-timeout --log-level --loglevel --verbosity --color --wait --output")
_IDLE_BY_PROGRAM = option_sets(
    {
        "git": "-c -C -P --no-verify --set-upstream --porcelain --atomic --force-if-includes",
        "az doctl hcloud databricks": "-o",
        "aws": "--only-show-errors",
        "op": "-n --no-newline",
        "kubectl oc": "--grace-period --now --ignore-not-found",
        "curl": "-s -S --show-error --fail --fail-with-body -L --location -i --include -k --insecure -m --max-time "
        "--connect-timeout --retry -w --write-out -o -H --header -A --user-agent",
        "terraform tofu": "-compact-warnings -input -lock-timeout -parallelism",
    }
)
_LONG_NAMES = {
    program: dict(pair.split("=") for pair in pairs.split())
    for programs, pairs in {
        "git": "-u=--set-upstream --force-with-lease=--force",
        "kubectl oc helm": "-n=--namespace -f=--filename -l=--selector -A=--all-namespaces -o=--output -k=--kustomize",
        "docker podman docker-compose": "-a=--all -H=--host -v=--volumes",
        "gh": "-R=--repo -X=--method",
        "curl": "-f=--fail -X=--request -d=--data --data-raw=--data --data-binary=--data "
        "-T=--upload-file -F=--form -u=--user",
        "psql": "-h=--host -p=--port -U=--username -d=--dbname -c=--command -f=--file",
        "mysql mariadb": "-h=--host -P=--port -u=--user -D=--database -e=--execute",
        "az": "-n=--name -g=--resource-group",
        "heroku fly flyctl": "-a=--app",
        "wrangler": "-c=--config -e=--env",
        "doppler": "-p=--project -c=--config",
        "restic rustic borg": "-r=--repo",
        "npm pnpm yarn": "-g=--global",
    }.items()
    for program in programs.split()
}
_USUAL_VERBS = {
    program: dict(pair.split("=") for pair in pairs.split())
    for programs, pairs in {
        "helm": "delete=uninstall del=uninstall un=uninstall",
        "docker podman": "remove=rm",
    }.items()
    for program in programs.split()
}
_PUBLISH_AS_NPM_DOES = frozenset({"pnpm", "yarn", "bun"})
_FOLDER_OPTIONS = {
    "git": ("-C",),
    "npm": ("--prefix", "-C"),
    "pnpm": ("-C",),
    "yarn": ("--cwd",),
    "bun": ("--cwd",),
    "wrangler": ("--cwd",),
    "terraform": ("-chdir",),
    "tofu": ("-chdir",),
}
_KUBERNETES_KINDS = {
    "po": "pod",
    "ns": "namespace",
    "deploy": "deployment",
    "svc": "service",
    "cm": "configmap",
    "no": "node",
    "sts": "statefulset",
    "ds": "daemonset",
    "pv": "persistentvolume",
    "pvc": "persistentvolumeclaim",
}
_CLUSTER = re.compile(r"-[A-Za-z]{2,5}")
_LONGEST_FOLDER_CHAIN = 8

Form = tuple[object, ...]


def folder_of(command: Command) -> str:
    """The folder in which a command acts, once options such as `git -C` have moved it."""
    moves = command.arguments.value_of(*_FOLDER_OPTIONS.get(command.program, ()))
    folder = command.cwd
    for move in moves[:_LONGEST_FOLDER_CHAIN]:
        folder = absolute(move, folder)
    return folder


def forms_of(command: Command, implied: Set[str] = frozenset()) -> list[Form]:
    """The command's forms. Two commands that share one do the same, if they run in the same place.

    `implied` has the options that its rule stands for. An option that Sayso does not know may take the next word or
    not, so there is a form for each reading.
    """
    idle = _IDLE | _IDLE_BY_PROGRAM.get(command.program, frozenset()) | {_long_name(command, each) for each in implied}
    known = command.arguments
    words = command.words[1:]
    written = set(words)
    valued = {option for option, value in known.values if f"{option}={value}" not in written}
    unknown = set()
    for word, after in pairwise(words):
        is_option = word.startswith("-") and word.strip("-") and "=" not in word and not _CLUSTER.fullmatch(word)
        if is_option and not after.startswith("-") and _long_name(command, word) not in idle:
            unknown.add(word)
    forms = [_form(command, known, idle)]
    if unknown - valued:
        forms.append(_form(command, Grammar(valued | unknown).parse(words), idle))
    return forms


def _form(command: Command, arguments: Arguments, idle: Set[str]) -> Form:
    options = set()
    for option, value in arguments.values:
        name = _long_name(command, option)
        # An option that is idle alone, as `-v`, is another option if it takes a value.
        is_idle = name in _IDLE_VALUES or name in _IDLE_BY_PROGRAM.get(command.program, ())
        if not is_idle and option not in _FOLDER_OPTIONS.get(command.program, ()):
            options.add((name, _plain(value)))
    with_values = {option for option, _ in arguments.values}
    for word in arguments.options.keys() - with_values:
        for flag in _flags_in(word, arguments):
            name = _long_name(command, flag)
            if name not in idle:
                options.add((name, ""))
    program = command.program
    operands = _operands(command, arguments)
    if program in _PUBLISH_AS_NPM_DOES and operands[:1] == ["publish"]:
        program = "npm"
    elif program in ("terraform", "tofu") and operands[:1] == ["apply"] and "-destroy" in command.words:
        operands[0] = "destroy"
        options.discard(("-destroy", ""))
    return program, tuple(operands), tuple(sorted(options))


def _flags_in(word: str, arguments: Arguments) -> list[str]:
    """The letters of a cluster, for a program that has clusters. Otherwise the word itself."""
    if _CLUSTER.fullmatch(word) and word[:2] in arguments.flags:
        return [f"-{letter}" for letter in word[1:]]
    return [word]


def _long_name(command: Command, option: str) -> str:
    if name := _LONG_NAMES.get(command.program, {}).get(option):
        return name
    if option in ("-f", "-force"):
        return FORCE
    return option


def _operands(command: Command, arguments: Arguments) -> list[str]:
    operands = [_plain(operand) for operand in arguments.operands]
    if command.program in ("kubectl", "oc") and len(operands) > 1:
        verb, resource, *names = operands
        kind, *name = resource.lower().split("/", 1)
        return [verb, _KUBERNETES_KINDS.get(kind, kind).removesuffix("s"), *sorted(name + names)]
    verbs = _USUAL_VERBS.get(command.program, {})
    for at, operand in enumerate(operands[:2]):
        if operand in verbs and at < len(operands) - 1:
            operands[at] = verbs[operand]
            break
    return operands


def _plain(word: str) -> str:
    """The word without what a path or an address may have at its ends, to no effect."""
    return word.removeprefix("./").removesuffix("/") or "."
