"""What a git command would destroy in its repository: uncommitted work, commits or stashes."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import UNKNOWN, Command, Flow
from sayso_engine.model.arguments import Arguments, Grammar, option_set, options_first
from sayso_engine.model.stakes.threats import (
    Clean,
    Discard,
    GitThreat,
    RefChange,
    RemoteChange,
    StashDrop,
    Stashing,
    SubmoduleDiscard,
    Uncommitting,
    Unstashing,
    WorktreeRemoval,
)

_GLOBAL = options_first("-C -c --git-dir --work-tree --namespace --config-env")
_PLAIN_GLOBALS = option_set("-C -P --no-pager --no-optional-locks")
_RELOCATING = option_set(
    "--git-dir --work-tree --namespace --bare GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_NAMESPACE"
)
_OTHER_SETTINGS = re.compile(r"GIT_(?!PAGER|EDITOR|TERMINAL_PROMPT).*|HOME|XDG_CONFIG_HOME|PATH")
_STASH = re.compile(r"(?:(?:refs/)?stash@\{)?(\d{1,6})\}?")
_STASHES_ALL = option_set("-u --include-untracked -q --quiet -m --message -um")
ALL_CHANGED = f"changed{UNKNOWN}"
_DISCARDS = "git.discard_changes"
_BRANCHES = "git.delete_branch"


@dataclass(frozen=True)
class _Use:
    """One use of a subcommand."""

    command: Command
    folder: str
    arguments: Arguments

    def discard(self, pathspecs: list[str], source: str = "", rule: str = _DISCARDS) -> Discard:
        threat = Discard(command=self.command, path=self.folder, rule=rule, source=source)
        known = [each.replace(ALL_CHANGED, ":/") for each in pathspecs]
        threat.pathspecs = tuple(each for each in known if UNKNOWN not in each)
        threat.is_plain = len(threat.pathspecs) == len(known) and UNKNOWN not in source
        return threat

    def discard_submodules(self, pathspecs: list[str], *, deletes: bool) -> SubmoduleDiscard:
        known = tuple(each for each in pathspecs if UNKNOWN not in each)
        return SubmoduleDiscard(
            command=self.command, path=self.folder, rule=_DISCARDS, pathspecs=known, deletes=deletes
        )

    def change(self, ref: str, target: str = "", rule: str = _BRANCHES) -> RefChange:
        return RefChange(command=self.command, path=self.folder, rule=rule, ref=ref, target=target)


def _reset(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    target = next(iter(arguments.operands), "HEAD")
    if arguments.has("--hard", "--merge"):
        yield use.discard([":/"], target, "git.reset_hard")
    # The other modes leave what the commits hold in the folder.
    if arguments.has("--hard", "--merge", "--keep") and target != "HEAD":
        yield use.change("HEAD", target, "git.reset_hard")
    elif target != "HEAD" and len(arguments.operands) == 1:
        yield Uncommitting(command=use.command, path=use.folder, rule="git.reset_hard", target=target)


def _checkout(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    paths = arguments.rest
    before = arguments.operands[: len(arguments.operands) - len(paths)]
    makes_a_branch = arguments.has("-b", "-B", "--orphan")
    if arguments.has("-p", "--patch"):
        return
    if paths:
        yield use.discard(paths, "".join(before[:1]))
        return
    if before and not makes_a_branch:
        either = use.discard(before)
        either.may_name_source = before[0] != "." and either.pathspecs[:1] == (before[0],)
        yield either
    if len(before) <= 1 and before != ["."]:
        yield from _switch(use)


def _switch(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    target = next(iter(arguments.operands), "HEAD")
    if target == "-":
        target = "@{-1}"
    if arguments.has("-f", "--force", "--discard-changes"):
        yield use.discard([":/"], target)
    for name in arguments.value_of("-B", "-C", "--force-create"):
        yield use.change(f"refs/heads/{name}", target)
    if target != "HEAD":
        leaving = use.change("HEAD", target)
        leaving.only_if_detached = True
        yield leaving


def _restore(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    is_staged = arguments.has("-S", "--staged")
    if arguments.has("-p", "--patch") or (is_staged and not arguments.has("-W", "--worktree")):
        return
    source = arguments.first_value("-s", "--source")
    if is_staged:
        source = source or "HEAD"
    yield use.discard(arguments.operands, source)


def _rm(use: _Use) -> Iterator[GitThreat]:
    """Without force, git refuses to delete what is not committed."""
    arguments = use.arguments
    if arguments.has("-f", "--force") and not arguments.has("--cached", "-n", "--dry-run"):
        yield use.discard(arguments.operands, "HEAD")
        yield use.discard_submodules(arguments.operands, deletes=True)


def _submodule(use: _Use) -> Iterator[GitThreat]:
    verb, *names = use.arguments.operands or [""]
    if verb in ("update", "deinit") and use.arguments.has("-f", "--force"):
        yield use.discard_submodules(names or [":/"], deletes=verb == "deinit")


def _clean(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    words = use.command.words
    if arguments.has("-n", "--dry-run", "-i", "--interactive"):
        return
    forces = sum(word.count("f") for word in words if word[:1] == "-" and word[1:2] != "-") + words.count("--force")
    if not (forces or arguments.has("--force") or "-c" in words):
        return
    # With `-X`, a pattern adds to what goes.
    patterns = arguments.value_of("-e", "--exclude")
    spared = tuple(each for each in patterns if not arguments.has("-X") and not each.startswith("!"))
    yield Clean(
        command=use.command,
        path=use.folder,
        rule="git.clean",
        pathspecs=tuple(arguments.operands) or (".",),
        takes_folders=arguments.has("-d") or bool(arguments.operands),
        takes_untracked=not arguments.has("-X"),
        takes_ignored=arguments.has("-x", "-X"),
        takes_repositories=forces > 1,
        spared=spared,
        is_plain=len(spared) == len(patterns),
    )


def _stash(use: _Use) -> Iterator[GitThreat]:
    verb, *names = use.arguments.operands or ["push"]
    rule = "git.drop_stash"
    if verb == "clear":
        yield StashDrop(command=use.command, path=use.folder, rule=rule, position=None)
    elif verb == "drop" and (position := _STASH.fullmatch(next(iter(names), "0"))):
        yield StashDrop(command=use.command, path=use.folder, rule=rule, position=int(position[1]))
    elif verb in ("pop", "apply") and (position := _STASH.fullmatch(next(iter(names), "0"))):
        yield Unstashing(command=use.command, path=use.folder, rule=rule, position=int(position[1]))
    elif verb in ("push", "save") or use.arguments.rest:
        stashing = Stashing(command=use.command, path=use.folder, rule=rule)
        is_partial = use.arguments.rest or (verb == "push" and names)
        stashing.takes_everything = not is_partial and use.arguments.flags <= _STASHES_ALL
        stashing.takes_untracked = use.arguments.has("-u", "--include-untracked")
        yield stashing


def _branch(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    names = arguments.operands
    if not names or not arguments.has("-D", "-M", "-C", "-f", "--force"):
        return
    if arguments.has("-D", "-d", "--delete"):
        prefix = "refs/heads/"
        if arguments.has("-r", "--remotes"):
            prefix = "refs/remotes/"
        yield from (use.change(prefix + name) for name in names)
    elif arguments.has("-M", "-C", "-m", "-c", "--move", "--copy"):
        yield use.change(f"refs/heads/{names[-1]}", next(iter(names[:-1]), "HEAD"))
    else:
        yield use.change(f"refs/heads/{names[0]}", next(iter(names[1:]), "HEAD"))


def _tag(use: _Use) -> Iterator[GitThreat]:
    names = use.arguments.operands
    if use.arguments.has("-d", "--delete"):
        yield from (use.change(f"refs/tags/{name}") for name in names)
    elif names and use.arguments.has("-f", "--force"):
        yield use.change(f"refs/tags/{names[0]}", next(iter(names[1:]), "HEAD"))


def _update_ref(use: _Use) -> Iterator[GitThreat]:
    names = use.arguments.operands
    if names[:1] == ["refs/stash"]:
        yield StashDrop(command=use.command, path=use.folder, rule=_BRANCHES, position=None)
    elif names and use.arguments.has("-d"):
        yield use.change(names[0])
    elif len(names) > 1:
        yield use.change(names[0], names[1])


def _worktree(use: _Use) -> Iterator[GitThreat]:
    verb, *names = use.arguments.operands or [""]
    if verb == "add":
        yield from (
            use.change(f"refs/heads/{each}", next(iter(names[1:]), "HEAD")) for each in use.arguments.value_of("-B")
        )
    if verb != "remove":
        return
    is_forced = use.arguments.has("-f", "--force")
    for name in names:
        folder = posixpath.join(use.folder, name)
        yield WorktreeRemoval(command=use.command, path=use.folder, rule=_DISCARDS, folder=folder, is_forced=is_forced)


def _push(use: _Use) -> Iterator[GitThreat]:
    arguments = use.arguments
    if arguments.has("-n", "--dry-run"):
        return
    remote, *refspecs = arguments.operands or [""]
    for refspec in refspecs or ["HEAD"]:
        if arguments.has("-d", "--delete"):
            refspec = f":{refspec}"
        if refspec.startswith(":"):
            rule = "git.delete_remote"
        elif refspec.startswith("+") or arguments.has("-f", "--force", "--force-with-lease"):
            rule = "git.force_push"
        else:
            continue
        yield RemoteChange(command=use.command, path=use.folder, rule=rule, remote=remote, refspec=refspec)


@dataclass(frozen=True)
class _Subcommand:
    threats: Callable[[_Use], Iterator[GitThreat]]
    grammar: Grammar
    known: frozenset[str]
    """With any other option, it may destroy more than its threats say."""


def _subcommand(threats: Callable[[_Use], Iterator[GitThreat]], flags: str, valued: str = "") -> _Subcommand:
    return _Subcommand(threats, Grammar(option_set(valued)), option_set(f"{flags} {valued} -q --quiet"))


_SWITCHING = "-f --force --discard-changes -t --track --no-track -d --detach"
_SUBCOMMANDS = {
    "reset": _subcommand(_reset, "--hard --merge --keep"),
    "checkout": _subcommand(_checkout, f"{_SWITCHING} --ours --theirs", "-b -B --orphan"),
    "switch": _subcommand(_switch, _SWITCHING, "-c -C --create --force-create"),
    "restore": _subcommand(_restore, "-S --staged -W --worktree --ours --theirs", "-s --source"),
    "rm": _subcommand(_rm, "-f --force -r --cached --dry-run --ignore-unmatch"),
    "clean": _subcommand(_clean, "-f --force -d -x -X --dry-run --interactive", "-e --exclude"),
    "stash": _subcommand(_stash, "", "-m --message"),
    "branch": _subcommand(_branch, "-D -d --delete -f --force -M -m --move -C -c --copy -r --remotes"),
    "tag": _subcommand(_tag, "-d --delete -f --force -a", "-m -F -u --message"),
    "update-ref": _subcommand(_update_ref, "-d", "-m"),
    "worktree": _subcommand(_worktree, "-f --force", "-b -B"),
    "submodule": _subcommand(_submodule, "-f --force"),
    "push": _subcommand(_push, "--force --force-with-lease --delete --dry-run", "-o --push-option"),
}


def git_threats(command: Command, scope: Scope) -> list[GitThreat]:
    """What a git command would destroy. Nothing is said of one that is pointed at another repository than its own."""
    if _SUBCOMMANDS.keys().isdisjoint(command.words):
        return []
    settings = _GLOBAL.parse(command.words[1:])
    verb, *words = settings.rest or [""]
    subcommand = _SUBCOMMANDS.get(verb)
    if not subcommand or not _RELOCATING.isdisjoint([*settings.options, *scope.variables]):
        return []
    arguments = subcommand.grammar.parse([_in_full(word, subcommand.known) for word in words])
    if arguments.has("-h", "--help"):
        return []
    folders = settings.value_of("-C")
    threats = list(subcommand.threats(_Use(command, posixpath.join(command.cwd, *folders), arguments)))
    if not threats:
        return []

    is_plain = _PLAIN_GLOBALS.issuperset(settings.options) and not any(map(_OTHER_SETTINGS.fullmatch, scope.variables))
    options = {flag.partition("=")[0] for flag in arguments.flags if len(flag) == 2 or flag.startswith("--")}
    is_plain &= options <= subcommand.known and UNKNOWN not in "".join(words).replace(ALL_CHANGED, "")
    for threat in threats:
        threat.is_plain &= is_plain
        threat.is_relative = not any(folder.startswith("/") for folder in folders)
    return threats


def cleaning_of_listed(command: Command) -> Clean:
    """What deleting all that `git ls-files --others` prints comes to."""
    only_ignored = command.arguments.has("-i", "--ignored")
    return Clean(
        command=command,
        path=command.cwd,
        rule="git.clean",
        is_plain=False,
        pathspecs=(".",),
        takes_folders=True,
        takes_untracked=not only_ignored,
        takes_ignored=only_ignored or "--exclude-standard" not in command.words,
        takes_repositories=False,
    )


def threaten_reversal(analysis: Analysis, command: Command, patch: Flow) -> None:
    """`git diff | git apply -R` discards every edit."""
    if patch.text.startswith(ALL_CHANGED):
        analysis.threaten(Discard(command=command, path=command.cwd, rule=_DISCARDS, is_plain=False))


def _in_full(word: str, known: frozenset[str]) -> str:
    """git takes any unambiguous start of a long option."""
    if len(word) < 4 or not word.startswith("--") or word in known:
        return word
    options = [option for option in known if option.startswith(word)]
    if len(options) == 1:
        return options[0]
    return word
