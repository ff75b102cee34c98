"""The files in which projects keep their secrets, told by their names as `secrets.env_file` tells them."""

import re

from sayso_engine.model.acts import UNKNOWN

_DOTTED = re.compile(r"\.env(?:[._-].*)?|\.dev\.vars", re.DOTALL)
_DOTTED_BUT_OPEN = re.compile(r"example|sample|template|\.default|\.(?:dist|schema|tpl|tmpl|ts|js|md)\Z")
_OTHER = re.compile(r".*\.env|secrets\.(?:json|ya?ml|toml)|\.secrets", re.DOTALL)
_OTHER_BUT_OPEN = re.compile(r"example|sample|template|\Adefault|\Aprocess\.env\Z")
_TEST_FOLDERS = frozenset({"fixtures", "testdata"})
_OPEN_FOLDERS = frozenset({"templates", "workflows", "locales"})
_SERVED_FOLDERS = frozenset({"public", "static", "public_html", "htdocs", "wwwroot"})
_DATE = f"0{UNKNOWN}"
"""What `date` is taken to print."""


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
    if target_folder != source_folder and target_folder.rpartition("/")[2].lower() in _SERVED_FOLDERS:
        return False
    if name == source_name:
        # In `cp .env* ../other/`, each file keeps its name.
        return is_env_file(source.removesuffix("*")) and is_env_file(target.removesuffix("*"))
    # A name that is not all known may turn out to be `.env.example`.
    if re.search(r"[\0*?\[]", name.replace(_DATE, "")):
        return False
    return is_env_file(source) and is_env_file(target)
