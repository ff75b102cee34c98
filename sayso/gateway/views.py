"""People and tokens as the admin API gives them."""

from typing import Any

from sayso_approvals.roster import Person, Roster, Token
from sayso_approvals.times import iso


def person_view(person: Person) -> dict[str, Any]:
    return {
        "name": person.name,
        "id": person.id,
        "groups": list(person.groups),
        "accounts": [
            {"channel": account.channel, "type": account.platform, "id": account.id, "paired_at": iso(account.paired)}
            for account in person.accounts
        ],
        "enrolled_at": iso(person.enrolled),
        "enrolled_by": person.enrolled_by,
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
