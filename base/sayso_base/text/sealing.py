"""Fences a block of a prompt with a nonce and a keyed hash, and strips the blocks that fail the check.

    <<sayso:begin KIND NONCE>>
    text
    <<sayso:end NONCE HASH>>

A nonce carries its own proof, so any gateway with the key can check a block, and nothing is stored.
"""

import hmac
import re
import secrets
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from sayso_base.errors import BadInput
from sayso_base.keyring import Keyring
from sayso_base.text.cleaning import for_model
from sayso_base.text.fences import has_fence, lookalikes, neutralise

__all__ = ["BlockKind", "Cause", "Sealer", "Verified", "has_fence", "neutralise"]


class BlockKind(StrEnum):
    """What a sealed block holds."""

    INSTRUCTIONS = "instructions"
    PROFILE = "profile"
    TOOLS = "tools"
    PROMPT = "prompt"
    TOOL_RESULT = "tool_result"

    @property
    def instructs(self) -> bool:
        """Whether a model is meant to obey such a block, so that only trusted text may go in one."""
        return self not in (BlockKind.PROMPT, BlockKind.TOOL_RESULT)


class Cause(StrEnum):
    """Why a part of a prompt was stripped."""

    UNKNOWN_NONCE = "unknown nonce"
    BAD_HASH = "bad hash"
    FORGED_FENCE = "forged fence"
    UNCLOSED_FENCE = "unclosed fence"
    STRAY_FENCE = "stray fence"


@dataclass(frozen=True, slots=True)
class Verified:
    """A prompt without the parts that failed the check."""

    text: str
    blocks: tuple[BlockKind, ...]
    """The blocks that were kept, in order."""
    stripped: tuple[Cause, ...]


# In hex digits. A nonce is a random half and that half's proof.
_HALF = 10
_HASH = 32
_NONCE = f"[0-9a-f]{{{2 * _HALF}}}"
_EXACT = re.compile(rf"<<sayso:(?:begin ({'|'.join(BlockKind)}) ({_NONCE})|end ({_NONCE}) ([0-9a-f]{{{_HASH}}}))>>")


class _Fence(NamedTuple):
    start: int
    end: int
    opens: bool
    nonce: str = ""
    """Empty if it only looks like a fence."""
    says: str = ""
    """The kind, or the hash."""


class _Cut(NamedTuple):
    start: int
    end: int
    cause: Cause


