"""Who a call or an Ask comes from."""

from fnmatch import fnmatchcase

from msgspec import Struct

from sayso_base.errors import Forbidden


class Caller(Struct, frozen=True):
    id: str
    name: str
    person_id: str = ""
    topics: tuple[str, ...] = ()
    host: str = ""
    """Stands in where a request names none."""
    is_local: bool = False
    """It is on the gateway's own socket, so its files are the gateway's too."""
    person: str = ""
    """The name behind `person_id`."""

    def reaches(self, topic: str) -> bool:
        return not self.topics or (bool(topic) and any(fnmatchcase(topic, pattern) for pattern in self.topics))

    def check_topic(self, topic: str) -> None:
        if not self.reaches(topic):
            raise Forbidden(f"This token is only for Asks with a topic that matches {' or '.join(self.topics)}.")
