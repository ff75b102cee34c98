"""Masks the secrets in a shell command. Only what the shell would treat as data is hidden, so no code is."""

import re
import shlex
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from sayso_base.text.masking import Found, Span, find_secrets, hide
from sayso_engine.analysis.shell.layout import layout_of

_RUNS_TEXT = re.compile(r"\$\{!|\beval\b|\|\s*(?:\S*/)?(?:\w*sh|xargs)\b|<\(")
_TOKEN_LIKE = re.compile(r"(?=.*[0-9])[\w+=-]{10,}")
_GIVES_CODE = re.compile(r"-[a-z]*c|--command")


class _Ranges:
    """Byte ranges, which may lie within each other."""

    def __init__(self, ranges: Sequence[tuple[int, int]]) -> None:
        in_order = sorted(ranges)
        self._starts = [start for start, _ in in_order]
        self._furthest = list(accumulate((end for _, end in in_order), max))

    def cover(self, start: int, end: int) -> bool:
        count = bisect_right(self._starts, start)
        return count > 0 and end <= self._furthest[count - 1]


def mask_command(command: str) -> str:
    """The command with its secrets masked."""
    return hide(command, shell_secrets(command))


def mask_words(words: Sequence[str]) -> list[str]:
    """A command that is given as a list of words, masked as the line that they spell."""
    # Some tools take a list of whole lines under the same key.
    if words and " " in words[0]:
        return [mask_command(line) for line in words]
    quoted = [shlex.quote(word) for word in words]
    spans = sorted(shell_secrets(" ".join(quoted)), key=lambda span: span.start, reverse=True)
    masked = []
    start = 0
    for (before, word), written in zip(pairwise(["", *words]), quoted, strict=True):
        end = start + len(written)
        inside = []
        while spans and spans[-1].start < end:
            inside.append(spans.pop())
        # Quoting moves the characters of a word that has a quote in it.
        if _GIVES_CODE.fullmatch(before) or "'" in word:
            masked.append(mask_command(word))
        elif written == word:
            masked.append(hide_within(word, start, inside))
        else:
            after_quote = start + 1
            masked.append(hide_within(word, after_quote, inside))
        start = end + 1
    return masked


def hide_within(part: str, start: int, spans: Sequence[Span]) -> str:
    """A part of a text, from `start` on, masked just as it is in the whole."""
    end = start + len(part)
    inside = (span for span in spans if span.start < end and start < span.end)
    return hide(part, (Span(max(span.start - start, 0), span.end - start, span.found, 0) for span in inside))


def shell_secrets(command: str) -> list[Span]:
    """Of what looks secret, only what the shell would treat as data inside a single word."""
    spans = list(find_secrets(command))
    if all(span.found is Found.BY_FORM for span in spans):
        return spans
    layout = layout_of(command)
    words = _Ranges(layout.words)
    assignments = _Ranges(layout.assignments)
    in_bytes = _byte_offsets(command, [place for span in spans for place in (span.lead, span.start, span.end)])
    # In such a line any variable may become code without being named, so a value must also look like no program.
    unpredictable = layout.is_doubtful or bool(_RUNS_TEXT.search(command))
    end_of_options = command.find(" -- ")

    def is_data(span: Span) -> bool:
        if unpredictable and not _TOKEN_LIKE.fullmatch(command, span.start, span.end):
            return False
        if span.found is Found.AFTER_FLAG and 0 <= end_of_options < span.lead:
            return False
        first = span.start
        if span.found is Found.BY_NAME:
            first = span.lead
        if span.inert:
            return words.cover(in_bytes[first], in_bytes[span.end])
        return assignments.cover(in_bytes[first], in_bytes[span.end])

    return [span for span in spans if span.found is Found.BY_FORM or is_data(span)]


def _byte_offsets(text: str, places: Sequence[int]) -> dict[int, int]:
    offsets = {0: 0}
    for before, place in pairwise([0, *sorted(places)]):
        offsets[place] = offsets[before] + len(text[before:place].encode())
    return offsets
