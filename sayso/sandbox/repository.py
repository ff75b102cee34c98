"""The git repository around a folder: what a commit must write, and what would make git run a program later."""

import os


def workspace_of(folder: str, user_home: str) -> str:
    """The repository's top, or else the folder. A repository of the whole home folder does not count."""
    top = folder
    while top not in ("/", "/tmp", user_home):
        if os.path.lexists(f"{top}/.git"):
            return top
        top = os.path.dirname(top)
    return folder


def git_folders(workspace: str) -> list[str]:
    """The workspace's git folders, if it has any. The one that worktrees share comes first."""
    dot_git = f"{workspace}/.git"
    if os.path.isdir(dot_git):
        if os.path.islink(dot_git):
            return []
        return [dot_git]
    named = read(dot_git)
    if not named.startswith("gitdir:"):
        return []
    # An earlier command may have written that file, so the folder that it names has to point back.
    folder = _resolved(workspace, named.removeprefix("gitdir:"))
    shared, kind = os.path.split(os.path.dirname(folder))
    if kind == "worktrees" and _resolved(folder, read(f"{folder}/gitdir")) == dot_git:
        return [shared, folder]
    for line in read(f"{folder}/config").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "worktree" and _resolved(folder, value) == workspace:
            return [folder]
    return []


def controls(folder: str) -> list[str]:
    """The hooks and the configuration of a git folder, of its worktrees and of its submodules."""
    found = [f"{folder}/config", f"{folder}/hooks/"]
    for each in (folder, *_children(f"{folder}/worktrees")):
        paths = [f"{each}/config.worktree", f"{each}/commondir", f"{each}/gitdir"]
        found += filter(os.path.isfile, paths)
    waiting = _children(f"{folder}/modules")
    while waiting:
        module = waiting.pop()
        if os.path.isfile(f"{module}/HEAD"):
            found += controls(module)
        else:
            waiting += _children(module)
    return found


def read(path: str) -> str:
    """The first megabyte of a regular file. Empty for anything else."""
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(1 << 20))


def _resolved(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path.strip()))


def _children(folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    return [each.path for each in os.scandir(folder) if each.is_dir(follow_symlinks=False)]
