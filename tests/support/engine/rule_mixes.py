"""Thousands of rules, such as a large organisation's policy has."""

import json
from itertools import count, islice

_PROGRAMS = ["npm run", "make", "git push origin", "kubectl --context", "docker run", "uv run", "terraform", "cargo"]


def many_rules(number):
    """Commands, paths, domains and MCP tools. One in five starts with a wildcard."""

    def each_kind():
        for n in count():
            yield f"Bash({_PROGRAMS[n % len(_PROGRAMS)]} job-{n} *)"
            yield f"Bash(./scripts/task{n}.sh:*)"
            yield f"Bash(tool{n} {'deploy' if n % 2 else 'delete'}*)"
            yield f"Bash(* --profile account-{n}*)"
            yield f"Read(./services/svc{n}/secrets/**)"
            yield f"Read(*.key{n})"
            yield f"Edit(~/teams/{n}/**/*.lock)"
            yield f"WebFetch(domain:host{n}.example.org)"
            yield f"mcp__server{n}__delete_*"
            yield f"mcp__github__action_{n}"

    return list(islice(each_kind(), number))


def as_permissions(rules):
    """A `[permissions]` table with a third of them under each verdict."""
    lines = (f"{level} = {json.dumps(rules[at::3])}\n" for at, level in enumerate(("deny", "ask", "allow")))
    return "[permissions]\n" + "".join(lines)


def as_routes(rules, each=10):
    """`[[route]]` tables with so many patterns each."""
    return "".join(f"[[route]]\nmatch = {json.dumps(rules[at : at + each])}\n" for at in range(0, len(rules), each))
