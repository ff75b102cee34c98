"""The records of changes to the policy and to people, in words. A removal must never read as an addition."""

from contextlib import suppress

from sayso.audit.deploys import freeze_change
from sayso.audit.filters import is_freeze
from sayso.client import Json


def change_in(record: Json) -> str:
    """What the record says was changed, and by whom. Empty for a record of anything else."""
    # A record of another release may lack what the wording expects.
    with suppress(KeyError, TypeError):
        return _wording(record)
    return ""


def _wording(record: Json) -> str:
    event = record["event"]
    if event == "edit":
        verb, what = _edit(record)
        return f"{record['by']} {verb} {what}"
    if event == "edit.failed":
        verb, what = _edit(record)
        return f"Nothing was {verb}, though {record['by']} tried: {what}. {record['reason']}"
    if event == "person.added":
        return f"{record['by']} added the person {record['person']}"
    if event == "person.removed":
        return f"{record['by']} removed the person {record['person']}"
    if event == "person.changed":
        return _person_changed(record)
    if is_freeze(record):
        return freeze_change(record)
    if event == "trust.set":
        return _trust(record)
    if event == "guardrails.switched" and record["off"]:
        return f"{record['by']} switched guardrails off"
    if event == "guardrails.switched":
        return f"{record['by']} switched guardrails on"
    return ""


def _edit(record: Json) -> tuple[str, str]:
    """The verb for an edit from the console, and its object."""
    name = record["name"]
    value = record["value"]
    was = " and ".join(record.get("was") or ())
    match record["what"]:
        case "permission" if value and was:
            return "changed", f"the rule {name} from {was} to {value}"
        case "permission" if value:
            return "added", f"the {value} rule {name}"
        case "permission" if was:
            return "removed", f"the {was} rule {name}"
        case "permission":
            return "removed", f"the rule {name}"
        case "posture":
            return "set", f"the gate {name} to {value}"
        case "directory" if value:
            return "trusted", f"the directory {name}"
        case "directory":
            return "removed", f"the decision to trust or decline {name}"
        case "channel" if value:
            return "added", f"the channel {name} ({value})"
    return "removed", f"the {record['what']} {name}"


def _person_changed(record: Json) -> str:
    person = record["person"]
    wordings = {
        "removed_groups": "removed {person} from {names}",
        "added_groups": "added {person} to {names}",
        "removed_aliases": "removed {person}'s alias {names}",
        "added_aliases": "gave {person} the alias {names}",
    }
    done = []
    for key, wording in wordings.items():
        if names := record.get(key):
            done.append(wording.format(person=person, names=", ".join(names)))
    groups = ", ".join(record["groups"]) or "none"
    if done:
        return f"{record['by']} {' and '.join(done)} (groups now: {groups})"
    # The first release recorded only what was left.
    aliases = ", ".join(record["aliases"]) or "none"
    return f"{record['by']} changed {person} (groups now: {groups}; aliases now: {aliases})"


def _trust(record: Json) -> str:
    where = f"{record['folder']} on {record['host']}"
    if record["trusted"]:
        return f"{where} is trusted by {record['by']}"
    if record["by"]:
        return f"{where} was declined by {record['by']}"
    return f"The decision to trust or decline {where} was removed"
