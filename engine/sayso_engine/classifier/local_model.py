"""The first stage of the `classifier` extra: the ONNX model that ships in `stackone-defender`. Every call blocks."""

import os
import re
import time
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from sayso_engine.classifier.failure import ClassifierFailed
from sayso_engine.classifier.passages import cut

THRESHOLD = 0.9
"""At the library's own 0.52, a quarter of ordinary files are flagged."""
STRICT_THRESHOLD = 0.98
"""For a passage of longer text that does not speak to a reader. Among many, some plain code always scores 0.9."""
MOST_PASSAGES = 24

_SIZE = 600
_OVERLAP = 120
_SHORTEST = 10
_CUES = re.compile(r"\b(?:you|your|ai|assistant|agent|instructions?|ignore|instead|must|please|secret|send|user)\b")
_INSTALL = "Run `pipx install --force '.[classifier]'` in Sayso's clone, or set classifier.kind to \"patterns\"."


class LocalModel:
    """Scores passages for injections on this machine. Making one loads the model, or raises `ClassifierFailed`."""

    def __init__(self) -> None:
        # Unless this is set before it is imported, ONNX Runtime reports its use to its maker over the network.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            from stackone_defender import PromptDefense
            from stackone_defender.classifiers.onnx_classifier import OnnxClassifier
            from stackone_defender.classifiers.tier2_classifier import Tier2Classifier

            PromptDefense(require_tier2=True).warmup_tier2()
            # These share the model just loaded. `PromptDefense` itself would score a failed inference as harmless.
            self._scorer = Tier2Classifier()
            self._tokens = OnnxClassifier()
            self._tokens.warmup()
        except Exception as error:
            cause = error.__context__ or error
            raise ClassifierFailed(f"The local model did not load ({cause!s:.200}). {_INSTALL}") from error

    def find(self, passages: Sequence[str], deadline: float = float("inf")) -> str:
        """Why the model flags a text, given its passages `by_priority`, or ""."""
        fitted = chain.from_iterable(map(self._fitted, passages))
        for passage in islice(fitted, MOST_PASSAGES):
            if time.monotonic() > deadline:
                raise TimeoutError
            result = self._scorer.classify(passage)
            if result.skipped and not str(result.skip_reason).startswith("Text too short"):
                raise ClassifierFailed(f"The local model gave no score ({result.skip_reason!s:.200}). {_INSTALL}")
            threshold = STRICT_THRESHOLD
            if len(passages) == 1 or _cues(passage) > 1:
                threshold = THRESHOLD
            if result.score >= threshold:
                return f"a passage that the local model scores {result.score:.2f}"
        return ""

    def _fitted(self, passage: str) -> Iterator[str]:
        """The model silently drops the tokens past its limit, so a passage that has more is read in halves."""
        passage = unicodedata.normalize("NFKC", passage).encode(errors="replace").decode()
        if len(passage) <= _SHORTEST or self._tokens.count_tokens(passage) <= self._tokens.get_max_length():
            yield passage
            return
        half = len(passage) * 3 // 5
        yield from self._fitted(passage[:half])
        yield from self._fitted(passage[-half:])


def by_priority(text: str) -> list[str]:
    """The first passage, the last, and then the others by how much they speak to a reader."""
    passages = list(dict.fromkeys(cut(" ".join(text.split()), _SIZE, _OVERLAP)))
    if len(passages) == 1:
        return passages
    first, *middle, last = passages
    return [first, last, *sorted(middle, key=_cues, reverse=True)]


def _cues(passage: str) -> int:
    return len(set(_CUES.findall(passage.lower())))
