"""Programs that change a Kubernetes cluster, and which cluster that is."""

from sayso_engine.analysis.programs.handlers import Handlers

HANDLERS: Handlers = {}
