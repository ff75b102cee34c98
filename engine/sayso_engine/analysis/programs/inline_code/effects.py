"""What a call in another language does, going by the name of its function."""

import re
from enum import Enum, auto
from typing import NamedTuple

from sayso_engine.model.acts import Kind, Sign


class Runs(Enum):
    """The ways in which code runs further text."""

    SHELL_LINE = auto()
    CODE = auto()


class Replaces(Enum):
    """The ways in which code replaces all that a file holds."""

    WRITE = auto()
    COPY = auto()


Meaning = Kind | Sign | Runs | Replaces


class Effect(NamedTuple):
    """One thing that code does."""

    meaning: Meaning
    value: str = ""
    """The path, address, statement or text that it is done with."""
    target: str = ""
    """Where a move or a copy goes."""


_FUNCTIONS: dict[str, Meaning] = {
    "system popen Popen run call check_call check_output getoutput getstatusoutput exec execSync spawn spawnSync "
    "execFile execFileSync shell_exec passthru execvp execv": Runs.SHELL_LINE,
    "rmtree rmSync rmdirSync rm rm_rf rm_r remove_tree remove_dir removedirs": Kind.DELETE_TREE,
    "remove unlink unlinkSync": Kind.DELETE,
    "open read read_text read_bytes readFileSync readFile readlines createReadStream file_get_contents "
    "dotenv_values readTextFile readTextFileSync": Kind.READ,
    "copy copy2 copyfile copytree copyFile copyFileSync cpSync": Replaces.COPY,
    "write_text write_bytes writeFileSync writeFile writeTextFile writeTextFileSync createWriteStream truncateSync "
    "file_put_contents": Replaces.WRITE,
    "appendFileSync appendFile": Kind.WRITE,
    "move rename renameSync mv": Kind.MOVE,
    "urlopen get fetch urlretrieve": Kind.FETCH,
    "post put": Kind.SEND,
    "execute executemany executescript query": Kind.QUERY,
}
CALLS = {name: meaning for names, meaning in _FUNCTIONS.items() for name in names.split()}
_CHANGING_MODE = re.compile("[ax]|r.?[+]")
DECODES = re.compile(
    r"b64decode|decodebytes|decode64|decode_base64|base64_decode|atob\(|['\"]base64['\"]|fromhex|rot.?13"
)


def takes_a_target(meaning: Meaning) -> bool:
    """Whether the function's second argument is a file that it writes."""
    return meaning is Kind.MOVE or meaning is Replaces.COPY


def meaning_of_mode(mode: str) -> Meaning:
    """What opening a file in a mode such as `w` or `r+` does to it."""
    if mode.startswith("w"):
        return Replaces.WRITE
    if _CHANGING_MODE.match(mode):
        return Kind.WRITE
    return Kind.READ
