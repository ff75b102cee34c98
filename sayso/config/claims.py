"""Claims by dotted name, as a token has them and as the config asks for them, and which globs pin an owner."""

import re
from collections.abc import Iterator, Mapping

Claims = Mapping[str, tuple[str, ...]]
"""Each claim's values as text. Only a list has more than one."""

_WILDCARD = re.compile(r"[*?\[]")
_WHOLE_OWNERS = (
    "repository_owner",
    "repository_owner_id",
    "repository_id",
    "namespace_id",
    "project_id",
    "kubernetes.io.namespace",
)
_PATHS = ("repository", "project_path", "namespace_path")
_OWNER_IN_PATH = re.compile("[^/]+/")
_OWNER_IN_SUB = re.compile(
    r"""
    repo:[^/@:]+[/@]
    | project_path:[^/:]+/
    | (system:serviceaccount|repository_owner|repository_owner_id|repository_id|project_id|organization):[^:]+:
    """,
    re.VERBOSE,
)
# Any repository on GitHub can have its `sub` made of these claims alone.
_ANYONES_SUB = re.compile(
    r"(environment|ref|ref_type|head_ref|base_ref|workflow|job_workflow_ref|event_name|repository_visibility"
    r"|runner_environment):|pull_request$"
)


def leaves(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, list[object]]]:
    """Each value in nested tables, as a list, under a name such as `kubernetes.io.serviceaccount.name`."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, value
        else:
            yield prefix + key, [value]


def as_text(value: object) -> str:
    """A string, a number or a boolean as JSON spells it, without quotes. Anything else is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    return ""


def claims_in(payload: Mapping[str, object]) -> Claims:
    """A token's claims. Empty values are left out, and so is a name that two claims would share."""
    found: dict[str, tuple[str, ...]] = {}
    for name, values in leaves(payload):
        if name in found:
            found[name] = ()
        else:
            found[name] = tuple(filter(None, map(as_text, values)))
    return {name: values for name, values in found.items() if values}


def pins_owner(claim: str, glob: str) -> bool:
    """Whether only one account, group or namespace can get a token whose claim fits the glob."""
    fixed = _WILDCARD.split(glob)[0]
    is_exact = fixed == glob
    if claim in _WHOLE_OWNERS:
        return is_exact
    if claim in _PATHS:
        return is_exact or bool(_OWNER_IN_PATH.match(fixed))
    if claim == "sub":
        return bool(_OWNER_IN_SUB.match(fixed)) or (is_exact and not _ANYONES_SUB.match(glob))
    return False
