"""What a command says of the Kubernetes cluster that it acts on."""

import re
from dataclasses import dataclass

from sayso_engine.model.acts import Command

STEERING_VARIABLE = re.compile(r"KUBECONFIG|KUBERC|HOME|HELM_KUBE\w+")
"""The name of a variable that bears on which cluster kubectl or helm reaches."""


@dataclass(frozen=True, kw_only=True)
class ClusterUse:
    """One command's use of a cluster. A part is empty if the line does not give it, and may hold `UNKNOWN`."""

    command: Command
    context: str
    cluster: str
    server: str
    namespace: str
    in_every_namespace: bool
    kubeconfig: str
    """The file that an option names."""
    kubeconfig_variable: str | None
    """What the line has set `KUBECONFIG` to."""
    home: str
    """What the line has set `HOME` to."""
    is_steered: bool
    """It is given more than a context's name: another kubeconfig, a server, a proxy."""
    is_spelt_out: bool
    """Each word is known beforehand, and no option that picks a cluster can be another option's value."""
