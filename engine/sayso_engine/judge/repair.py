"""The pure part of screening: repairs and masks content, and searches it. Its time grows with the content."""

from dataclasses import dataclass

from sayso_base.text.cleaning import for_model, is_clean
from sayso_base.text.masking import MASK, has_clue, mask_result
from sayso_base.text.sealing import has_fence, neutralise
from sayso_engine.classifier.glance import Glance, glance_at
from sayso_engine.facts.skills import hidden_in_skill, skill_problem
from sayso_engine.judge.contents import Body, Content, Source, rewritten
from sayso_engine.model.budget import Budget
from sayso_engine.pool.parcels import Parcel

_LONGEST_FIELD = 500


@dataclass(frozen=True, kw_only=True)
class Checks:
    """Which of the costly looks the postures call for."""

    injection: bool
    for_local_model: bool
    skill: bool
    is_local: bool


@dataclass(frozen=True, kw_only=True)
class Repair:
    """Content after its repair, and what was learnt of it on the way."""

    body: Parcel[Body] | None
    """None if nothing was changed."""
    masked: bool
    suspicious: tuple[str, ...]
    """The kinds of thing that were removed, which ordinary text does not have."""
    read: Parcel[str]
    """What a classifier or a person is to read: each string as repaired, and what was smuggled in it."""
    length: int
    glance: Glance | None
    """None if there was no text to search, or no wish for it."""
    skill_problem: str


def repair(whole: Parcel[Content], checks: Checks, budget: Budget) -> Repair:
    """A job for the pool: takes hidden characters, forged fences and secrets out of content, and runs the checks."""
    content = whole.open(budget)
    # A person may hand their agent a secret on purpose.
    strings = _Strings(masks=content.source is not Source.PROMPT)
    body = Body(strings.repaired(content.text, ""), rewritten(content.data, strings.repaired))
    read = "\n".join(strings.read)
    changed_body = None
    if strings.changed:
        changed_body = Parcel(body)
    glance = None
    if checks.injection and read.strip():
        glance = glance_at(read, for_local_model=checks.for_local_model)
    problem = ""
    if checks.skill:
        problem = _skill_problem(content, checks, read, list(strings.suspicious))
    return Repair(
        body=changed_body,
        masked=strings.masked,
        suspicious=tuple(strings.suspicious),
        read=Parcel(read),
        length=len(read),
        glance=glance,
        skill_problem=problem,
    )


class _Strings:
    """Rows repeat their keys and many of their values, so each distinct string is repaired once."""

    def __init__(self, *, masks: bool) -> None:
        self._masks = masks
        self._done: dict[str, tuple[str, str]] = {}
        self._telling_keys: dict[str, bool] = {}
        self.read: list[str] = []
        self.suspicious: dict[str, None] = {}
        self.masked = False
        self.changed = False

    def repaired(self, text: str, key: str) -> str:
        if not text:
            return text
        done = self._done.get(text)
        if done is None:
            done = self._repair(text)
            self._done[text] = done
        repaired, read = done
        if read:
            self.read.append(read)
        if key and self._masks and self._is_telling(key) and _is_secret(key, repaired) and repaired != MASK:
            self.masked = True
            self.changed = True
            return MASK
        return repaired

    def _repair(self, original: str) -> tuple[str, str]:
        """The string for the model, and the one for the classifier."""
        text = original
        smuggled = ""
        if not is_clean(text):
            cleaned = for_model(text)
            text = cleaned.text
            smuggled = cleaned.smuggled
            self.suspicious |= dict.fromkeys(cleaned.suspicious)
        if has_fence(text):
            text = neutralise(text)
            self.suspicious["a fence like those of Sayso's sealed blocks"] = None
        hidden = text
        if self._masks:
            hidden = mask_result(text)
        self.masked |= hidden != text
        self.changed |= hidden != original
        if smuggled:
            return hidden, "\n".join(filter(None, (text, smuggled)))
        return hidden, text

    def _is_telling(self, key: str) -> bool:
        if key not in self._telling_keys:
            self._telling_keys[key] = key.replace("-", "_").isidentifier() and has_clue(key)
        return self._telling_keys[key]


def _is_secret(key: str, value: str) -> bool:
    """In structured data, only its key may tell. A value is read as quoted, or it could pass for a variable's name."""
    if len(value) >= _LONGEST_FIELD:
        return False
    if key.isupper():
        return mask_result(f"{key}={value}") == f"{key}={MASK}"
    return mask_result(f'{key}: "{value}"') == f'{key}: "{MASK}"'


def _skill_problem(content: Content, checks: Checks, read: str, suspicious: list[str]) -> str:
    if content.source is Source.FILE and content.origin.endswith("SKILL.md") and content.text:
        return skill_problem(content.text)
    if checks.is_local or content.source not in (Source.FILE, Source.SHELL):
        return ""
    # A tool may give only some of the lines, or number them, so the front matter cannot be checked.
    return hidden_in_skill(read, suspicious)
