"""People and tokens as the admin API gives them."""

from collections.abc import Mapping
from typing import Any

from sayso_approvals.model.roster import Person, Roster, Token
from sayso_base.times import iso


def person_view(person: Person, roster: Roster, answered: Mapping[str, int]) -> dict[str, Any]:
    accounts = [
        {"channel": a.channel, "type": a.platform, "id": a.id, "paired_at": iso(a.paired), "enrolled_by": a.invited_by}
        for a in person.accounts
    ]
    tokens = sorted((each for each in roster.tokens.values() if each.person_id == person.id), key=lambda t: t.name)
    return {
        "name": person.name,
        "id": person.id,
        "groups": list(person.groups),
        "aliases": list(person.aliases),
        "accounts": accounts,
        "tokens": [token_view(token, roster) for token in tokens],
        "enrolled_at": iso(person.enrolled),
        "enrolled_by": person.enrolled_by,
        "last_answer_at": iso(answered[person.id]) if person.id in answered else None,
    }


def token_view(token: Token, roster: Roster) -> dict[str, Any]:
    person = roster.people.get(token.person_id)
    return {
        "name": token.name,
        "role": token.role.value,
        "person": person.name if person else None,
        "topics": list(token.topics),
        "created_at": iso(token.created),
        "created_by": token.created_by,
    }
