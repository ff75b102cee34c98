"""The commands of password managers, secret stores and hosting services that print a secret."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from sayso_engine.model.acts import Command
from sayso_engine.model.arguments import options_first
from sayso_engine.model.run_conditions import only_asks_for_help

_CLIPBOARD = "!-c !--clip"
_PASS_VERBS = (
    "init|ls|list|find|search|show|insert|add|edit|generate|rm|remove|delete|mv|move|rename|cp|copy|git|help|version"
    "|sync|setup|clone|config|fsck|audit|mounts|recipients|templates|completion|create|new|set|env|update|history|ln"
)
_VAULT_STATUS = r"/?sys/(?:health|leader|seal-status|mounts|auth|audit|polic(?:y|ies/acl)(?:/[\w-]+)?)"
_ONLY_NAMES = r"jsonpath=\{\.(?:items\[\*\]\.)?metadata\.name\}"
_PRINTING: dict[str, tuple[str, ...]] = {
    # A row is the subcommands, each a regular expression. `..` skips any operands, and `$` allows no more.
    # Of the `+options`, one must be there. No `!option` may be. `=pattern` must match an option with its value.
    "op": (
        "read|inject !-o !--out-file",
        "item|items get",
        "document get !-o !--out-file !--output",
        "get item|document|totp",
        "environment read",
        "signin +--raw",
        "service-account create",
        "connect token create",
    ),
    "bw": ("get item|password|totp|notes|send", "list items", "export +--raw", "unlock|login !--check"),
    "bws": ("secret get|list", "get|list secrets?"),
    "rbw": ("get|code !--clipboard",),
    "pass gopass passage": (
        f"show|cat|otp|totp .+ {_CLIPBOARD}",
        f"generate {_CLIPBOARD}",
        "grep",
        f"(?!(?:{_PASS_VERBS})$).*[^/] $ {_CLIPBOARD}",
    ),
    "lpass": (f"show {_CLIPBOARD} !--username !--url !--id !--name", "export"),
    "keepassxc-cli": ("show +-s +--show-protected +-a +--attributes +-t +--totp", "export"),
    "dcli": ("read", "password|p|note|n|secret|otp =(?:-o|--output)=?(?:console|json|text)"),
    "keeper": ("get|find-password|export",),
    "ksm": ("secret get|notation",),
    "secret-tool": ("lookup|search",),
    "keyring": ("get",),
    "kwallet-query": ("+-r +--read-password",),
    "doppler": (
        "secrets $ !--only-names",
        "secrets get !--copy",
        "secrets download +--no-file",
        "secrets substitute !--output",
        "configure get token",
        "configs tokens create !--copy",
    ),
    "infisical": ("secrets $", "secrets get", "export !--output-file", "user get token", "login +--plain"),
    "phase": ("secrets get|export", "secrets list +--show"),
    "teller": ("env|sh|export",),
    "sops": ("+-d +--decrypt !-i !--in-place !--output", "decrypt !-i !--in-place !--output"),
    "ansible-vault": ("view", "decrypt =--output=?(?:-|/dev/stdout)"),
    "ejson": ("decrypt !-o",),
    "agenix": ("+-d +--decrypt",),
    "systemd-creds": ("cat",),
    "chamber": ("read|env", "export !-o !--output-file", "list +-e +--expand"),
    "berglas": ("access",),
    "credstash": ("get|getall",),
    "conjur": ("variable get|value",),
    "akeyless": ("get-secret-value|get-dynamic-secret-value|get-rotated-secret-value",),
    "vault bao": (f"read (?!{_VAULT_STATUS}$).*", "unwrap", "kv get", "print token", "token create"),
    "vlt": ("secrets get +--plaintext",),
    "hcp": ("vault-secrets|vs secrets open !-o !--out-file", "auth print-access-token"),
    "aws": (
        "secretsmanager get-secret-value|batch-get-secret-value",
        "configure export-credentials",
        "ssm get-parameter.* +--with-decryption",
        "ecr|ecr-public get-login-password|get-authorization-token",
        "codeartifact get-authorization-token",
        "sts get-session-token|get-federation-token|assume-role.*",
        "iam create-access-key",
        "kms decrypt",
    ),
    "aws-vault": ("export", "exec +-j +--json"),
    "gcloud": (".. print-access-token|print-identity-token", ".. secrets versions access !--out-file"),
    "az": (
        "keyvault secret show|download",
        "account get-access-token",
        "storage account keys list",
        "storage account show-connection-string",
        "acr credential show",
        "webapp|functionapp config appsettings|connection-string list",
    ),
    "oci": ("secrets secret-bundle get.*",),
    "gh": ("auth token", "auth status +-t +--show-token"),
    "glab": ("variable get|export", "auth status +-t +--show-token", "config get token"),
    "git": ("credential fill",),
    "kubectl oc": (
        f"get secrets?|secrets?/.* =(?:-o|--output)=?(?!{_ONLY_NAMES}$)"
        "(?:yaml|json|go-template|template|custom-columns.*data).*",
        "config view +--raw",
        "create token",
        "view-secret",
        "whoami +-t +--show-token",
    ),
    "heroku": ("config|config:get|auth:token|pg:credentials:url|redis:credentials",),
    "dokku": ("config|config:show|config:get|config:export",),
    "railway": ("variables?|vars? $ !--set !-s", "variables?|vars? list|ls|get"),
    "vercel vc": ("env pull -|/dev/stdout",),
    "netlify ntl": ("env:get", "env:list +--plain +--json"),
    "fly flyctl": ("auth token", "tokens create"),
    "supabase": ("projects api-keys",),
    "firebase": ("functions:secrets:access|apphosting:secrets:access|functions:config:get",),
    "convex": ("env get|list",),
    "eas": ("env:list|env:get +--include-sensitive",),
    "sst": ("secrets? list|get",),
    "turso": ("auth token", "db tokens create"),
    "pulumi": ("config|stack +--show-secrets", "env open"),
    "esc": ("open", "env open", "env get +--show-secrets"),
    "rails": ("credentials:show|credentials:fetch|secrets:show",),
    "kamal": ("secrets print|fetch",),
}
_FILLING = {
    "op": "run",
    "bws": "run",
    "doppler": "run",
    "infisical": "run",
    "phase": "run",
    "teller": "run",
    "vlt": "run",
    "esc": "run",
    "railway": "run",
    "chamber": "exec",
    "berglas": "exec",
    "aws-vault": "exec",
    "sops": "exec-env",
    "gopass": "env",
    "vercel": "run",
    "netlify": "dev:exec",
}
"""The subcommand with which each of these puts secrets into a command's environment."""
_RUNNER = options_first("--command -c --config -p --project -e --env --environment -s --service")
_ROWS = {program: rows for programs, rows in _PRINTING.items() for program in programs.split()}
STORES = frozenset(_ROWS)


