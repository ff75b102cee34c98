"""Who a call or an Ask comes from."""

from fnmatch import fnmatchcase

from msgspec import Struct

from sayso_base.errors import Forbidden


class Caller(Struct, frozen=True):
    """The holder of a token, a workload with an identity token, or a process on the gateway's own socket."""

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
    requester: str = ""
    """Whom a workload's identity token says that it runs for, as a name or an alias. They need not be enrolled."""
    proven: tuple[tuple[str, str], ...] = ()
    """What that token says of the workload, by claim and masked."""

    def reaches(self, topic: str) -> bool:
        """Whether its token is good for this topic. A token with no topics is good for all."""
        if not self.topics:
            return True
        return bool(topic) and any(_fits(topic, pattern) for pattern in self.topics)

    def check_topic(self, topic: str) -> None:
        """Raises `Forbidden` if its token is not good for this topic."""
        if not self.reaches(topic):
            raise Forbidden(f"This token is only for Asks with a topic that matches {' or '.join(self.topics)}.")


def _fits(topic: str, pattern: str) -> bool:
    """It must also fit as a route reads it, or `prod-?` would let in a topic that misses the route for `prod-?`."""
    return fnmatchcase(topic, pattern) and fnmatchcase(topic.strip().casefold(), pattern.strip().casefold())
