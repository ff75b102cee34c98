"""Tells the words of a command that a rule can look past from those that say what the command is."""

from collections.abc import Iterator
from enum import Enum, auto

from sayso_engine.model.acts import Command
from sayso_engine.model.arguments import Arguments, option_set, option_sets
from sayso_engine.policy.patterns.steps import ASSIGNMENT


class Role(Enum):
    """What a word is to its program."""

    OPERAND = auto()
    OPTION = auto()
    VALUE = auto()
    UNSURE = auto()
    """It follows an option that we do not know, so it is a value or an operand."""


# Options that take no value. Without these, `git -P stash push` could be `git push` with a value for `-P`.
_USUAL_SWITCHES = option_set("--verbose --quiet --silent --debug --yes --force --global --offline --recursive --json")
_SWITCHES = option_sets(
    {
        "git": "-p -P --paginate --bare --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs",
        "docker podman": "-D --tls --tlsverify --rm -d -i -it",
        "kubectl oc": "-A --all-namespaces --insecure-skip-tls-verify --warnings-as-errors",
        "npm": "-g -s -q -d -y -ws --workspaces --if-present --ignore-scripts",
        "pnpm yarn": "-g -s -r -w --workspace-root --parallel --stream --if-present",
        "npx bunx": "-y -q --bun",
        "cargo": "-q -v -vv --locked --frozen",
        "pip pip3 uv": "-q -v -vv --isolated --frozen --locked",
        "python python3": "-u -B -E -I -O -s -S",
        "sudo": "-E -H -n -S -k -b",
        "systemctl": "-q --user --system --now",
    }
)
# Options that make it another command, so that `python -m black app.py` is not `python app.py`.
_USUAL_MODES = option_set("--help --version")
_MODES = option_sets({"python python3": "-c -m", "node": "-c -e -p --check --eval", "bash sh zsh": "-c -n"})
_CLUSTER = option_set("rm cp mv ln chmod chown git grep sed rsync curl docker podman")
_TAKE_SETTINGS = frozenset({"make", "gmake", "just", "task", "rake"})


def with_roles(command: Command) -> Iterator[tuple[str, Role]]:
    """Each word after the program, with its role."""
    program = command.program
    takes_settings = command.wraps or program in _TAKE_SETTINGS
    expected = Role.OPERAND
    words = iter(command.words[1:])
    for word in words:
        role = expected
        expected = Role.OPERAND
        if role is Role.VALUE:
            yield word, role
        elif word == "--":
            yield word, Role.OPTION
            yield from ((each, Role.OPERAND) for each in words)
        elif word in _USUAL_MODES or word in _MODES.get(program, ()):
            yield word, Role.OPERAND
        elif word.startswith("-") and word != "-":
            yield word, Role.OPTION
            expected = _role_after(word, program)
        elif word in ("true", "false") or (takes_settings and ASSIGNMENT.match(word)):
            yield word, Role.UNSURE
        elif word.startswith("+") and not Arguments(program, [word]).operands:
            yield word, Role.OPTION
        else:
            yield word, role


def single_options(option: str, program: str) -> set[str]:
    """`-rf` as `-r` and `-f`, for a program that is known to read it so. Any other option stands for itself."""
    if program not in _CLUSTER or len(option) < 3 or option[1] == "-" or not option[1:].isalpha():
        return {option}
    return Arguments(program, [option]).flags - {option}


def _role_after(option: str, program: str) -> Role:
    """The role of the word after an option. The catalog's own parser says which options are known to take a value."""
    if "=" in option or option.startswith("--no-"):
        return Role.OPERAND
    if option in _USUAL_SWITCHES or option in _SWITCHES.get(program, ()):
        return Role.OPERAND
    parsed = Arguments(program, [option, "word"])
    if not parsed.operands:
        return Role.VALUE
    if parsed.firm[0]:
        return Role.OPERAND
    return Role.UNSURE
