"""The files in which projects keep their secrets, told by their names as `secrets.env_file` tells them."""

import re
from typing import NamedTuple

from sayso_base.text.masking import is_secret_name
from sayso_engine.model.acts import UNKNOWN

_DOTTED = re.compile(r"\.env(?:[._-].*)?|\.dev\.vars", re.DOTALL)
_DOTTED_BUT_OPEN = re.compile(r"example|sample|template|\.default|\.(?:dist|schema|tpl|tmpl|ts|js|md)\Z")
_OTHER = re.compile(r".*\.env|secrets\.(?:json|ya?ml|toml)|\.secrets", re.DOTALL)
_OTHER_BUT_OPEN = re.compile(r"example|sample|template|\Adefault|\Aprocess\.env\Z")
_TEST_FOLDERS = frozenset({"fixtures", "testdata"})
_OPEN_FOLDERS = frozenset({"templates", "workflows", "locales"})
_PUBLISHED_FOLDERS = frozenset(
    {"public", "static", "public_html", "htdocs", "wwwroot", "www", "html", "_site"}
    | {"dropbox", "onedrive", "google drive", "cloudstorage", "mobile documents"}
)
"""What is put into one of these is served, or synced to another machine."""
_DATE = f"0{UNKNOWN}"
"""What `date` is taken to print."""
_BLANK_LINE = re.compile(r"\s++|#[^\n]*+")
_ASSIGNMENT = re.compile(
    r"""[ \t]*+(?:export[ \t]++)?([A-Za-z_]\w*+)=
    ((?:[^\s'"`$\\;&|<>()]|'[^']*+'|"(?:[^"`$\\]|\\.|\$\{\w++\}|\$(?![({\[]))*+"|\\.|\$\{\w++\}|\$(?![({\[']))*+)
    (?:[ \t]++(?:\#[^\n]*+)?)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_SETTING = re.compile(r"[\d.]{0,15}|[a-z_./-]{1,40}|[A-Z]{1,10}|[a-z-]{1,20}\d{1,2}|https?://[a-z.-]+(?::\d+)?[a-z/]*")
_SECRET_PART = re.compile(
    r"key|token|secret|pass|pwd|cred|auth|salt|private|ur[il]|dsn|conn|hook|cookie", re.IGNORECASE
)


def is_env_file(path: str) -> bool:
    """Whether `secrets.env_file` forbids reading the file at this absolute path."""
    *folders, name = path.lower().split("/")
    if not _TEST_FOLDERS.isdisjoint(folders):
        return False
    if _DOTTED.fullmatch(name) and not _DOTTED_BUT_OPEN.search(name):
        return True
    return bool(_OTHER.fullmatch(name)) and not _OTHER_BUT_OPEN.search(name) and _OPEN_FOLDERS.isdisjoint(folders)


def stays_guarded(source: str, target: str) -> bool:
    """Whether a copy of an env file is an env file too, so that making it shows nothing. Both paths are absolute."""
    source_folder, _, source_name = source.rpartition("/")
    target_folder, _, name = target.rpartition("/")
    entered = set(target_folder.lower().split("/")) - set(source_folder.lower().split("/"))
    if not _PUBLISHED_FOLDERS.isdisjoint(entered) or target.startswith(("/dev/tcp/", "/dev/udp/")):
        return False
    # `cat *` and most searches pass over a hidden file, and would show one that is hidden no more.
    if source_name.startswith(".") and not name.startswith("."):
        return False
    if name == source_name:
        # In `cp .env* ../other/`, each file keeps its name.
        return is_env_file(source.removesuffix("*")) and is_env_file(target.removesuffix("*"))
    # A name that is not all known may turn out to be `.env.example`.
    if re.search(r"[\0*?\[]", name.replace(_DATE, "")):
        return False
    return is_env_file(source) and is_env_file(target)


class Contents(NamedTuple):
    """What an env file holds, without the values that it plainly assigns."""

    names: dict[str, bool]
    """Each variable, and whether it looks like a secret rather than a setting such as a port."""
    commands: str
    """All from the first line that does more than assign plain text. A shell would run it."""


def contents_of(text: str) -> Contents:
    """Split an env file into the plain assignments that it starts with, most often all of it, and the rest."""
    names: dict[str, bool] = {}
    at = _past_blank_lines(text, 0)
    while found := _ASSIGNMENT.match(text, at):
        name, value = found.groups()
        is_setting = _SETTING.fullmatch(value.strip("\"'")) and not is_secret_name(name)
        names[name] = names.get(name, False) or not is_setting
        at = _past_blank_lines(text, found.end())
    # From here on, what looks like an assignment may be in a heredoc, a string or a branch.
    return Contents(names, text[at:])


def _past_blank_lines(text: str, at: int) -> int:
    while found := _BLANK_LINE.match(text, at):
        at = found.end()
    return at


def may_name_a_secret(name: str) -> bool:
    """Whether a variable's name suggests a secret, or an address that may have one in it."""
    return is_secret_name(name) or bool(_SECRET_PART.search(name[-80:]))
