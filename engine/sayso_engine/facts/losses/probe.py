"""Looks up what each of a call's threats would lose. Importing this loads libgit2, so it is done only when needed."""

import os
from dataclasses import replace
from functools import partial

from sayso_engine.analysis.paths import Places
from sayso_engine.facts.losses.file_threats import FileProbe
from sayso_engine.facts.losses.git_threats import look_at_git
from sayso_engine.facts.losses.isolation import NoAnswer, isolated
from sayso_engine.facts.losses.repository import UNREADABLE, Repositories
from sayso_engine.facts.losses.tally import Enough, Tally
from sayso_engine.model.stakes.losses import Loss, Lost
from sayso_engine.model.stakes.own_work import OwnWork
from sayso_engine.model.stakes.threats import GitThreat, Overwrite, Removal, Threat, Transfer, Unpacking
from sayso_engine.model.tasks import is_task

DEADLINE = 5.0
"""Seconds for all of one call's threats."""


def losses_of(threats: list[Threat], places: Places, own: OwnWork) -> list[Loss]:
    """The loss of each threat. If they cannot all be looked up in time, each is `unchecked`."""
    try:
        return isolated(partial(_look, threats, places, own), DEADLINE)
    except NoAnswer as error:
        return [Loss(unchecked=str(error), is_sure=False) for _ in threats]


def _look(threats: list[Threat], places: Places, own: OwnWork) -> list[Loss]:
    places = replace(places, workspace=os.path.realpath(places.workspace), home=os.path.realpath(places.home))
    repositories = Repositories()
    files = FileProbe(places)
    losses = []
    for threat in threats:
        tally = Tally(places, own, repositories)
        _allow_for_output(threat, tally)
        try:
            _look_at(threat, tally, files)
        except Enough:
            tally.loss.is_sure = False
        except (*UNREADABLE, RecursionError):
            tally.loss.unchecked = "the files or their repository cannot be read"
        # These marks hold only once the call has run, so they say nothing to its own later threats.
        tally.loss.marks = own.marks
        own.marks = {}
        losses.append(tally.loss)
    return losses


def _allow_for_output(threat: Threat, tally: Tally) -> None:
    """A project's script that replaces a file, or deletes an ignored one, is nearly always the script that made it."""
    script = threat.command.script
    if not script.startswith("/") or isinstance(threat, GitThreat):
        return
    is_the_sessions = not os.path.exists(script) or tally.own.has_named(os.path.realpath(script))
    if is_the_sessions and not is_task(script):
        return
    tally.counts_only_as_data = {Lost.IGNORED}
    if not isinstance(threat, Removal):
        tally.counts_only_as_data |= {Lost.UNTRACKED, Lost.UNHELD}
        tally.takes_likely_data = False


def _look_at(threat: Threat, tally: Tally, files: FileProbe) -> None:
    match threat:
        case Removal():
            files.remove(threat, tally)
        case Overwrite():
            files.overwrite(threat, tally)
        case Transfer():
            files.transfer(threat, tally)
        case Unpacking():
            files.unpack(threat, tally)
        case GitThreat():
            look_at_git(threat, tally)
