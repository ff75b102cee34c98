"""What the other commands of a line may do to the kubeconfig before a kubectl or helm command reads it."""

from dataclasses import dataclass
from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.judge.stakes.kubeconfig_changes import (
    context_chosen_by,
    may_set_variables,
    may_write,
    rewrites_kubeconfig,
)
from sayso_engine.model.acts import Act, Command
from sayso_engine.model.arguments import option_set, option_sets

_FULLY_READ = option_set(
    "cd pushd popd pwd ls cat head tail grep egrep rg wc echo printf test [ true false : sleep wait set shift exit "
    "return break continue export declare typeset readonly local unset read source . cut tr sort uniq jq yq sed date "
    "seq tee base64 envsubst kustomize mkdir mktemp touch cp mv rm curl diff kubectx kubens"
)
"""All that these programs write is among their acts."""
_LEAVE_IT_ALONE = option_sets(
    {
        "kubectl oc": "get describe logs top events explain version cluster-info api-resources api-versions auth diff "
        "wait kustomize config apply create delete replace patch edit set scale autoscale rollout label annotate "
        "expose run exec cp port-forward drain cordon uncordon taint delete-project process",
        "helm": "list ls status history get show search version env lint template package pull repo dependency dep "
        "install upgrade uninstall delete del un rollback test",
        "docker podman": "build buildx tag push pull images image ps inspect save load",
        "git": "status log diff show rev-parse rev-list describe ls-files",
        "kind": "load get version",
        "k3d": "image version",
        "minikube": "image status addons version ip",
    }
)
"""The subcommands that write no kubeconfig. Any other may be a plug-in, or run a project's code."""
_MAKE_A_CLUSTER = {"kind": ["create", "cluster"], "k3d": ["cluster", "create"], "minikube": ["start"]}


@dataclass
class Rivalry:
    """What a command's rivals come to."""

    rewrites: bool = False
    """One of them changes the kubeconfig."""
    chosen: str = ""
    """The context that is switched to, if that is the only change."""
    makes_a_cluster: bool = False
    """One of them makes a throw-away cluster, and its context the current one."""
    is_unknown: bool = False
    """One of them may do anything."""


class Rivals:
    """Sorts the commands of one call by what they may do to a kubeconfig."""

    def __init__(self, analysis: Analysis, certainty: Certainty) -> None:
        self._analysis = analysis
        self._certainty = certainty

    def of(self, command: Command, paths: list[str]) -> Rivalry:
        """What may happen to these files before the command reads them, or while it does."""
        self._analysis.spend(30 * len(paths))
        paths = [*paths, *map(self._analysis.facts.real, paths)]
        rivalry = Rivalry()
        switches = []
        for rival in self._certainty.rivals(command):
            acts = self._acts[rival]
            self._analysis.spend(10 + len(rival.words) + len(rival.text) // 32 + len(acts) * len(paths))
            if not self._certainty.runs_here(rival):
                continue
            if rewrites_kubeconfig(rival) or any(may_write(act, paths) for act in acts):
                switches.append(context_chosen_by(rival))
            elif _makes_a_cluster(rival):
                rivalry.makes_a_cluster = True
            elif not _leaves_it_alone(rival) or may_set_variables(rival, self._analysis):
                rivalry.is_unknown = True
        rivalry.rewrites = bool(switches)
        if len(switches) == 1 and not rivalry.makes_a_cluster:
            rivalry.chosen = switches[0]
        return rivalry

    @cached_property
    def _acts(self) -> dict[Command, list[Act]]:
        return self._analysis.acts_by_command()


def _makes_a_cluster(command: Command) -> bool:
    words = _MAKE_A_CLUSTER.get(command.program)
    return words is not None and command.arguments.operands[: len(words)] == words


def _leaves_it_alone(command: Command) -> bool:
    if not command.words:
        return True
    # A project's own `./kubectl` is not the one that is known.
    if "/" in command.words[0] and not command.words[0].startswith(("/usr/", "/bin/", "/opt/homebrew/")):
        return False
    if command.program in _LEAVE_IT_ALONE:
        return not _LEAVE_IT_ALONE[command.program].isdisjoint(command.arguments.leading(1))
    return command.program in _FULLY_READ
