"""Reads the YAML at the top of a SKILL.md. Nothing is ever built from it, so no tag in it can act."""

import json
import re

import yaml

from sayso_base.errors import BadInput

_LONGEST = 16 * 1024
_MOST_NESTED = 20
_BLOCK = re.compile(r"\s*+---[ \t]*+\n((?:.*+\n)*?)---[ \t]*+(?:\n|\Z)")
# Agents take these as text, though YAML does not: `description: Use when: …` and `argument-hint: [file] [line]`.
_LOOSE = re.compile(
    r"^((?:description|argument-hint|when_to_use|compatibility): ++)([^\s\"'|>].*+)$(?!\n[ \t]+\S)", re.M
)


def front_matter(text: str) -> tuple[dict[str, str | None], list[str]]:
    """Each key with its value if that is text, and every string at any depth. Raises `BadInput` with the fault."""
    block = _BLOCK.match(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    if not block:
        raise BadInput("It does not start with front matter between two `---` lines.")
    if len(block[1]) > _LONGEST:
        raise BadInput(f"Its front matter is longer than {_LONGEST // 1024} KB.")
    try:
        return _read(block[1])
    except (yaml.YAMLError, ValueError, OverflowError):
        pass
    try:
        return _read(_LOOSE.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), block[1]))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if mark := getattr(error, "problem_mark", None):
            raise BadInput(f"Its front matter is not valid YAML at line {mark.line + 2}.") from None
        raise BadInput("Its front matter is not valid YAML.") from None


def _read(source: str) -> tuple[dict[str, str | None], list[str]]:
    strings = []
    depth = 0
    for event in yaml.parse(source, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MOST_NESTED:
            raise BadInput("Its front matter is nested too deeply.")
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise BadInput("Its front matter has a YAML tag, which asks the reader to build an object.")
        if isinstance(event, yaml.ScalarEvent):
            strings.append(event.value)
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode) or not all(isinstance(key, yaml.ScalarNode) for key, _ in root.value):
        raise BadInput("Its front matter is not a set of keys and values.")
    fields = {key.value: _text_of(value) for key, value in root.value}
    if len(fields) < len(root.value):
        raise BadInput("Its front matter gives a key twice, so a person and an agent may read different values.")
    return fields, strings


def _text_of(node: yaml.Node) -> str | None:
    if isinstance(node, yaml.ScalarNode):
        return str(node.value)
    return None
