"""Reads the contexts and clusters of kubeconfig files. Their users, who have the credentials, are never kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
from msgspec import Struct

from sayso_engine.model.budget import Budget
from sayso_engine.model.facts import Facts

_Entry = TypeVar("_Entry")

_LARGEST = 2 * 1024 * 1024
"""Room for some three hundred clusters with their certificates."""
_MOST_FILES = 64
_MOST_NESTED = 20
_MOST_EVENTS = 50_000


class Context(Struct, frozen=True):
    """A context's cluster, by its name in the kubeconfig, and its namespace if it sets one."""

    cluster: str = ""
    namespace: str = ""


class Cluster(Struct, frozen=True, rename="kebab"):
    """How a cluster is reached. Either URL may have a password in it."""

    server: str = ""
    proxy_url: str = ""


@dataclass
class Kubeconfig:
    """What kubectl makes of one or more files."""

    current_context: str = ""
    contexts: dict[str, Context] = field(default_factory=dict)
    clusters: dict[str, Cluster] = field(default_factory=dict)


class _NamedContext(Struct):
    name: str
    context: Context


class _NamedCluster(Struct):
    name: str
    cluster: Cluster


class _File(Struct, rename="kebab"):
    """kubectl writes an empty list as `null`, which the loader leaves as a string."""

    current_context: str = ""
    contexts: list[_NamedContext] | str = ""
    clusters: list[_NamedCluster] | str = ""


def read_kubeconfig(paths: Sequence[str], facts: Facts, budget: Budget) -> Kubeconfig | None:
    """The files merged as kubectl does it: a missing one is passed over, and the first to give a name wins.

    None if one of them cannot be read for sure.
    """
    budget.leave_the_loop()
    if len(paths) > _MOST_FILES:
        return None
    merged = Kubeconfig()
    for path in paths:
        # To the gateway these name its own process's files, and not the caller's.
        if path.startswith(("/proc/", "/dev/")):
            return None
        if not facts.exists(path):
            continue
        one = _read_file(path, facts, budget)
        if one is None:
            return None
        merged.current_context = merged.current_context or one.current_context
        merged.contexts = one.contexts | merged.contexts
        merged.clusters = one.clusters | merged.clusters
    return merged


def _read_file(path: str, facts: Facts, budget: Budget) -> Kubeconfig | None:
    # Few calls need YAML, which is slow to import.
    import yaml

    # It builds nothing but strings, lists and mappings. PyYAML may have been installed without libyaml.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    if facts.size(path) > _LARGEST:
        return None
    data = facts.start(path, _LARGEST)
    budget.spend(100 + len(data) // 16)
    # No error is logged or passed on, since YAML's errors quote the file.
    try:
        if not _is_plain(yaml.parse(data, loader), budget):
            return None
        file = msgspec.convert(yaml.load(data, loader), _File)
    except (yaml.YAMLError, ValueError, OverflowError, msgspec.ValidationError):
        return None

    contexts = _listed(file.contexts)
    clusters = _listed(file.clusters)
    read = Kubeconfig(
        current_context=file.current_context,
        contexts={each.name: each.context for each in contexts},
        clusters={each.name: each.cluster for each in clusters},
    )
    has_a_name_twice = len(read.contexts) < len(contexts) or len(read.clusters) < len(clusters)
    if has_a_name_twice:
        return None
    return read


def _listed(entries: list[_Entry] | str) -> list[_Entry]:
    if isinstance(entries, str):
        return []
    return entries


def _is_plain(events: Iterable[object], budget: Budget) -> bool:
    """Whether the YAML is of modest shape, and has no alias, merge key or tag to make it mean more than it shows."""
    import yaml

    depth = 0
    for count, event in enumerate(events):
        budget.spend(15)
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MOST_NESTED or count > _MOST_EVENTS:
            return False
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            return False
        if isinstance(event, yaml.ScalarEvent) and event.value == "<<":
            return False
    return True
