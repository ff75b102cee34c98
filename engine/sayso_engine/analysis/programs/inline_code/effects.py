"""What a call in another language does, going by the name of its function."""

import re
from enum import Enum, auto
from typing import NamedTuple

from sayso_engine.model.acts import Kind, Sign


class Runs(Enum):
    """The ways in which code runs further text."""

    SHELL_LINE = auto()
    CODE = auto()


Meaning = Kind | Sign | Runs


class Effect(NamedTuple):
    """One thing that code does."""

    meaning: Meaning
    value: str = ""
    """The path, address, statement or text that it is done with."""


_FUNCTIONS: dict[str, Meaning] = {
    "system popen Popen run call check_call check_output getoutput getstatusoutput exec execSync spawn spawnSync "
    "execFile execFileSync shell_exec passthru execvp execv": Runs.SHELL_LINE,
    "rmtree rmSync rmdirSync rm rm_rf rm_r remove_tree remove_dir removedirs": Kind.DELETE_TREE,
    "remove unlink unlinkSync": Kind.DELETE,
    "open read read_text read_bytes readFileSync readFile readlines createReadStream file_get_contents "
    "dotenv_values copy copy2 copyfile copytree copyFileSync cpSync": Kind.READ,
    "write_text write_bytes writeFileSync writeFile appendFileSync file_put_contents": Kind.WRITE,
    "move rename renameSync mv": Kind.MOVE,
    "urlopen get fetch urlretrieve": Kind.FETCH,
    "post put": Kind.SEND,
    "execute executescript query": Kind.QUERY,
}
CALLS = {name: meaning for names, meaning in _FUNCTIONS.items() for name in names.split()}
DECODES = re.compile(
    r"b64decode|decodebytes|decode64|decode_base64|base64_decode|atob\(|['\"]base64['\"]|fromhex|rot.?13"
)


def takes_a_target(name: str, meaning: Meaning) -> bool:
    """Whether the function's second argument is a file that it writes."""
    return meaning is Kind.MOVE or name.startswith(("copy", "cp"))
