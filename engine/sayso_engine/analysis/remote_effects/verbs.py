"""What the words of a name say that it does. The name is a tool's, an endpoint's or a GraphQL mutation's."""

import re
from collections.abc import Collection

from sayso_engine.model.arguments import option_set, option_sets

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*")

_DESTROYS = option_set(
    "delete del remove destroy drop purge truncate wipe erase expunge prune nuke teardown terminate revoke trash "
    "uninstall unpublish deprovision decommission deregister rollback refund flushall flushdb"
)
_STORES = (
    "database databases db schema table tables collection index indices bucket volume queue topic graph dataset data "
    "records rows documents"
)
_MACHINES = "instance instances droplet droplets vm machine cluster node database db"
_PEOPLE = "user users account accounts member members"
_DESTROYS_THESE = option_sets(
    {
        "reset": f"{_STORES} branch parent hard factory project environment migrate migrations repository supabase",
        "clear empty": f"{_STORES} all values sheet calendar memory memories",
        "flush": "all db database queue redis",
        "restore": "database db backup snapshot branch volume instance cluster pitr",
        "cancel void": "subscription subscriptions order orders payment payout invoice transfer booking reservation",
        "close": "account position positions",
        "deactivate disable suspend ban kick": f"{_PEOPLE} conversations",
        "archive": "repo repository project channel conversations workspace",
        "stop pause rebuild failover drain": f"{_MACHINES} project",
        "shutdown reboot poweroff": f"{_MACHINES} server servers",
        "power": "off cycle",
        "overwrite": _STORES,
        "kill": "pg query connection connections",
        "rotate regenerate": "key keys secret secrets credentials password token",
        "force": "push",
        "tear": "down",
    }
)
"""Verbs that are harmless in most names, with the things of which they are not."""

_ACTS = option_set("pay charge transfer withdraw purchase buy sell liquidate send deploy redeploy publish")
_CLUSTERS = "kubectl kubernetes k8s helm"
_ACTS_ON_THESE = option_sets(
    {
        "apply": f"{_CLUSTERS} terraform tofu pulumi migration migrations manifest schema",
        "run execute complete revert": "migration migrations",
        "push": "db schema",
        "merge rebase": "supabase neon planetscale",
        "scale patch cordon": f"{_CLUSTERS} deployment heroku",
        "sync": "argocd",
        "install upgrade": "helm",
        "promote": "deployment production release",
        "upload": "file",
        "create make submit place execute capture": "payment payout order trade deployment",
        "post reply forward": "message tweet email thread",
    }
)
"""The same, for what pays, sends or deploys."""

_PRODUCTS = option_set(f"{_CLUSTERS} terraform tofu pulumi supabase neon planetscale redis heroku argocd")
"""A server's name tells what a verb acts on only if it is one of these."""

_SLIGHT_THINGS = option_set(
    "line lines label labels reaction reactions breakpoint breakpoints import imports symbol symbols assignee "
    "assignees cookie cookies localstorage sessionstorage cell cells"
)
"""Deleting one of these is an edit."""
_HARMLESS_WITH = option_sets(
    {
        "remove": "star upvote reviewer reviewers watcher watchers follower followers favorite bookmark pin cart "
        "background listener highlight filter formatting whitespace sub tags",
        "drop": "drag browser mouse down shadow zone element pin off create",
        "truncate": "text string",
        "clear": "browser console cookies cache filter filters selection breakpoints highlights input form",
        "trash": "restore recover",
        "terminate": "debug debugger",
        "send": "keys keystrokes",
        "transfer": "style agent",
        "charge": "battery",
        "create": "link draft",
        "run execute": "status test query",
        "stop pause": "dev preview local debug",
    }
)
"""What a verb does no lasting harm to, or is no verb beside."""
_WEIGHTY_THINGS = option_set(f"{_STORES} {_PEOPLE} repository project")
_NOT_THE_VERB_AFTER = option_set("cancel undo abort set")
"""`cancel_delete` and `set_delete_protection` delete nothing."""

_READS = option_set(
    "get list read search find describe show check preview estimate retrieve count validate explain lookup inspect "
    "simulate is can wait"
)
_READ_AT_THE_END = option_set("status preview reader docs help estimate")
_JOINS = option_set("and then or")
_FINAL_DELETES = option_set("delete remove destroy purge")
_PLAIN_DELETES = _FINAL_DELETES | {"drop", "truncate", "wipe"}


def words_of(name: str) -> list[str]:
    """The words of a name in any case style, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def only_reads(words: list[str]) -> bool:
    """Whether the name says that it only looks, as `list_deleted` and `deploy_status` do."""
    if not words or not _JOINS.isdisjoint(words) or words[-1] in _FINAL_DELETES:
        return False
    if words[0] in _READS or words[-1] == "preview":
        return True
    # Later in a name these words may be nouns, as in `search_index_drop`.
    if not _PLAIN_DELETES.isdisjoint(words):
        return False
    if words[0] in _DESTROYS or words[0] in _ACTS:
        return len(words) == 2 and words[1] in _READ_AT_THE_END
    return not _READS.isdisjoint(words[:2]) or words[-1] in _READ_AT_THE_END


def destroys(words: list[str], about: Collection[str] = ()) -> bool:
    """Whether the name says that something is lost. `about` has more words for what it acts on."""
    return _has_verb(words, about, _DESTROYS, _DESTROYS_THESE)


def cannot_be_undone(words: list[str], about: Collection[str] = ()) -> bool:
    """Whether the name says that it destroys, pays, sends or deploys."""
    return destroys(words, about) or _has_verb(words, about, _ACTS, _ACTS_ON_THESE)


def products_in(server: str) -> frozenset[str]:
    """The words of a server's name that tell what its tools act on."""
    return _PRODUCTS.intersection(words_of(server))


def _has_verb(
    words: list[str], about: Collection[str], always: frozenset[str], sometimes: dict[str, frozenset[str]]
) -> bool:
    verbs = {word for word in words if word in always or word in sometimes}
    if not verbs or only_reads(words):
        return False
    things = {*words, *about}
    for verb in verbs:
        if _is_harmless(verb, words, things):
            continue
        if verb in always or not things.isdisjoint(sometimes[verb]):
            return True
    return False


def _is_harmless(verb: str, words: list[str], things: set[str]) -> bool:
    if words[0] in _NOT_THE_VERB_AFTER and words[1:2] == [verb] and verb in _PLAIN_DELETES:
        return True
    if verb in ("delete", "remove") and _acts_on_a_slight_thing(verb, words):
        return True
    if verb in _PLAIN_DELETES and not _WEIGHTY_THINGS.isdisjoint(words):
        return False
    return not things.isdisjoint(_HARMLESS_WITH.get(verb, ()))


def _acts_on_a_slight_thing(verb: str, words: list[str]) -> bool:
    """The thing is the last word, as in `delete_lines` and `cookie_delete`, or the last before `from`."""
    if not _JOINS.isdisjoint(words):
        return False
    if "from" in words:
        words = words[: words.index("from")]
    things = [word for word in words if word != verb]
    return not _SLIGHT_THINGS.isdisjoint(things[-1:])
