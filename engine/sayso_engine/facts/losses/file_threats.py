"""What deletes, overwrites, copies and moves lose. One `FileProbe` takes a call's threats in their order."""

import filecmp
import os
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sayso_engine.analysis.paths import Places, Zone, absolute, is_glob, is_temp, within
from sayso_engine.facts.losses import rebuildable
from sayso_engine.facts.losses.archives import replaced_by
from sayso_engine.facts.losses.contents import IN_CONFLICT, blob_ids
from sayso_engine.facts.losses.places_on_disk import ends_of, named_by, real_entry, root_above
from sayso_engine.facts.losses.repository import FileState
from sayso_engine.facts.losses.search_results import found_by
from sayso_engine.facts.losses.tally import Tally
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.budget import Budget
from sayso_engine.model.facts import as_text
from sayso_engine.model.stakes.threats import Overwrite, Removal, Transfer, Unpacking

_LARGEST_COMPARED = 256 * 1024 * 1024


class FileProbe:
    """Remembers the call's earlier moves, since the disk does not show them yet."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._moves: list[tuple[str, str]] = []
        self._backups: list[tuple[str, str]] = []

    def remove(self, threat: Removal, tally: Tally) -> None:
        """Count what a delete loses."""
        paths = list(self._removed_by(threat, tally))
        self._forget_backups_at(threat.path)
        if threat.search:
            tally.loss.is_sure &= _is_plain_search(threat) and self._may_be_quiet(real_entry(threat.search.start))
        elif not paths:
            tally.loss.is_sure &= self._is_surely_absent(threat.path)
        for path in paths:
            tally.loss.is_sure &= self._may_be_quiet(path)
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            if (threat.is_recursive or not is_folder) and not self._is_kept_elsewhere(path, tally):
                tally.take(path)
        self._take_moved_to(threat.path, tally)

    def overwrite(self, threat: Overwrite, tally: Tally) -> None:
        """Count what writing a file afresh loses."""
        self._forget_backups_at(threat.path)
        for path in map(os.path.realpath, named_by(threat.path)):
            if rebuildable.is_data(path) or not _keeps_every_line(path, threat.text):
                self._replace(path, tally)
        self._take_moved_to(threat.path, tally)

    def transfer(self, threat: Transfer, tally: Tally) -> None:
        """Count what a copy or a move loses at its target."""
        if UNKNOWN in threat.path:
            tally.loss.is_sure = False
            return
        for source, target in ends_of(threat):
            is_known = UNKNOWN not in source and os.path.lexists(source)
            tally.loss.is_sure &= is_known
            if UNKNOWN in target:
                continue
            if threat.replaces or threat.mirrors:
                self._forget_backups_at(target)
                self._copy(source, target, threat, tally)
                self._take_moved_to(target, tally)
            tally.loss.is_sure &= self._may_be_quiet(real_entry(target.rstrip("/")))
            if threat.is_move and UNKNOWN not in source:
                self._note_move(real_entry(source.rstrip("/")), real_entry(target.rstrip("/")), tally)
            elif threat.is_backup and is_known:
                self._backups.append((os.path.realpath(source), os.path.realpath(target)))

    def unpack(self, threat: Unpacking, tally: Tally) -> None:
        """Count what unpacking an archive loses."""
        tally.loss.is_sure = False
        for path in replaced_by(threat):
            self._replace(path, tally)

    def _removed_by(self, threat: Removal, tally: Tally) -> Iterator[str]:
        def is_passed_over(folder: str) -> bool:
            tally.count_entries(10)
            return rebuildable.is_tools_name(os.path.basename(folder))

        if not threat.search:
            yield from map(real_entry, named_by(threat.path))
            return
        for start in named_by(threat.search.start):
            yield from found_by(threat.search, real_entry(start), is_passed_over)

    def _copy(self, source: str, target: str, threat: Transfer, tally: Tally) -> None:
        tally.count_entries(1)
        is_known = UNKNOWN not in source
        if os.path.isfile(target):
            if not threat.replaces or (is_known and _loses_nothing_to(source, target, tally)):
                return
            # Only a copy writes through a link that is at the target.
            if threat.is_move or threat.is_link:
                self._replace(real_entry(target), tally)
            else:
                self._replace(os.path.realpath(target), tally)
        if not os.path.isdir(target) or threat.is_move:
            return
        brought = set()
        if is_known and os.path.isdir(source):
            brought = set(os.listdir(source))
        for name in sorted(os.listdir(target)):
            if any(fnmatchcase(name, each.strip("/")) for each in threat.spared):
                continue
            if name in brought:
                self._copy(f"{source}/{name}", f"{target}/{name}", threat, tally)
            elif threat.mirrors:
                tally.take(real_entry(f"{target}/{name}"))

    def _replace(self, path: str, tally: Tally) -> None:
        """Once a person has let the session replace a file, what it holds is the session's."""
        if not os.path.isfile(path) or self._is_kept_elsewhere(path, tally):
            return
        tally.take(path)
        if rebuildable.is_data(path):
            return
        repository = tally.repository_above(path)
        if repository and (committed := repository.committed_id(path)):
            if path in tally.loss.files or repository.state_of(path) is FileState.CONFLICTED:
                tally.own.note_written(path, committed)
        elif path in tally.loss.files:
            tally.own.note_made(path)

    def _note_move(self, source: str, target: str, tally: Tally) -> None:
        self._moves.append((source, target))
        # The call may have made a folder of that name by then.
        self._moves.append((source, f"{target}/{os.path.basename(source)}"))
        places = self._places
        # Programs look for their settings by name, and the system empties temp folders.
        is_a_setting = places.portable(source).startswith("~/.")
        is_thrown_away = rebuildable.is_scrap(target, places) and not rebuildable.is_scrap(source, places)
        tally.loss.is_sure &= self._may_be_quiet(source) and not (is_a_setting or is_thrown_away)

    def _forget_backups_at(self, path: str) -> None:
        if is_glob(path) or UNKNOWN in path:
            self._backups = []
        elif self._backups:
            path = os.path.realpath(path)
            self._backups = [(old, new) for old, new in self._backups if not (within(new, path) or within(path, new))]

    def _is_kept_elsewhere(self, path: str, tally: Tally) -> bool:
        """A copy whose original goes is as good as moved. It is then the only one, and not the session's."""
        for source, target in self._backups:
            if within(path, source) and not within(target, path) and (source, target) not in self._moves:
                self._moves.append((source, target))
                tally.own.note_brought(target)
        return any(within(path, source) for source, _ in self._moves)

    def _take_moved_to(self, path: str, tally: Tally) -> None:
        """What the call has moved to a path, or into it, goes with that path."""
        if not self._moves or UNKNOWN in path:
            return
        path = real_entry(path)
        while is_glob(path):
            path = os.path.dirname(path)
        going = [path]
        for source, target in reversed(self._moves):
            for each in list(going):
                if within(target, each):
                    going.append(source)
                elif within(each, target):
                    going.append(source + each[len(target) :])
        for each in going[1:]:
            if os.path.lexists(each):
                tally.take(each)

    def _is_surely_absent(self, path: str) -> bool:
        """A folder that is missing may only be one that Sayso cannot see. Build output and caches often are missing."""
        if UNKNOWN in path:
            return False
        places = self._places
        path = real_entry(path)
        if places.zone(path) is Zone.SCRATCH:
            return True
        if rebuildable.is_tools_folder(path, places) and places.portable(path).startswith("~/."):
            return os.path.isdir(places.home) and self._may_be_quiet(path)
        is_output = rebuildable.is_output_folder(path, places, is_ignored=False, is_in_repository=False)
        is_rebuildable = is_output or rebuildable.is_tools_folder(path, places)
        return is_rebuildable and os.path.isdir(os.path.dirname(path)) and self._may_be_quiet(path)

    def _may_be_quiet(self, path: str) -> bool:
        """Whether a path is among a person's own things. The system's, Sayso's and an agent's are asked about."""
        places = self._places
        ours = (sys.prefix, __file__, places.own.home, f"{places.home}/.sayso", f"{places.home}/.cache/sayso")
        if any(each and within(os.path.realpath(each), path) and os.path.exists(each) for each in ours):
            return False
        settings = (".sayso.toml", *places.agents.folders)
        if any(os.path.lexists(f"{path}/{name}") for name in settings):
            return False
        beside = os.path.dirname(places.workspace)
        is_beside = places.zone(beside) is not Zone.VITAL and within(path, beside)
        return within(path, places.home) or is_temp(path) or is_beside or bool(root_above(path))


def _loses_nothing_to(source: str, target: str, tally: Tally) -> bool:
    """Whether a file gets the contents that it has, or back those that it had before the session wrote to it."""
    if not os.path.isfile(source):
        return False
    real = os.path.realpath(target)
    if any(tally.own.has_edits(real, blob) for blob in blob_ids(source, Budget()) - {IN_CONFLICT}):
        return True
    return os.path.getsize(source) <= _LARGEST_COMPARED and filecmp.cmp(source, target, shallow=False)


def _is_plain_search(threat: Removal) -> bool:
    search = threat.search
    assert search
    follows_links = "-follow" in search.expression
    is_known = UNKNOWN not in absolute(search.start, "/") + "".join(search.expression)
    return is_known and not follows_links and os.path.isdir(search.start)


def _keeps_every_line(path: str, text: str) -> bool:
    """Whether new contents only add to a file."""
    if not text or not os.path.isfile(path) or os.path.getsize(path) > 4 * len(text):
        return False
    with open(path, "rb") as file:
        return set(text.splitlines()).issuperset(as_text(file.read()).splitlines())
