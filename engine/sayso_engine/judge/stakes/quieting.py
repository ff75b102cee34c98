"""Which commands surely lose nothing, so that the catalog's rules about losing things need not ask."""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.model.acts import Command, Kind
from sayso_engine.model.arguments import option_set
from sayso_engine.model.stakes.losses import Loss
from sayso_engine.model.stakes.threats import (
    ONLY_NOTED,
    Clean,
    Discard,
    GitThreat,
    RefChange,
    Removal,
    StashDrop,
    Threat,
    WorktreeRemoval,
)

_ABOUT_FILES = ("fs.delete_workspace", "fs.delete_outside", "fs.move_outside")
_DO_NOTHING_ELSE = option_set("rm unlink rimraf find mv rsync")
"""All that these destroy is in their threats. Code in another language may do anything before it deletes."""
_Looked = list[tuple[Threat, Loss]]


def harmless(
    threats: list[Threat], losses: list[Loss], analysis: Analysis, certainty: Certainty
) -> set[tuple[str, Command]]:
    """Each rule that need not ask, with the command that it would have asked about."""
    looked: dict[Command, _Looked] = {}
    for threat, loss in zip(threats, losses, strict=True):
        looked.setdefault(threat.command, []).append((threat, loss))
    writing = {act.command for act in analysis.acts if act.kind is Kind.WRITE}

    found = set()
    for command, pairs in looked.items():
        if not (_loses_nothing(pairs, certainty) and certainty.is_plainly_run(command)):
            continue
        rivals = certainty.rivals(command)
        analysis.spend(len(rivals) * len(pairs))
        if all(_leaves_alone(rival, looked.get(rival, []), pairs, rival in writing) for rival in rivals):
            found |= {(rule, command) for rule in _rules_about(command, pairs)}
    return found


def _loses_nothing(pairs: _Looked, certainty: Certainty) -> bool:
    for threat, loss in pairs:
        if loss or not loss.is_sure or not certainty.knows_the_place(is_relative=threat.is_relative):
            return False
        if isinstance(threat, GitThreat) and not threat.is_plain:
            return False
    return True


def _rules_about(command: Command, pairs: _Looked) -> set[str]:
    if command.program in _DO_NOTHING_ELSE or not (command.words or command.parent):
        return set(_ABOUT_FILES)
    return {threat.rule for threat, _ in pairs if isinstance(threat, GitThreat) and not isinstance(threat, ONLY_NOTED)}


def _leaves_alone(rival: Command, theirs: _Looked, ours: _Looked, is_writing: bool) -> bool:
    """Whether what a probe found for our threats still holds once another command has run."""
    if all(_is_about_a_named_ref(threat) for threat, _ in ours) and _only_switches(rival):
        return True
    if not theirs or (is_writing and rival.program != "git"):
        return False
    cleans = any(isinstance(threat, Clean) for threat, _ in ours)
    for threat, loss in theirs:
        if loss or not loss.is_sure or (cleans and loss.changes_ignores) or not _only_takes_away(threat):
            return False
    return True


def _is_about_a_named_ref(threat: Threat) -> bool:
    """Which branch is checked out makes no difference to it."""
    return isinstance(threat, RefChange) and not threat.target and threat.ref.startswith("refs/")


def _only_switches(command: Command) -> bool:
    words = [word for word in command.words[1:] if word not in ("-q", "--quiet")]
    return command.program == "git" and len(words) == 2 and words[0] in ("checkout", "switch")


def _only_takes_away(threat: Threat) -> bool:
    """A harmless delete makes no other delete harmful. The probe itself allows for refs and stashes that have gone."""
    if isinstance(threat, Removal):
        return threat.command.program in _DO_NOTHING_ELSE and ".git" not in threat.path
    if not isinstance(threat, GitThreat) or not threat.is_plain:
        return False
    if isinstance(threat, Discard):
        return threat.source in ("", "HEAD") and not threat.may_name_source
    if isinstance(threat, RefChange):
        return _is_about_a_named_ref(threat)
    return isinstance(threat, Clean | StashDrop | WorktreeRemoval)
