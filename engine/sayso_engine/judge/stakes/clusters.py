"""Names the cluster that a command would change, and finds those that are throw-away."""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.calls import Call
from sayso_engine.rules.correlation import Marks


def weigh_clusters(call: Call, analysis: Analysis, marks: Marks) -> Marks:
    """Fills in `analysis.stakes` and `analysis.harmless`. Returns the marks that the call leaves."""
    return {}
