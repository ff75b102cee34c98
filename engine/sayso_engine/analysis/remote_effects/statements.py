"""Whether what is said to a database changes it: SQL, Cypher, MongoDB's and ORMs' methods, and Redis commands."""

import re

from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.arguments import option_set

_STRING_OR_REMARK = re.compile(r"'[^']*+'|--(?=\s)[^\n]*+|/\*(?!!)(?:[^*]|\*(?!/))*+(?:\*/)?")
_META_COMMAND = re.compile(r"^[ \t]*+(?:[\\.][a-z][^\n]*+|go[ \t]*+$)", re.IGNORECASE | re.MULTILINE)
_DEFINES = r"create\s++(?!(?:or\s+replace\s+)?temp(?:orary)?\b)[\w(]|(?:alter|drop|truncate|rename|grant|revoke)\s++\S"
_WRITES = re.compile(
    rf"{_DEFINES}|(?:insert|upsert|replace|merge|update|delete|call|do|exec|execute|restore|import|reindex|kill)\s++\S"
    r"|load\s+(?:data|xml|csv)\b|refresh\s+materialized\b|comment\s+on\b|vacuum\W+full\b|set\s+(?:global|persist)\b"
    r"|\\?copy\s++[^\s(]++\s*+(?:\([^)]*+\)\s*+)?from\b|bulk\s+insert\b|(?:optimize|repair)\s+table\b|reassign\s+owned\b"
    r"|\\(?:ir?|include|gexec|\.)(?:\s|$)|source\s|\.(?:read|import|restore)\s|/\*!",
    re.IGNORECASE,
)
_DEFINITION = re.compile(_DEFINES, re.IGNORECASE)
_READS = re.compile(
    r"\(*+\s*+(?:select|with|show|explain|describe|desc|table|values|match|pragma|db\.|print|\\[a-z]|\.[a-z])", re.I
)
_RUNS_THE_REST = re.compile(r"explain\s*+(?:\([^)]*?\banaly[sz]e\b[^)]*+\)|analy[sz]e(?:\s+verbose)?)|begin\s", re.I)
_WRITES_WITHIN = {
    "with": re.compile(r"[()]\s*+(?:insert\s+into|update\s|delete\s+from|merge\s+into)", re.IGNORECASE),
    "select": re.compile(
        r"\binto\s++(?!temp|outfile|dumpfile|[@#])|\b(?:setval|pg_terminate_backend|drop_chunks)\s*\(", re.IGNORECASE
    ),
    "match": re.compile(r"\s(?:set|create|merge|delete|remove)\s", re.IGNORECASE),
}
"""What makes a statement write although its first word reads."""
_FIRST_WORD = re.compile(r"\w*")
_WRITING_METHOD = re.compile(
    r"(?:\.|->|::)(?:(?:insert|update|delete|replace|destroy|create|drop|upsert)"
    r"(?:_?(?:one|many|all|index(?:es)?|collection|database|user|columns?|by))?|remove|save|truncate|renameCollection"
    r"|bulk_?(?:write|create|update)|find_?(?:one_?)?and_?(?:modify|update|replace|delete))"
    r"(?![\w.])!?+(?:\s*+\(|\s*+$|[ ;}])"
    r"|\$(?:out|merge)\b",
    re.IGNORECASE,
)
_REDIS_READS = option_set(
    "get mget getrange getbit strlen exists type ttl pttl expiretime keys scan randomkey dump object dbsize info ping "
    "echo time role lastsave monitor select auth hello quit exit help command memory latency slowlog lolwut multi exec "
    "hget hmget hgetall hkeys hvals hlen hexists hscan hstrlen hrandfield httl lrange llen lindex lpos smembers scard "
    "sismember smismember srandmember sscan sinter sunion sdiff sintercard zrange zrevrange zrangebyscore zrangebylex "
    "zrevrangebyscore zcard zcount zscore zmscore zrank zrevrank zscan zlexcount xrange xrevrange xlen xinfo xread "
    "xpending bitcount bitpos pfcount geopos geodist geohash geosearch subscribe psubscribe pubsub json.get json.mget "
    "json.type json.objkeys json.arrlen ft.search ft.info ft.aggregate ft._list ts.get ts.range ts.info eval_ro sort_ro"
)
_REDIS_FAMILIES = option_set("config client cluster acl module function script sentinel")
_REDIS_READING_SUBCOMMANDS = option_set(
    "get list info nodes slots shards keyslot myid whoami getuser users cat log getname id exists stats masters master "
    "replicas"
)


def writes(text: str) -> bool:
    """Whether any statement in the text changes data or schema. One whose verb is not known yet counts."""
    statements = _statements(text)
    if _is_rolled_back(statements):
        return False
    return any(map(_writes, statements)) or calls_a_writing_method(" ".join(statements))


def only_reads(text: str) -> bool:
    """Whether the text is seen to be statements, none of which writes. A compressed dump is not."""
    return any(map(_READS.match, _statements(text))) and not writes(text)


def calls_a_writing_method(code: str) -> bool:
    """Whether code for MongoDB or for an ORM calls a method that writes."""
    return _WRITING_METHOD.search(code) is not None


def redis_writes(words: list[str]) -> bool:
    """Whether these words are a Redis command other than those that only read."""
    if not words or words[0].startswith("#"):
        return False
    name = words[0].lower()
    if name in _REDIS_FAMILIES:
        return "".join(words[1:2]).lower() not in _REDIS_READING_SUBCOMMANDS
    return name not in _REDIS_READS


def _statements(text: str) -> list[str]:
    bare = _STRING_OR_REMARK.sub(_blanked, text)
    ended = _META_COMMAND.sub(r";\g<0>;", bare)
    return [statement for each in ended.split(";") if (statement := each.strip())]


def _blanked(found: re.Match[str]) -> str:
    if found[0] in ("'$out'", "'$merge'"):
        return found[0]
    if found[0][0] == "'":
        return "''"
    return " "


def _writes(statement: str) -> bool:
    if start := _RUNS_THE_REST.match(statement):
        statement = statement[start.end() :].lstrip()
    if statement.startswith(UNKNOWN) or _WRITES.match(statement):
        return True
    first = _FIRST_WORD.findall(statement[:10])[0].lower()
    return first in _WRITES_WITHIN and _WRITES_WITHIN[first].search(statement) is not None


def _is_rolled_back(statements: list[str]) -> bool:
    """A trial run in one transaction. Some databases commit at a change of schema, so that is none."""
    lowered = [statement.lower() for statement in statements]
    if len(lowered) < 3 or lowered[0] not in ("begin", "start transaction") or lowered[-1] != "rollback":
        return False
    may_commit = ("commit", "end", "rollback", "abort", "call", "source", "\\", ".", UNKNOWN)
    return not any(each.startswith(may_commit) or _DEFINITION.match(each) for each in lowered[1:-1])
