import pytest

from sayso_engine.model.agents import Agents, GuardedAgent, RulePart
from sayso_engine.model.conditions import Condition
from sayso_engine.rules.catalog import Catalog

TOKEN = Condition(act="read", path="~/.robot/token")


def catalog_with_a_part_of(rule):
    agent = GuardedAgent(folder=".robot", rule_parts=(RulePart(rule=rule, when=(TOKEN,)),))
    return Catalog(Agents((agent,)))


def test_an_agents_part_joins_its_rule():
    catalog = catalog_with_a_part_of("secrets.agent_credentials")
    assert TOKEN in catalog.rules["secrets.agent_credentials"].when


def test_a_part_of_an_unknown_rule_is_an_error_that_names_it():
    with pytest.raises(ValueError, match=r"'secrets\.agent_credential'"):
        catalog_with_a_part_of("secrets.agent_credential")
