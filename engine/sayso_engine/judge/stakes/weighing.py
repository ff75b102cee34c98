"""Has a call's threats looked up. What is lost becomes a reason to ask, and what loses nothing may quiet one."""

import posixpath
from dataclasses import replace

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import Zone, absolute, is_glob
from sayso_engine.facts.losses.glance import needs_a_probe
from sayso_engine.judge.stakes import earlier_steps, wording
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.judge.stakes.own_marks import note_moves, note_writes, written_by_name
from sayso_engine.judge.stakes.quieting import harmless
from sayso_engine.model.acts import Command
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.stakes.losses import Loss, Lost
from sayso_engine.model.stakes.own_work import OwnWork
from sayso_engine.model.stakes.threats import (
    ONLY_NOTED,
    GitThreat,
    RemoteChange,
    Removal,
    Threat,
    Transfer,
)
from sayso_engine.rules.correlation import Marks

MOST_OWN_FILES = 10
"""A session may undo this many files of uncommitted work in one call, and no more, without asking."""
_LOSES_FILES = "fs.lose_files"
_BY_ZONE = {Zone.WORKSPACE: "fs.delete_workspace", Zone.OUTSIDE: "fs.delete_outside"}


def weigh(call: Call, analysis: Analysis, marks: Marks, listing: bytes) -> Marks:
    """Fills in the analysis's `loss_rules`, `stakes` and `harmless`. Returns the marks that the call leaves."""
    written = []
    if call.session:
        written = written_by_name(analysis)
    if not (analysis.threats or written):
        return {}
    certainty = Certainty(call, analysis)
    own = OwnWork(marks, listing)
    threats = [each for each in analysis.threats if _is_worth_a_look(each, call, analysis, certainty)]
    moves = [each for each in threats if isinstance(each, Transfer) and each.is_move]
    try:
        earlier_steps.allow_for_failed_cd(threats, analysis, certainty)
        earlier_steps.note_backups(threats, analysis)
        doubtful = _doubtful(threats, moves, analysis, own)
        if (doubtful or moves) and not own.is_at_hand():
            return {}
        from_probes: Marks = {}
        if doubtful:
            from_probes = _probe(threats, doubtful, analysis, certainty, own)
        if not call.session:
            return {}
        note_writes(written, analysis, certainty, own)
        own.take_in(from_probes, writes_again=any(by.program != "git" for _, by in written))
        note_moves(moves, analysis, own)
    except TooIntricate:
        # The call is now at least an Ask. If it is allowed, it may have moved anything anywhere.
        if moves:
            own.note_brought("/")
    return own.marks


def _probe(
    threats: list[Threat], doubtful: set[Threat], analysis: Analysis, certainty: Certainty, own: OwnWork
) -> Marks:
    analysis.budget.leave_the_loop()
    from sayso_engine.facts.losses.probe import losses_of

    losses = losses_of(threats, analysis.places, own)
    for threat, loss in zip(threats, losses, strict=True):
        if loss.unchecked and (threat not in doubtful or _only_informs(threat)):
            loss.unchecked = ""
            loss.is_sure = False
    earlier_steps.allow_for_saving(threats, losses, analysis)
    _count_own_work(losses)
    _record(threats, losses, analysis)
    analysis.harmless |= harmless(threats, losses, analysis, certainty)
    return {name: mark for loss in losses for name, mark in loss.marks.items()}


def _is_worth_a_look(threat: Threat, call: Call, analysis: Analysis, certainty: Certainty) -> bool:
    # With no session there is nothing to keep track of, but a stash still tells on what comes after it.
    if isinstance(threat, ONLY_NOTED) and not call.session and threat is analysis.threats[-1]:
        return False
    # That is a Deny whatever is there.
    if isinstance(threat, Removal) and threat.is_recursive and _zone(threat, analysis) is Zone.VITAL:
        return False
    return certainty.runs_here(threat.command)


def _zone(threat: Threat, analysis: Analysis) -> Zone:
    return analysis.places.zone(absolute(threat.path, "/"))


def _doubtful(threats: list[Threat], moves: list[Transfer], analysis: Analysis, own: OwnWork) -> set[Threat]:
    """The threats that need a probe."""
    analysis.spend(20 * len(threats))
    doubtful = {threat for threat in threats if needs_a_probe(threat, analysis.places, own)}
    # What is moved and then deleted is not yet where the delete looks for it.
    real = [move for move in moves if is_glob(move.source) or analysis.facts.exists(move.source)]
    if real:
        doubtful.update(each for each in threats[threats.index(real[0]) :] if each.command is not real[0].command)
    return doubtful


def _count_own_work(losses: list[Loss]) -> None:
    if len({path for loss in losses for path in loss.own_files}) <= MOST_OWN_FILES:
        return
    for loss in losses:
        loss.files |= dict.fromkeys(loss.own_files, Lost.OWN_WORK)


def _record(threats: list[Threat], losses: list[Loss], analysis: Analysis) -> None:
    """All that one command loses is told together."""
    wholes: dict[Command, Loss] = {}
    for threat, loss in zip(threats, losses, strict=True):
        if not loss:
            continue
        whole = wholes.setdefault(threat.command, Loss())
        whole.add(loss)
        analysis.loss_rules.setdefault(threat.command, {})[_rule_for(threat, analysis)] = None
    if not wholes:
        return
    facts = analysis.facts
    places = analysis.places
    places = replace(places, workspace=facts.real(places.workspace), home=facts.real(places.home))
    for command, whole in wholes.items():
        analysis.stakes.setdefault(command, []).extend(wording.sentences(whole, places))
        analysis.lost[command] = wording.digest(whole)


def _only_informs(threat: Threat) -> bool:
    """These lose nothing, or are asked about anyway, so a probe that fails adds nothing to them."""
    return isinstance(threat, (*ONLY_NOTED, RemoteChange))


def _rule_for(threat: Threat, analysis: Analysis) -> str:
    """A rule that is about such a threat already keeps it, so that a policy which names that rule still decides."""
    if isinstance(threat, GitThreat):
        return threat.rule
    if not isinstance(threat, Removal) or not (threat.is_recursive or threat.search):
        return _LOSES_FILES
    zone = _zone(threat, analysis)
    if zone is Zone.SCRATCH and posixpath.basename(threat.path.rstrip("/")) == ".git":
        return "fs.delete_workspace"
    return _BY_ZONE.get(zone, _LOSES_FILES)
