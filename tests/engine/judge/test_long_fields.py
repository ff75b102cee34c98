"""A field of any length reaches neither the event loop nor an error message whole."""

import pytest

from sayso_base.errors import BadInput
from sayso_engine.judge.contents import Content
from sayso_engine.model.calls import Call, to_shape
from sayso_engine.model.plain_asks import Question

CALL = {"tool": "Bash", "input": {"command": "ls"}}
LONG = "1" * 100_000


@pytest.mark.parametrize(("shape", "sent"), [(Call, CALL), (Content, {"text": "hi"}), (Question, {"title": "Go?"})])
def test_overlong_timeout_is_refused_as_the_request_is_read(shape, sent):
    assert to_shape(sent | {"timeout": "1h30m"}, shape).timeout == "1h30m"
    with pytest.raises(BadInput, match="timeout"):
        to_shape(sent | {"timeout": LONG}, shape)


@pytest.mark.parametrize(("more", "named"), [({LONG: 1}, "unknown field"), ({"min_verdict": LONG}, "min_verdict")])
def test_error_about_a_long_key_or_value_is_short_and_names_the_cause(more, named):
    with pytest.raises(BadInput, match=named) as refused:
        to_shape(CALL | more, Call)
    assert len(str(refused.value)) < 1000
