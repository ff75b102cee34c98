"""What a command says of the Kubernetes cluster that it acts on."""

from dataclasses import dataclass

from sayso_engine.model.acts import Command


@dataclass(frozen=True)
class ClusterUse:
    """One command's use of a cluster."""

    command: Command
