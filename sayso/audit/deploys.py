"""What the log says of an Ask's subject, of freezes and of receipts."""

import json

from sayso.ask_text import local_time
from sayso.client import Json


def ask_notes(record: Json) -> list[str]:
    """What an Ask was for, and who is proven to have asked. Subjects are whole, so that a search for one finds it."""
    notes = []
    if record.get("topic"):
        notes.append(f"topic: {record['topic']}")
    if record.get("file"):
        notes.append(f"subject: {record['subject']}, the hash of {record['file']['name']}")
    elif record.get("subject"):
        notes.append(f"subject, by the caller's word: {record['subject']}")
    if record["event"] == "ask.opened":
        notes += [f"{key}: {_json(record[key])}" for key in ("proven", "metadata") if record.get(key)]
    return notes


def freeze_change(record: Json) -> str:
    """The record of a freeze that was set or lifted, in words."""
    topics = record["topics"]
    if record.get("expired"):
        return f"The freeze of {topics} ended, as its time was over"
    if record["event"] == "hold.lifted":
        return f"{record['by']} lifted the freeze of {topics}  (on {record['channel']})"
    said = f"{record['by']} froze {topics}"
    if record["until"]:
        said += f" until {local_time(record['until'])}"
    if record["reason"]:
        said += f": {record['reason']}"
    return f"{said}  (on {record['channel']})"


def receipt_use(record: Json) -> str:
    """The record of a receipt that was spent or refused, in words."""
    receipt = f"the receipt for {record['subject']}"
    if record["topic"]:
        receipt += f" on {record['topic']}"
    if record["event"] == "receipt.spent":
        return f"{record['caller']} spent {receipt}"
    return f"{record['caller']} could not spend {receipt}: {record['reason']}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
