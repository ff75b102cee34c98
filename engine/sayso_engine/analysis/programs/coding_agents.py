"""A coding agent that is started from a shell. Which programs those are comes from `Places.agents`."""

from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import Command, Input, Sign


def start_agent(walk: Walk, command: Command, _: Input) -> None:
    """An agent whose home has been moved takes its settings from there, where Sayso's hook may not be."""
    scope = walk.scope
    homes = (*scope.analysis.places.agents.home_variables, "HOME")
    for name in homes:
        scope.note_use(name)
    if not scope.variables.keys().isdisjoint(homes):
        scope.analysis.sign(Sign.OTHER_AGENT_CONFIG, command)
