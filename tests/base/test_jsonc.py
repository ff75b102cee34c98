"""The one reader of JSON with comments. tests/sayso/agents/test_protect_edits.py has the edits."""

import json

import pytest

from sayso_base import jsonc


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1, /* one */ "b": [2,], // two\r\n}', {"a": 1, "b": [2]}),
        ('{"url": "https://example.org/*,]"}', {"url": "https://example.org/*,]"}),
        ('{"quote": "\\"" /* " */}', {"quote": '"'}),
    ],
)
def test_reading_and_editing_see_the_same_value(text, value):
    assert jsonc.loads(text) == value
    assert jsonc.Document(text).get() == value


def test_a_text_with_only_comments_is_an_empty_object():
    assert jsonc.loads("// nothing yet\n") == {}


def test_a_repeated_key_is_read_as_its_last_value_and_is_not_edited():
    text = '{"a": 1, /* again */ "a": 2}'
    assert jsonc.loads(text) == {"a": 2}
    with pytest.raises(json.JSONDecodeError, match="twice"):
        jsonc.Document(text)


@pytest.mark.parametrize("read", [jsonc.loads, jsonc.Document])
@pytest.mark.parametrize("text", ['/* one\ntwo */\n{"a": }', "{}\n\n/* never closed"])
def test_an_error_names_its_line_in_the_original_text(read, text):
    with pytest.raises(json.JSONDecodeError, match="line 3"):
        read(text)
