"""Writes a call out for people: all of it, with its secrets masked and its code in plain sight."""

import json
import re
from collections.abc import Iterator

from sayso_approvals.asks import Subject
from sayso_approvals.masking import Found, Span, find_secrets, hide, mask, mask_data
from sayso_engine.calls import Call
from sayso_engine.facts import Facts
from sayso_engine.shell.layout import layout_of
from sayso_engine.tools import LONGEST_COMMAND
from sayso_engine.verdicts import Verdict

_NO_FACTS = Facts()
_EXCERPT = 2000
_MOST_FLAGGED = 5
_RUNS_TEXT = re.compile(r"\$\{!|\beval\b|\|\s*(?:\S*/)?(?:\w*sh|xargs)\b|<\(")
_TOKEN_LIKE = re.compile(r"(?=.*[0-9])[\w+=-]{10,}")
# The agent's own account of a command proves nothing, and these change only how long it may take.
_NOT_SHOWN = frozenset({"command", "description", "timeout", "run_in_background"})


def subject_of(call: Call, verdict: Verdict, facts: Facts = _NO_FACTS) -> Subject:
    fields: tuple[tuple[str, str], ...] = ()
    flagged: tuple[str, ...] = ()
    if call.tool == "Bash":
        command = call.text("command")
        spans = _shell_secrets(call)
        body = hide(command, spans)
        excerpts = dict.fromkeys(finding.excerpt for finding in verdict.findings if finding.excerpt)
        flagged = tuple(_masked_part(command, spans, each) for each in list(excerpts)[:_MOST_FLAGGED])
        fields = tuple((mask(key), _written(key, call.input[key])) for key in call.input if key not in _NOT_SHOWN)
    else:
        body = "\n".join([call.tool, *_inputs(call)])
    return Subject(
        title=verdict.explanation.summary,
        body=body,
        tool=call.tool,
        flagged=flagged,
        fields=fields,
        agent=mask(call.agent),
        host=mask(call.host),
        cwd=mask(call.cwd),
        rules=verdict.rules,
        explanation=verdict.explanation,
    )


def excerpt_of(call: Call) -> tuple[str, bool]:
    """The start of a call, masked, for the record of one that nobody is asked about, and whether there is more."""
    command = call.text("command") if call.tool == "Bash" else ""
    if command and len(command) <= LONGEST_COMMAND:
        text = hide(command, _shell_secrets(call))
    else:
        # Twice the excerpt is masked, so that the cut cannot leave half a secret unrecognised.
        text = "\n".join(_inputs(call, longest=2 * _EXCERPT))
    return text[:_EXCERPT], len(text) > _EXCERPT


def _inputs(call: Call, longest: int | None = None) -> Iterator[str]:
    for key, value in list(call.input.items())[:longest]:
        text = _written(key, value, longest)
        # Each line of a value is set in, so that none can pass for another input.
        yield f"{mask(key)}: {text}" if "\n" not in text else f"{mask(key)}:\n  " + text.replace("\n", "\n  ")


def _written(key: str, value: object, longest: int | None = None) -> str:
    masked = mask_data(value[:longest] if isinstance(value, str) else value, key)
    return masked if isinstance(masked, str) else json.dumps(masked, ensure_ascii=False)


def _shell_secrets(call: Call) -> list[Span]:
    """Of what looks secret, only what the shell would treat as data inside a single word."""
    command = call.text("command")
    spans = list(find_secrets(command))
    if not spans:
        return []
    script = layout_of(command)
    # In such a line any variable may become code without being named, so a value must also look like no program.
    unpredictable = script.is_doubtful or bool(_RUNS_TEXT.search(command))

    def is_data(span: Span) -> bool:
        if unpredictable and not _TOKEN_LIKE.fullmatch(command, span.start, span.end):
            return False
        if span.found is Found.AFTER_FLAG and " -- " in command[: span.lead + 1]:
            return False
        first = span.lead if span.found is Found.BY_NAME else span.start
        start, end = len(command[:first].encode()), len(command[: span.end].encode())
        return any(
            left <= start and end <= right for left, right in (script.words if span.inert else script.assignments)
        )

    return [span for span in spans if span.found is Found.BY_FORM or is_data(span)]


def _masked_part(command: str, spans: list[Span], part: str) -> str:
    """A part of the command, masked just as it is in the whole."""
    start = command.find(part)
    if start < 0:
        return mask(part)
    end = start + len(part)
    inside = (span for span in spans if span.start < end and start < span.end)
    return hide(part, (Span(max(span.start - start, 0), span.end - start, span.found, 0) for span in inside))
