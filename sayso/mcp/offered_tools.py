"""The tools that the server has offered, as far as the client has had them listed."""

from sayso.client import Json
from sayso.mcp import messages
from sayso.mcp.messages import Id


class OfferedTools:
    """Follows the pages of `tools/list`, to tell a tool that is on none of them, or that is marked as destructive."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._destructive: set[str] = set()
        """A mark outlasts a change of the list, until a page asked for since then shows the tool without it."""
        self._is_whole = False
        """The client has read a list from its first page to its last, and the list has not changed since it began."""
        self._pages_asked: set[Id] = set()
        self._cursors: set[str] = set()

    def lacks(self, message: object) -> bool:
        """Whether this calls a tool that is known never to have been offered."""
        if not self._is_whole or messages.part(message).get("method") != messages.CALL:
            return False
        name = messages.part(message, "params").get("name")
        return isinstance(name, str) and name not in self._names

    def is_destructive(self, call: Json) -> bool:
        """Whether the server has marked the tool of this call as destructive."""
        return call["params"]["name"] in self._destructive

    def note(self, request: Json) -> None:
        """Takes in a message from the client."""
        cursor = messages.part(request, "params").get("cursor")
        follows_on = cursor is None or str(cursor) in self._cursors
        if request.get("method") == messages.LIST and "id" in request and follows_on:
            self._pages_asked.add(request["id"])

    def learn(self, request: Json, answer: Json) -> None:
        """Takes in the server's answer to a request."""
        if request["method"] != messages.LIST:
            return
        follows_on = request["id"] in self._pages_asked
        page = messages.part(answer, "result")
        self._pages_asked.discard(request["id"])
        if not isinstance(page.get("tools"), list):
            return
        names = set(map(_name_of, page["tools"]))
        self._names |= names
        if follows_on:
            self._destructive -= names
        self._destructive.update(map(_name_of, filter(_is_marked_destructive, page["tools"])))
        if follows_on and page.get("nextCursor") is None:
            self._is_whole = True
            self._cursors.clear()
        elif follows_on:
            self._cursors.add(str(page["nextCursor"]))

    def hear(self, message: Json) -> None:
        """Takes in what the server says unasked."""
        if message.get("method") == messages.LIST_CHANGED:
            self._is_whole = False
            self._pages_asked.clear()
            self._cursors.clear()


def _name_of(tool: object) -> str:
    return str(messages.part(tool).get("name"))


def _is_marked_destructive(tool: object) -> bool:
    """The protocol gives `destructiveHint` no meaning on a read-only tool, and some libraries leave it true there."""
    hints = messages.part(tool, "annotations")
    return hints.get("destructiveHint") is True and hints.get("readOnlyHint") is not True
