"""Reads TOML files into structs, with errors that name the file, the key and the nearest valid spelling."""

import codecs
import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from sayso_base.errors import BadInput
from sayso_base.times import parse_duration

T = TypeVar("T")

# What copying from a web page or a chat does to a file.
_SLIPS = {
    "=.?[“”‘’]": "Use straight quotes, not curly ones.",
    "(?m)^```": "Remove the lines with ``` in them.",
    "[\u00a0\u200b\u3000]": "The file has a no-break or invisible space: type that line again.",
}


class Secret:
    """A string, `{ env = "NAME" }` or `{ file = "path" }`. Only the roles that need one ever read it."""

    def __init__(self, value: str = "", *, env: str = "", file: Path | None = None) -> None:
        self._value = value
        self._env = env
        self._file = file

    def __repr__(self) -> str:
        return "Secret(…)"

    def reveal(self) -> str:
        """The secret, read afresh and stripped. Raises BadInput if it is missing or empty."""
        if self._env:
            value = os.environ.get(self._env, "")
            if_empty = f"The environment variable {self._env} is not set. Set it."
        elif self._file:
            value = read_text(self._file)
            if_empty = f"{self._file} is empty. Put the secret in it."
        else:
            value = self._value
            if_empty = "It is empty. Fill it in, or leave the key out."
        if not value.strip():
            raise BadInput(if_empty)
        return value.strip()


class Duration(int):
    """Milliseconds, from any spelling of a duration."""


class Id(str):
    """A platform's id, which people write as a number or as a string."""

    __slots__ = ()


def read_text(path: Path) -> str:
    """Text as any editor saves it: UTF-8 or UTF-16, with or without a byte-order mark, with any line ending."""
    try:
        data = path.read_bytes()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = data.decode("utf-16")
        else:
            text = data.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path} cannot be read ({error.strerror}). Check the path and its permissions.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}: line {line} is not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def stamp_of(path: Path) -> tuple[int, ...]:
    """A cache key that changes whenever the file does. It is empty if the file cannot be found."""
    try:
        status = os.stat(path)  # noqa: PTH116 (each call looks at several files)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_toml(path: Path) -> dict[str, Any]:
    """The file's table, which is empty if there is no such file. Raises BadInput."""
    if not os.path.lexists(path):
        return {}
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """The text's table. Raises BadInput, which names `path` and the likely slip."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cure = next((cure for slip, cure in _SLIPS.items() if re.search(slip, text)), "Correct that line.")
        raise BadInput(f"{path} is not valid TOML: {error}. {cure}") from error
    except (RecursionError, ValueError) as error:
        raise BadInput(
            f"{path} has a value that is nested too deep, or a number that is too long. Correct it."
        ) from error


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence for an error message: the known word that is closest to `word`, or else all of them."""
    known = sorted(known)
    spellings = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=0.6):
        return f"Did you mean '{spellings[close[0]]}'?"
    if known:
        return f"Choose from: {', '.join(known)}."
    return "Remove it."


def shape(data: object, into: type[T], *, source: str, at: str = "", folder: Path = Path()) -> T:
    """Check `data`, found under the key `at`, and build it. A secret's file is looked for from `folder`."""

    def build(kind: type, value: object) -> object:
        if kind is Duration:
            return Duration(parse_duration(value))
        if kind is Id and isinstance(value, str | int) and not isinstance(value, bool):
            return Id(str(value).strip())
        if kind is Secret:
            return _secret(value, folder)
        raise TypeError("Expected a number or a string")

    def build_or_refuse(kind: type, value: object) -> object:
        try:
            return build(kind, value)
        except BadInput as error:
            raise ValueError(str(error)) from error

    try:
        tidied = _tidy(data, inspect.type_info(into), at)
        return msgspec.convert(tidied, into, strict=False, dec_hook=build_or_refuse)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from error
    except msgspec.ValidationError as error:
        raise BadInput(f"{source}: {_reworded(error, at)}") from error


def _reworded(error: msgspec.ValidationError, at: str) -> str:
    """msgspec's complaint as a sentence that starts with the TOML key."""
    message, _, path = str(error).partition(" - at `$")
    message = message.replace("Object missing required field", "Add the missing key").replace(" | null", "")
    if not message.endswith("?"):
        message = message.rstrip(".") + "."
    key = (at + path.rstrip("`")).lstrip(".")
    if key:
        return f"{key}: {message}"
    return message


def secrets_in(settings: msgspec.Struct) -> Iterator[tuple[str, Secret]]:
    """The name and the value of each field that holds a `Secret`."""
    for name, value in msgspec.structs.asdict(settings).items():
        if isinstance(value, Secret):
            yield name, value


def _secret(value: object, folder: Path) -> Secret:
    match value:
        case Secret():
            return value
        case str():
            return Secret(value)
        case {"env": str(name), **rest} if name and not rest:
            return Secret(env=name)
        case {"file": str(path), **rest} if path and not rest:
            return Secret(file=folder / os.path.expanduser(path))  # noqa: PTH111
    raise BadInput('A secret is a string, { env = "NAME" } or { file = "path" }.')


def _tidy(data: object, info: inspect.Type, at: str) -> object:
    """Refuse unknown keys and choices by name, and let one value stand for a list of one."""
    match info:
        case inspect.StructType(fields=fields) if isinstance(data, Mapping):
            known = {field.encode_name: field.type for field in fields}
            paths = {key: f"{at}.{key}".lstrip(".") for key in data}
            for key in data.keys() - known.keys():
                raise BadInput(f"unknown key '{paths[key]}'. {nearest(key, known)}")
            return {key: _tidy(value, known[key], paths[key]) for key, value in data.items()}
        case inspect.DictType(value_type=inner) if isinstance(data, Mapping):
            return {key: _tidy(value, inner, f"{at}.{key}") for key, value in data.items()}
        case inspect.VarTupleType(item_type=inner):
            if isinstance(data, list | tuple):
                return [_tidy(item, inner, at) for item in data]
            return [_tidy(data, inner, at)]
        case inspect.UnionType(types=(inner, inspect.NoneType())):
            return _tidy(data, inner, at)
        case inspect.EnumType(cls=choices) if isinstance(data, str):
            names = [str(choice.value) for choice in choices]
            if data.strip().lower() not in names:
                raise BadInput(f"{at}: {data!r:.60} is not a choice here. {nearest(data, names)}")
            return data.strip().lower()
    return data
