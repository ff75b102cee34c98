"""Edits JSON with comments as text, so that whatever an edit does not name stays as it was, byte for byte."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]+|//[^\r\n]*|/\*.*?\*/)*(?=[\r\n])|", re.DOTALL)
_LINE_BREAK = re.compile(r"\r?\n[ \t]*\Z")
_DEEPEST = 100

Step = str | int


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    head: int = 0
    """Where its key starts, if it has one."""
    comma: int | None = None
    children: dict[Step, "_Node"] = field(default_factory=dict)


class Document:
    """Raises JSONDecodeError for a text that is not one JSON object."""

    def __init__(self, text: str) -> None:
        self._load(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        first = next(iter(self._root.children.values()), None)
        self._unit = (first and self._indent(first.head)) or "  "

    def get(self, *path: Step) -> Any:
        node = self._find(path)
        return node.value if node else None

    def set(self, *path: Step, to: object) -> None:
        """Missing objects on the way are made. The index after an array's last appends."""
        if node := self._find(path):
            if node.value != to:
                self._splice((node.start, node.end, self._render(to, self._indent(node.head))))
        elif parent := self._find(path[:-1]):
            self._append(parent, path[-1], to)
        else:
            self.set(*path[:-1], to=[to] if isinstance(path[-1], int) else {path[-1]: to})

    def remove(self, *path: Step) -> None:
        node, parent = self._find(path), self._find(path[:-1])
        if not node or not parent:
            return
        *others, last = parent.children.values()
        lead = _LINE_BREAK.search(self.text, parent.start, node.head)
        # What follows on the same line must not slide up into a comment.
        ends_line = self.text[node.end if node.comma is None else node.comma + 1] in "\r\n"
        cuts = [(lead.start() if lead and ends_line else node.head, node.end, "")]
        if node.comma is not None:
            cuts.append((node.comma, node.comma + 1, ""))
        elif node is last and others and (comma := others[-1].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        self._splice(*cuts)
        emptied = self._find(path[:-1])
        if emptied and self.is_bare(*path[:-1]):
            self._splice((emptied.start + 1, emptied.end - 1, ""))

    def prune(self, *path: Step) -> None:
        """Removes this object or array if it is bare, and then each one around it that is."""
        while path and self.is_bare(*path):
            self.remove(*path)
            path = path[:-1]

    def is_bare(self, *path: Step) -> bool:
        """Whether it holds nothing, not even a comment."""
        node = self._find(path)
        return node is not None and node.value in ({}, []) and not self.text[node.start + 1 : node.end - 1].strip()

    def is_plain_json(self) -> bool:
        try:
            json.loads(self.text.removeprefix("\ufeff"))
        except ValueError:
            return False
        return True

    def _append(self, parent: _Node, step: Step, value: object) -> None:
        label = f"{json.dumps(step)}: " if isinstance(step, str) else ""
        last = next(reversed(parent.children.values()), None)
        outer = self._indent(parent.start)
        indent = self._indent(last.head) if last else outer + self._unit
        entry = self._newline + indent + label + self._render(value, indent)
        if last is None:
            inside = self.text[parent.start + 1 : parent.end - 1].rstrip()
            self._splice((parent.start + 1, parent.end - 1, inside + entry + self._newline + outer))
            return
        at = last.end if last.comma is None else last.comma + 1
        if not _LINE_BREAK.search(self.text, parent.start, last.head):
            entry = label + json.dumps(value, ensure_ascii=False)
            self._splice((at, at, f",{entry}" if last.comma is None else f"{entry},"))
            return
        remark = match[0] if (match := _REST_OF_LINE.match(self.text, at)) else ""
        self._splice((at, at + len(remark), f",{remark}{entry}" if last.comma is None else f"{remark}{entry},"))

    def _render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._unit, ensure_ascii=False).replace("\n", self._newline + indent)

    def _indent(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _find(self, path: tuple[Step, ...]) -> _Node | None:
        node = self._root
        for step in path:
            if step not in node.children:
                return None
            node = node.children[step]
        return node

    def _load(self, text: str) -> None:
        self.text = text
        self._root = self._parse(self._skip(1 if text.startswith("\ufeff") else 0), 0)
        if not isinstance(self._root.value, dict):
            raise json.JSONDecodeError("Expecting an object", text, self._root.start)
        if (end := self._skip(self._root.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, end)

    def _skip(self, at: int) -> int:
        return match.end() if (match := _GAP.match(self.text, at)) else at

    def _parse(self, at: int, depth: int) -> _Node:
        text, node = self.text, _Node(at, head=at)
        closer = {"{": "}", "[": "]"}.get(text[at : at + 1])
        if closer is None:
            node.value, node.end = json.JSONDecoder().raw_decode(text, at)
            return node
        if depth > _DEEPEST:
            raise json.JSONDecodeError("Nested too deeply", text, at)
        at = self._skip(at + 1)
        while not text.startswith(closer, at):
            step, start = self._key(at) if closer == "}" else (len(node.children), at)
            if step in node.children:
                raise json.JSONDecodeError(f"The key {step!r:.60} is there twice", text, at)
            child = node.children[step] = self._parse(start, depth + 1)
            child.head, at = at, self._skip(child.end)
            if text.startswith(",", at):
                child.comma, at = at, self._skip(at + 1)
            elif not text.startswith(closer, at):
                raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        values = {step: child.value for step, child in node.children.items()}
        node.value, node.end = values if closer == "}" else list(values.values()), at + 1
        return node

    def _key(self, at: int) -> tuple[Step, int]:
        if not self.text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a key in double quotes", self.text, at)
        key, end = json.JSONDecoder().raw_decode(self.text, at)
        if not self.text.startswith(":", colon := self._skip(end)):
            raise json.JSONDecodeError("Expecting ':'", self.text, colon)
        return key, self._skip(colon + 1)
