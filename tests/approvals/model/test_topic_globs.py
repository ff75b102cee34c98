"""Globs over topics."""

import itertools
from fnmatch import fnmatchcase

import pytest

from sayso_approvals.model.topic_globs import overlap, topic_glob
from sayso_base.errors import BadInput


def words(pieces, longest):
    return ["".join(each) for length in range(1, longest + 1) for each in itertools.product(pieces, repeat=length)]


def test_two_globs_overlap_exactly_when_a_topic_fits_both():
    topics = words("ab", 6)
    fitting = {glob: {topic for topic in topics if fnmatchcase(topic, glob)} for glob in words("ab?*", 3)}
    for one, other in itertools.product(fitting, repeat=2):
        assert overlap(one, other) == bool(fitting[one] & fitting[other]), (one, other)


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        ("PROD-*", " *-eu ", True),
        ("prod-[eu]*", "prod-us", True),
        ("prod-[!u]*", "prod-us", False),
        ("prod-[", "prod-[", True),
        ("prod", "prod-*", False),
    ],
)
def test_sets_count_and_letter_case_does_not(one, other, wanted):
    assert overlap(one, other) is wanted
    assert overlap(other, one) is wanted


@pytest.mark.parametrize("text", ["", "  ", "prod\nstaging", "prod\u200b", "x" * 201])
def test_what_could_freeze_nothing_is_refused(text):
    with pytest.raises(BadInput):
        topic_glob(text)
