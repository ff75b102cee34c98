"""The secrets in one file, and whether a change to the file would put the mask in place of one.

A mask is matched with a secret by its label, the word before it, so that a change of layout makes no difference.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from sayso_base.text.masked_values import MaskedValue, masked_values
from sayso_base.text.masking import MASK, mask, mask_result
from sayso_engine.analysis.edits import Edit
from sayso_engine.facts.disk_files import pay_to_scan
from sayso_engine.model.budget import Budget

_LONGEST_MASKED_TWICE = 256 * 1024
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
_WORD = re.compile(r"\w[\w-]*")
_IN_A_SENTENCE = re.compile(rf"""[A-Za-z,] [`(]?{re.escape(MASK)}""")


class _Masks:
    """A text as an agent would be shown it."""

    def __init__(self, text: str, budget: Budget, *, is_thorough: bool) -> None:
        """A card masks more than a result does, such as a short password. `is_thorough` counts those too."""
        pay_to_scan(len(text), budget)
        self.shown = mask_result(text)
        budget.spend(2 * self.shown.count(MASK))
        values = masked_values(text, self.shown)
        self.sure = [each for each in values if not each.is_literal]
        if is_thorough and (twice := mask(self.shown)) != self.shown:
            budget.spend(2 * twice.count(MASK))
            self.shown = twice
            values = masked_values(text, twice)
        self.secrets = [each for each in values if not each.is_literal]
        self.literals = [each for each in values if each.is_literal]


class FileSecrets:
    """The secrets in one file. Each `lost_by` method gives one that a change would put the mask in place of."""

    def __init__(self, path: str, text: str, budget: Budget, *, is_private: bool) -> None:
        """No answer about a private file depends on its values, or a caller could find them out by guessing."""
        self.text = text.replace("\r\n", "\n")
        self._path = path
        self._budget = budget
        self._is_private = is_private
        self._is_thorough = len(text) <= _LONGEST_MASKED_TWICE
        self._masks = self._masks_in(self.text)
        self._by_label = {_key(each): each for each in reversed(self._masks.secrets)}
        self._literal_labels = {_key(each) for each in self._masks.literals}

    def __bool__(self) -> bool:
        return bool(self._masks.secrets)

    @property
    def has_literal(self) -> bool:
        """Whether the file really has the mask's text in it."""
        return bool(self._masks.literals)

    def within(self, part: str) -> "FileSecrets":
        """The secrets of one part of the file, such as a notebook's cell."""
        return FileSecrets(self._path, part, self._budget, is_private=self._is_private)

    def lost_by_edits(self, edits: Sequence[Edit]) -> MaskedValue | None:
        """The secret that is lost by edits which are made one after the other, if any."""
        text = self.text
        for edit in edits:
            self._budget.spend(1 + len(text) // 1024)
            new = edit.new.replace("\r\n", "\n")
            old = (edit.old or "").replace("\r\n", "\n")
            if edit.old is None:
                text = new
            elif not old:
                if lost := self._copied(new):
                    return lost
            elif not self._is_private and old in text:
                if lost := self._copied(new, beside=old):
                    return lost
                if edit.everywhere:
                    text = text.replace(old, new)
                else:
                    text = text.replace(old, new, 1)
            elif lost := self._quoted(old) or self.lost_by_part(new):
                return lost
        if text is self.text or MASK not in text:
            return None
        return self._lost_in(text)

    def lost_by_part(self, part: str) -> MaskedValue | None:
        """The secret that is lost if this text takes the place of an unknown part of the file, if any."""
        if MASK not in part:
            return None
        for key in map(_key, self._masks_in(part).literals):
            if key in self._by_label and key not in self._literal_labels:
                return self._by_label[key]
        return None

    def lost_by_code(self, code: str) -> MaskedValue | None:
        """The secret that is lost by a script, such as `sed`'s, that has the mask and names a secret or its label."""
        pay_to_scan(len(code), self._budget)
        if len(_IN_A_SENTENCE.findall(code)) == code.count(MASK):
            return self.lost_by_part(code)
        words = {word.lower() for word in _WORD.findall(code)}
        self._budget.spend(len(self._masks.secrets) * (1 + len(code) // 256) // 16)
        for secret in self._masks.secrets:
            if _key(secret) in words or (not self._is_private and secret.value in code):
                return secret
        return None

    def _lost_in(self, text: str) -> MaskedValue | None:
        """For all of the file's new text: a secret has gone, and a mask has come where it was."""
        before = self._masks
        after = self._masks_in(text)
        gone = _counts(before.secrets) - _counts(after.secrets)
        come = _counts(after.literals) - _counts(before.literals)
        for key in gone:
            if key in come:
                return self._by_label[key]
        # The name before it may have been changed too.
        is_a_value = any(each.is_assigned and _key(each) in come for each in after.literals)
        if is_a_value and len(after.sure) < len(before.sure):
            return next((each for each in before.sure if _key(each) in gone), None)
        return None

    def _quoted(self, old: str) -> MaskedValue | None:
        """For an old text that is not in the file. It may have been copied from the file as it was shown."""
        if MASK not in old:
            return None
        if self._is_private:
            return self.lost_by_part(old)
        start = self._masks.shown.find(old)
        if start >= 0:
            for secret in self._masks.secrets:
                if start < secret.end <= start + len(old):
                    return secret
        return self.lost_by_part(old)

    def _copied(self, new: str, beside: str = "") -> MaskedValue | None:
        """For a secret's line that is written again as it was shown. In most formats the later value then counts."""
        if MASK not in new or self._path.endswith(_PROSE):
            return None
        there = {line.strip() for line in beside.split("\n")}
        for line in map(str.strip, new.split("\n")):
            if line in self._by_line and line not in there:
                return self._by_line[line]
        return None

    @cached_property
    def _by_line(self) -> dict[str, MaskedValue]:
        """Each line that is shown with a mask which the file does not have, and its secret."""
        shown = self._masks.shown
        lines = {}
        end = -1
        for each in self._masks.secrets:
            if each.end > end and each.label and _key(each) not in self._literal_labels:
                start = shown.rfind("\n", 0, each.end) + 1
                end = shown.find("\n", each.end)
                if end < 0:
                    end = len(shown)
                lines[shown[start:end].strip()] = each
        return lines

    def _masks_in(self, text: str) -> _Masks:
        return _Masks(text, self._budget, is_thorough=self._is_thorough and len(text) <= 4 * _LONGEST_MASKED_TWICE)


def _key(value: MaskedValue) -> str:
    return value.label.lower()


def _counts(values: Sequence[MaskedValue]) -> Counter[str]:
    return Counter(map(_key, values))
