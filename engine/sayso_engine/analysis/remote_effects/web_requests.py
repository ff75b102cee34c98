"""Whether a web request destroys something on another machine, by its method, its endpoint or its body."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.remote_effects.graphql import destructive_mutation, quoted_mutations
from sayso_engine.analysis.remote_effects.production import note_production_write, production_in
from sayso_engine.analysis.remote_effects.statements import writes
from sayso_engine.analysis.remote_effects.verbs import destroys, words_of
from sayso_engine.model.acts import UNKNOWN, Command, Kind, Sign
from sayso_engine.model.arguments import option_set

METHODS = option_set("GET HEAD OPTIONS POST PUT PATCH DELETE PURGE")
_DELETING = option_set("DELETE PURGE")
_READING = option_set("GET HEAD OPTIONS")
_OVERRIDE = re.compile(r"\s*x-(?:http-)?method(?:-override)?\s*:\s*(\w+)", re.IGNORECASE)
_NAMES_AN_OPERATION = re.compile(r"\s*(?:x-amz-target|soapaction|x-[\w-]+-action)\s*:(.*)", re.IGNORECASE | re.DOTALL)
_VERB_FIELDS = option_set("action method _method op operation cmd command type")
_STATEMENT_FIELDS = option_set("sql query q statement stmt")
_ACTS_ON_GET = re.compile(r"(?:https?://)?(?:slack\.com/api/|api\.telegram\.org/bot|[\w-]+\.upstash\.io/)")
_TAKES_STATEMENTS = re.compile(r"(?<!graph)sql|database|clickhouse|influx|:(?:8123|8086)\b|/statements?\b", re.I)
_PLAINLY_A_STATEMENT = re.compile(r"(?:drop|truncate) (?:table|database|schema) .*", re.IGNORECASE | re.DOTALL)
_IDENTIFIER = re.compile(r"[\w.:/#-]{1,100}")
_AN_ID = re.compile(r"[\d\0]")
_A_FILE = re.compile(r"\.(?:png|jpe?g|gif|svg|pdf|txt|md|csv|zip|gz|tgz|css|html?|[jt]sx?|py|rb|go|sh|sql|ya?ml)$")
_PLAIN_VERBS = option_set("delete del destroy purge remove revoke revoke-prefix revoke-force")
_ONLY_A_TRIAL = re.compile(r"dry_?run|validate_?only", re.IGNORECASE)
_ON_THIS_MACHINE = option_set("docker podman nerdctl docker-compose podman-compose")
_XML_ROOT = re.compile(r"\s*+(?:<\?[^>]*+>\s*+)?<(\w++)")
_JSON = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"\s*")

Fields = list[tuple[str, str]]


class Request(NamedTuple):
    """A web request, as far as it is spelt out."""

    method: str
    """In capitals."""
    url: str
    headers: tuple[str, ...] = ()
    """Each as `Name: value`."""
    bodies: tuple[str, ...] = ()
    """JSON, a form, a GraphQL document or a statement."""
    fields: tuple[tuple[str, str], ...] = ()
    """The fields of a body that the client puts together itself."""
    service: str = ""
    """What to call the other end if its host is not known."""


def weigh_request(analysis: Analysis, request: Request, command: Command) -> None:
    """Add the acts of what a request destroys. One to this machine has none."""
    if request.method in _READING and "?" not in request.url and not _ACTS_ON_GET.match(request.url):
        return
    analysis.spend(30 + len(request.url) + sum(map(len, request.headers)) // 8)
    fields = _fields_of(analysis, request)
    loss = _loss(analysis, request, fields, command)
    statements = _statements(request, fields)
    if not (loss or statements):
        return
    host = _other_machine(analysis, request, command)
    if not host:
        return
    if loss:
        analysis.sign(Sign.DELETES_OVER_HTTP, command)
        analysis.stake(loss.format(host=host), command)
    for statement in statements:
        analysis.query(statement, command)
        analysis.spend(len(statement))
        if writes(statement):
            note_production_write(analysis, production_in([request.url.partition("?")[0]]), command)


def _other_machine(analysis: Analysis, request: Request, command: Command) -> str:
    """The name of the machine that the request goes to, or "" if that is this one."""
    if analysis.reach(Kind.SEND, request.url, command):
        host = re.split("[/?#]", analysis.acts[-1].value)[0]
        if host.strip(UNKNOWN):
            return host[:200].replace(UNKNOWN, "…")
        return request.service or "a host that is known only when it runs"
    for outer in command.outward():
        if outer in analysis.remote_shells and outer.program not in _ON_THIS_MACHINE:
            return f"the machine that {outer.program} reaches"
    return ""


def _loss(analysis: Analysis, request: Request, fields: Fields, command: Command) -> str:
    """A sentence on what the request destroys, with `{host}` in it, or ""."""
    if any(_ONLY_A_TRIAL.fullmatch(name) and value.lower() in ("true", "all", "1") for name, value in fields):
        return ""
    overrides = [found[1].upper() for found in map(_OVERRIDE.match, request.headers) if found]
    if not _DELETING.isdisjoint([request.method, *overrides]):
        return "Deletes from {host}"
    if UNKNOWN in request.method and not command.script:
        return "May delete from {host}: its method is known only when it runs"
    if request.method in _READING and not _ACTS_ON_GET.match(request.url):
        operation = _destroying([value for name, value in fields if _acts_on_get(name, value)])
    else:
        operation = _mutation(analysis, request, fields) or _named_operation(request, fields) or _endpoint(request)
    if not operation:
        return ""
    shown = re.sub(r"[^\w.:/-]", "", operation)[:80]
    return f"Calls {shown} on {{host}}"


def _acts_on_get(name: str, value: str) -> bool:
    """The query APIs of AWS, Solr and their kind do. A page's `?action=delete` mostly shows a form."""
    return name == "Action" or (name == "action" and value.isupper())


