"""The first lines of a card, which Sayso vouches for: earlier denials, the subject, what is proven, and the file."""

from collections.abc import Sequence

from rich.filesize import decimal

from sayso_approvals.model.artifacts import Artifact, EarlierDenial, SentFile
from sayso_approvals.model.asks import Subject
from sayso_base.text.visible import clip, quoted, reveal_line
from sayso_channels.api.messages import Block, Style
from sayso_channels.cards.own_lines import in_quotes, set_apart

_DENIED_BEFORE = "⚠️ Denied before"
_LONGEST_FILE_NAME = 80
_LONGEST_DENIERS = 70


def provenance_blocks(subject: Subject, caller: str, requester: str) -> list[Block]:
    """All of those lines. Most Asks have none."""
    lines = [*denial_lines(subject), subject_line(subject), _proven_line(subject.proven, caller, requester)]
    lines.append(file_line(subject))
    return _blocks(lines)


def least_provenance(subject: Subject, length: int) -> list[Block]:
    """What a card keeps of them whatever else it must cut: the subject, and `length` of the first denial."""
    lines = [clip(line, length) for line in denial_lines(subject)[:1]]
    return _blocks([*lines, subject_line(subject)])


def denial_lines(subject: Subject) -> list[str]:
    """A line for each earlier Deny of the same subject."""
    return [f"{_DENIED_BEFORE} {denial.sentence}" for denial in _denials(subject)]


def denied_before(subject: Subject) -> str:
    """Who denied the same subject before, in a few words, for a list or a notification. Empty if nobody did."""
    people = dict.fromkeys(denial.person for denial in _denials(subject))
    if not people:
        return ""
    return f"{_DENIED_BEFORE} by {clip(reveal_line(', '.join(people)), _LONGEST_DENIERS)}"


def subject_line(subject: Subject) -> str:
    """What the Ask is for, in full, and on whose word. Empty if it names nothing."""
    artifact = subject.artifact
    if artifact is None:
        return ""
    return f"{subject_label(artifact)}: {set_apart(reveal_line(artifact.name))}"


def subject_label(artifact: Artifact) -> str:
    """The words before a subject, which say who vouches for it."""
    if artifact.file:
        return "Subject (hashed by Sayso)"
    return "Subject (the caller's word)"


def file_line(subject: Subject) -> str:
    """The size and the name of the Ask's file, and whether it can be read. Empty if there is none."""
    file = sent_file(subject)
    if file is None:
        return ""
    line = f"File of {decimal(file.size)}"
    if file.name:
        line += f", which the caller names {quoted(file.name, _LONGEST_FILE_NAME)}"
    if not file.is_shown:
        line += ". It is not text, so nobody can read it here."
    return line


def sent_file(subject: Subject) -> SentFile | None:
    """The file that the Ask is for, if there is one."""
    if subject.artifact:
        return subject.artifact.file
    return None


def _denials(subject: Subject) -> Sequence[EarlierDenial]:
    if subject.artifact:
        return subject.artifact.denials
    return ()


def _proven_line(claims: Sequence[tuple[str, str]], workload: str, requester: str) -> str:
    if not claims:
        return ""
    facts = [f"Workload {_one_word(workload)}"]
    if requester:
        facts.append(f"Requested by {_one_word(requester)}")
    facts += [f"{_one_word(claim)} {_one_word(value)}" for claim, value in claims]
    return f"Proven by its identity token: {' · '.join(facts)}"


def _one_word(text: str) -> str:
    """Whoever names a branch or a workflow chooses a claim's text, and must not add a claim with it."""
    shown = reveal_line(text)
    if shown.isascii() and len(shown.split()) == 1:
        return shown
    return in_quotes(shown)


def _blocks(lines: Sequence[str]) -> list[Block]:
    return [Block(Style.TEXT, line) for line in lines if line]
