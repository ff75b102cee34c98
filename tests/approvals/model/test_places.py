"""The matching of people to a route's places, against a search of every assignment."""

import itertools
import random

from sayso_approvals.model.places import places_of

GROUPS = ["sre", "security", "legal"]


def most_filled(require, people):
    best = 0
    for assignment in itertools.product(*([None, *groups] for groups in people)):
        best = max(best, sum(min(count, assignment.count(group)) for group, count in require))
    return best


def test_the_places_that_are_filled_and_wanted_are_those_of_the_best_assignment():
    chance = random.Random(18)
    for _ in range(400):
        require = tuple((group, chance.randint(1, 2)) for group in chance.sample(GROUPS, chance.randint(1, 3)))
        people = [chance.sample(GROUPS, chance.randint(0, 3)) for _ in range(chance.randint(0, 5))]
        memberships = {str(number): groups for number, groups in enumerate(people)}
        places = places_of(require, memberships, memberships)
        filled = most_filled(require, people)
        wanted = [group for group, _ in require if most_filled(require, [*people, [group]]) > filled]
        assert places.filled == filled, (require, people)
        assert list(places.wanted) == wanted, (require, people)