def _fields_of(analysis: Analysis, request: Request) -> Fields:
    """The fields of the URL's query, and those at the top of each body."""
    fields = [*request.fields, *parse_qsl(request.url.partition("?")[2])]
    for body in request.bodies:
        analysis.spend(5 + len(body) // 2)
        if body.lstrip().startswith(("{", "[")):
            fields += _json_fields(body)
        elif root := _XML_ROOT.match(body):
            fields.append(("action", root[1]))
        else:
            fields += parse_qsl(body)
    analysis.spend(4 * len(fields))
    return fields


def _json_fields(body: str) -> Iterator[tuple[str, str]]:
    for value in _json_values(body):
        members = value if isinstance(value, list) else [value]
        for member in members:
            if isinstance(member, dict):
                yield from fields_in(member)


def fields_in(given: dict[str, object]) -> Iterator[tuple[str, str]]:
    """The plain fields at the top of a JSON object."""
    for name, value in given.items():
        if isinstance(value, str | bool):
            yield name, str(value)
        elif name == "delete" and len(given) == 1:
            # This is how a search engine's bulk API is told to.
            yield "action", name


def _json_values(body: str) -> Iterator[object]:
    """The values of JSON or JSON Lines, up to the first fault."""
    # A digit is good both within a string and as a value.
    text = body.replace(UNKNOWN, "1")
    at = 0
    while blanks := _BETWEEN_VALUES.match(text, at):
        try:
            value, at = _JSON.raw_decode(text, blanks.end())
        except ValueError:
            return
        yield value


def _mutation(analysis: Analysis, request: Request, fields: Fields) -> str:
    documents = [value for name, value in fields if name in ("query", "mutation")]
    is_for_graphql = "graphql" in request.url.lower()
    if is_for_graphql and not "".join(documents).strip(UNKNOWN):
        documents += _mutations_nearby(analysis, request)
        # A persisted query is sent by its name alone.
        if stored := _destroying([value for name, value in fields if name == "operationName"]):
            return stored
    for document in [*documents, *request.bodies]:
        if field := destructive_mutation(document, analysis.budget):
            return field
    return ""


def _mutations_nearby(analysis: Analysis, request: Request) -> list[str]:
    """The mutations in a body that is not quite JSON, or in the line if a program such as jq makes the body."""
    texts = list(request.bodies)
    if any(UNKNOWN in body for body in texts) or any(value == UNKNOWN for _, value in request.fields):
        texts += analysis.lines
        texts += [body for body, _ in analysis.heredocs]
    analysis.spend(sum(1 + len(text) // 64 for text in texts))
    return [document for text in texts for document in quoted_mutations(text, analysis.budget)]


def _named_operation(request: Request, fields: Fields) -> str:
    """The operation that a header or a field names, as in RPC of every kind."""
    names = [found[1].strip('" ') for found in map(_NAMES_AN_OPERATION.match, request.headers) if found]
    for name, value in fields:
        # `type` is the verb only at an endpoint for actions. Elsewhere it is what kind of thing is made.
        if name.lower() in _VERB_FIELDS and (name != "type" or request.url.endswith("/actions")):
            names.append(value)
    if "rules" in request.url:
        # A firewall's rule has the action `drop`.
        names = [name for name in names if name.lower() != "drop"]
    return _destroying(names, words_of(request.url[-200:].partition("://")[2].partition("/")[2]))


def _destroying(names: list[str], about: list[str] | None = None) -> str:
    for name in names:
        if _IDENTIFIER.fullmatch(name) and destroys(words_of(name), about or ()):
            return name
    return ""


def _endpoint(request: Request) -> str:
    """The part of the path that says that the request destroys, or ""."""
    address = re.split("[?#]", request.url)[0].split("://")[-1]
    segments = [unquote(each) for each in address.split("/")[1:] if each]
    if not segments or _A_FILE.search(segments[-1]):
        return ""
    if request.url.endswith("?delete"):
        return "delete"
    # After `repos` come the names of an owner and a repository.
    if "repos" in segments[:3]:
        segments = segments[segments.index("repos") + 3 :] or ["repos"]
    for segment in segments:
        if segment.lower() in _PLAIN_VERBS:
            return segment
    # What stands before the last segment is mostly the name of a thing, unless only an id follows it.
    last = segments[-1].rpartition(":")[2]
    about = words_of(" ".join(segments[-4:-1]))
    words = words_of(last)
    if words[-1:] == ["refunds"]:
        return last
    # PUT and PATCH end in the name of what they store, such as a policy `delete-old-logs`.
    if request.method != "POST" and len(words) > 2 and not last.startswith("_"):
        return ""
    if destroys(words, about):
        return last
    if len(segments) > 1 and _AN_ID.search(last) and destroys(words_of(segments[-2])):
        return segments[-2]
    return ""


def _statements(request: Request, fields: Fields) -> list[str]:
    """What the request says to a database that is spoken to over HTTP."""
    if not _TAKES_STATEMENTS.search(request.url.partition("?")[0]):
        return [text for text in request.bodies if _PLAINLY_A_STATEMENT.fullmatch(text)]
    given = [value for name, value in fields if name in _STATEMENT_FIELDS]
    given += [body for body in request.bodies if body[:1].isalpha()]
    return [text for text in given if " " in text]