class Sealer:
    """Seals blocks and verifies prompts. A block is good only in the scope (a session) that it was sealed for."""

    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    def seal(self, kind: BlockKind, text: str, *, scope: str, trusted: bool) -> str:
        """The text between two fences. Raises BadInput for instructions that are untrusted, or hold a fence."""
        kind = BlockKind(kind)
        cleaned = for_model(text)
        if not kind.instructs:
            if not trusted:
                text = cleaned.text
            text = neutralise(text)
        elif not trusted:
            raise BadInput(
                f"Untrusted text cannot be sealed as `{kind}`. Seal it as `prompt` or `tool_result`, "
                "or set `trusted` if you wrote it yourself."
            )
        elif any(map(has_fence, {text, cleaned.text, cleaned.smuggled})):
            raise BadInput(
                f"Text that holds a fence cannot be sealed as `{kind}`. Put sealed blocks beside it, not inside it."
            )
        nonce = self._nonce(secrets.token_hex(_HALF // 2), scope)
        body = f"\n{text}\n"
        return f"<<sayso:begin {kind} {nonce}>>{body}<<sayso:end {nonce} {self._hash(kind, nonce, scope, body)}>>"

    def verify(self, prompt: str, *, scope: str) -> Verified:
        """Strips the blocks that fail the check. Text outside any block stays, unless it may be what is left of one."""
        fences = list(_fences(prompt))
        good = [pair for pair in pairwise(fences) if self._is_sealed(prompt, *pair, scope)]
        taken = {fence for pair in good for fence in pair}
        bad = [fence for fence in fences if fence not in taken]
        cuts = list(self._broken_blocks(bad, fences, scope))
        good = [pair for pair in good if not _is_inside(pair[0], cuts)]
        cuts += _loose_ends([fence for fence in bad if not _is_inside(fence, cuts)], good, len(prompt))
        cuts.sort()
        kinds = tuple(BlockKind(first.says) for first, _ in good)
        return Verified(_without_cuts(prompt, cuts, good), kinds, tuple(cut.cause for cut in cuts))

    def _is_sealed(self, prompt: str, first: _Fence, last: _Fence, scope: str) -> bool:
        if not first.opens or last.opens or first.nonce != last.nonce or not self._knows(first.nonce, scope):
            return False
        body = prompt[first.end : last.start]
        return hmac.compare_digest(last.says, self._hash(first.says, first.nonce, scope, body))

    def _broken_blocks(self, bad: list[_Fence], fences: list[_Fence], scope: str) -> Iterator[_Cut]:
        """A broken block runs to the last fence that closes its nonce, so that an early one lets nothing out."""
        closers = {fence.nonce: fence for fence in bad if fence.nonce and not fence.opens}
        following = dict(pairwise(fences))
        done = 0
        for first in bad:
            last = closers.get(first.nonce)
            if first.opens and last and last.end > max(done, first.end):
                if not self._knows(first.nonce, scope):
                    cause = Cause.UNKNOWN_NONCE
                elif following[first] == last:
                    cause = Cause.BAD_HASH
                else:
                    cause = Cause.FORGED_FENCE
                yield _Cut(first.start, last.end, cause)
                done = last.end

    def _knows(self, nonce: str, scope: str) -> bool:
        return bool(nonce) and hmac.compare_digest(nonce, self._nonce(nonce[:_HALF], scope))

    def _nonce(self, random: str, scope: str) -> str:
        return random + self._digest("seal nonce", random, scope)[:_HALF]

    def _hash(self, kind: str, nonce: str, scope: str, body: str) -> str:
        return self._digest("seal", kind, nonce, scope, body)[:_HASH]

    def _digest(self, purpose: str, *parts: str) -> str:
        framed = "".join(f"{len(part)}:{part}" for part in parts)
        return self._keyring.digest(purpose, framed.encode(errors="surrogatepass"))


def _fences(prompt: str) -> Iterator[_Fence]:
    def between(start: int, end: int) -> Iterator[_Fence]:
        return (_Fence(start + each.start, start + each.end, each.opens) for each in lookalikes(prompt[start:end]))

    done = 0
    for exact in _EXACT.finditer(prompt):
        yield from between(done, exact.start())
        kind, opening_nonce, closing_nonce, digest = exact.groups()
        if kind:
            yield _Fence(*exact.span(), opens=True, nonce=opening_nonce, says=kind)
        else:
            yield _Fence(*exact.span(), opens=False, nonce=closing_nonce, says=digest)
        done = exact.end()
    yield from between(done, len(prompt))


def _is_inside(fence: _Fence, cuts: list[_Cut]) -> bool:
    """Whether one of the cuts holds the fence. The cuts must be in order, by their starts and by their ends."""
    index = bisect_left(cuts, fence.end, key=lambda cut: cut.end)
    return index < len(cuts) and cuts[index].start <= fence.start


def _loose_ends(fences: list[_Fence], good: list[tuple[_Fence, _Fence]], length: int) -> Iterator[_Cut]:
    """Nothing says where the block of a lone fence ends, so all goes as far as the nearest good block."""
    for fence in fences:
        index = bisect_left(good, fence.start, key=lambda pair: pair[0].start)
        if fence.opens:
            end = length
            if index < len(good):
                next_opening, _ = good[index]
                end = next_opening.start
            yield _Cut(fence.start, end, _cause_of_lone(fence))
        else:
            start = 0
            if index > 0:
                _, last_closing = good[index - 1]
                start = last_closing.end
            yield _Cut(start, fence.end, _cause_of_lone(fence))


def _cause_of_lone(fence: _Fence) -> Cause:
    if not fence.nonce:
        return Cause.FORGED_FENCE
    if fence.opens:
        return Cause.UNCLOSED_FENCE
    return Cause.STRAY_FENCE


def _without_cuts(prompt: str, cuts: list[_Cut], good: list[tuple[_Fence, _Fence]]) -> str:
    spans = [(cut.start, cut.end, False) for cut in cuts]
    spans += [(first.start, last.end, True) for first, last in good]
    # An empty block at the end brings out the text after the last real one.
    spans.append((len(prompt), len(prompt), True))
    pieces: list[str] = []
    unsealed: list[str] = []
    done = 0
    for start, end, is_kept in sorted(spans):
        unsealed.append(prompt[done:start])
        done = max(done, end)
        if is_kept:
            between = "".join(unsealed)
            if len(unsealed) > 1:
                # What stood on the two sides of a cut could spell a fence together.
                between = neutralise(between)
            pieces += [between, prompt[start:end]]
            unsealed = []
    return "".join(pieces)