class _Row(NamedTuple):
    slots: list[str]
    needs: list[str]
    unless: list[str]
    option: str


def prints_a_secret(command: Command) -> bool:
    """Whether a command's output has a stored secret in it. One that lists only names has not."""
    if command.program not in _ROWS or not _clue(command.program).search("\n".join(command.words[1:])):
        return False
    if command.words[-1] in ("--help", "-h", "-help") or _is_aws_help(command):
        return False
    return any(_holds(row, command) for row in _rows(command.program))


def fills_the_environment(command: Command) -> bool:
    """Whether a store runs a command with secrets among its variables."""
    return command.program in _FILLING and _FILLING[command.program] in command.arguments.leading(2)


def given_command(command: Command) -> list[str]:
    """The words of the command that such a store runs. A single word is a shell line."""
    words = command.words
    if "--" in words:
        return words[words.index("--") + 1 :]
    arguments = _RUNNER.parse(words[words.index(_FILLING[command.program]) + 1 :])
    if command.program == "sops":
        return arguments.rest[1:][-1:]
    return arguments.value_of("--command") or arguments.rest


@cache
def _rows(program: str) -> list[_Row]:
    rows = []
    for text in _ROWS[program]:
        words = text.split()
        slots = [word for word in words if word[0] not in "+!="]
        needs = [word[1:] for word in words if word[0] == "+"]
        unless = [word[1:] for word in words if word[0] == "!"]
        option = "".join(word[1:] for word in words if word[0] == "=")
        rows.append(_Row(slots, needs, unless, option))
    return rows


@cache
def _clue(program: str) -> re.Pattern[str]:
    """What some word must be for any row to hold. Most commands of `git` and `aws` are ruled out by this alone."""
    firsts = [next((slot for slot in row.slots if slot != ".."), "-.*") for row in _rows(program)]
    return re.compile(f"^(?:{'|'.join(firsts)})$", re.MULTILINE)


def _is_aws_help(command: Command) -> bool:
    return command.program == "aws" and command.arguments.operands[2:] == ["help"] and command.arguments.firm[2]


def _holds(row: _Row, command: Command) -> bool:
    given = {flag.removesuffix("=") for flag in command.arguments.flags}
    if row.needs and given.isdisjoint(row.needs):
        return False
    # An option that names an output may name the terminal.
    if not given.isdisjoint(row.unless) and not any(word.endswith("/dev/stdout") for word in command.words):
        return False
    if row.option and not any(re.fullmatch(row.option, each, re.DOTALL) for each in _with_values(command.words)):
        return False
    return _has_subcommands(row.slots, command) and not only_asks_for_help(command, len(row.slots))


def _with_values(words: list[str]) -> list[str]:
    """Each option as it is written, and joined to the word after it."""
    return [*words, *map("=".join, pairwise(words))]


def _has_subcommands(slots: list[str], command: Command) -> bool:
    """An operand that may be an unknown option's value can be passed over."""
    operands = iter(zip(command.arguments.operands, command.arguments.firm, strict=True))
    may_skip = False
    for slot in slots:
        if slot == "$":
            return not any(is_firm for _, is_firm in operands)
        if slot == "..":
            may_skip = True
            continue
        for operand, is_firm in operands:
            if re.fullmatch(slot, operand):
                break
            if is_firm and not may_skip:
                return False
        else:
            return False
        may_skip = False
    return True
