"""Finds the subcommand, option or name by which a program that Sayso does not know says that it destroys something."""

import re
from itertools import pairwise
from typing import NamedTuple

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.unknown.knowledge import Knowledge, Vocabulary
from sayso_engine.model.acts import UNKNOWN, Command, Sign
from sayso_engine.model.run_conditions import only_asks_for_help

_DEEPEST = 6
"""No program has subcommands below this many."""
_MOST_NAMED = 6
_LONGEST_NAMED = 60
_SUBCOMMAND = re.compile(r"[A-Za-z][A-Za-z0-9_:.-]{0,79}")
_PART = re.compile(r"[A-Z]?[a-z0-9]++|[A-Z]++(?![a-z])|[A-Z]")
_NO = frozenset({"false", "no", "none", "off", "0", "$false"})
_RATE = re.compile(r"0?\.[0-9]+")
"""As in `--drop 0.1`, which sets how a model is trained."""
_RUN_SCRIPTS_BY_NAME = frozenset({"pnpm", "yarn"})


_Parts = list[str]
"""The words, in lower case, that one subcommand is made of."""


class _Verb(NamedTuple):
    word: str
    """The word of the command that has the verb in it."""
    said: str
    """The verb as a sentence starts with it."""


def note_destructive_verb(analysis: Analysis, command: Command, words: list[str], knowledge: Knowledge) -> None:
    """Add a sign if these words of a command destroy something, and nothing more is known of the command."""
    vocabulary = knowledge.words
    if command.program in knowledge.everyday:
        return
    if not vocabulary.verb_clue.search(" ".join(words).lower()):
        return
    analysis.spend(20 + 6 * len(words))
    unquoted = _before_quoted_command(command.program, words, knowledge)
    verb = _in_name(command, vocabulary) or _in_arguments(command.program, unquoted, vocabulary)
    if not verb or _only_rehearses(words, vocabulary) or knowledge.has_spoken(command, verb.word):
        return
    if only_asks_for_help(command, _subcommands_up_to(verb, command)):
        return
    analysis.sign(Sign.DESTRUCTIVE_VERB, command)
    analysis.stake(_stake(command, verb, vocabulary), command)


def _subcommands_up_to(verb: _Verb, command: Command) -> int:
    """A verb in a name or an option counts as one, so that `acme-delete --version 3` is not taken for a question."""
    operands = command.arguments.operands
    if verb.word in operands:
        return operands.index(verb.word) + 1
    return 1


def _before_quoted_command(program: str, words: list[str], knowledge: Knowledge) -> list[str]:
    """In `todo terraform destroy`, the verb belongs to a command that is only mentioned."""
    is_prose = knowledge.words.prose_name.search(program) is not None
    for at, word in enumerate(words[1:], 1):
        if is_prose and word in knowledge.described and word not in knowledge.also_subcommands:
            return words[:at]
        is_prose = is_prose or word in knowledge.words.taking_prose
    return words


def _in_name(command: Command, vocabulary: Vocabulary) -> _Verb | None:
    """As in `Remove-Item`, `lxc-destroy` and `ldapdelete`."""
    if command.parent and command.parent.program in _RUN_SCRIPTS_BY_NAME:
        return None
    name = command.program
    # Files and a script's own functions are named after all sorts of things.
    if "." in name or "_" in name or name.endswith(("-test", "-tests")) or not _SUBCOMMAND.fullmatch(name):
        return None
    if glued := vocabulary.destroying_name.fullmatch(name):
        return _Verb(command.words[0], vocabulary.destroying[glued[glued.lastindex or 0]])
    if said := _destroys(_parts(name), vocabulary):
        return _Verb(command.words[0], said)
    return None


def _in_arguments(program: str, words: list[str], vocabulary: Vocabulary) -> _Verb | None:
    if vocabulary.text_name.search(program):
        return None
    subcommands: list[_Parts] = []
    for at, word in enumerate(words[1:], 1):
        if word == "--":
            break
        if word[:1] == "-" or word.lower() == "/delete":
            if verb := _in_option(words, at, vocabulary, subcommands):
                return verb
            continue
        if not _SUBCOMMAND.fullmatch(word) or _is_a_value(words, at, vocabulary, is_first=not subcommands):
            continue
        for segment in _segments(word):
            if _are_complete(subcommands, vocabulary):
                break
            parts = _parts(segment)
            said = _destroys(parts, vocabulary) or _empties(parts, subcommands, words[at + 1 : at + 2], vocabulary)
            if said and not _may_be_a_name(parts, subcommands, _has_an_object(words, at, vocabulary), vocabulary):
                return _Verb(word, said)
            if parts and "." not in word:
                subcommands.append(parts)
    return None


def _segments(word: str) -> list[str]:
    """`apps:destroy` is two subcommands. `vm.destroy` ends in one, and `delete.py` is a file."""
    if "." in word:
        return [word.rpartition(".")[2]]
    return word.split(":")


def _are_complete(subcommands: list[_Parts], vocabulary: Vocabulary) -> bool:
    """Whether the operands after these are only arguments."""
    if not subcommands:
        return False
    last = "-".join(subcommands[-1])
    is_final = last in vocabulary.taking_arguments and last not in vocabulary.also_nouns
    return is_final or len(subcommands) >= _DEEPEST


def _may_be_a_name(parts: _Parts, before: list[_Parts], has_an_object: bool, vocabulary: Vocabulary) -> bool:
    """Branches, jobs and migrations are often named like `remove-legacy`, and come last, after another verb."""
    follows_a_verb = any(each[0] in vocabulary.taking_arguments for each in before)
    if len(parts) == 1:
        return follows_a_verb and not has_an_object
    if follows_a_verb or (before and before[-1][-1] in vocabulary.also_nouns):
        return True
    return len(before) > 1 and not has_an_object


def _has_an_object(words: list[str], at: int, vocabulary: Vocabulary) -> bool:
    if at + 1 == len(words):
        return False
    following = words[at + 1].partition("=")[0]
    return following[:1] != "-" or vocabulary.naming_option.fullmatch(following) is not None


def _in_option(words: list[str], at: int, vocabulary: Vocabulary, subcommands: list[_Parts]) -> _Verb | None:
    """As in `--delete`, or in `--action delete` where that stands in for a subcommand."""
    if any(parts[0] in vocabulary.taking_text for parts in subcommands):
        return None
    option, equals, value = words[at].partition("=")
    if not equals:
        value = "".join(words[at + 1 : at + 2])
    found = vocabulary.destroying_option.fullmatch(option)
    is_switched_off = bool(equals) and value.lower() in _NO
    if (
        found
        and not is_switched_off
        and not _RATE.fullmatch(value)
        and not vocabulary.harmless_compounds.search(option)
    ):
        return _Verb(words[at], vocabulary.destroying[found[found.lastindex or 0].lower()])
    if not subcommands and option in vocabulary.action_options and value.lower() in vocabulary.destroying:
        return _Verb(value, vocabulary.destroying[value.lower()])
    return None


def _is_a_value(words: list[str], at: int, vocabulary: Vocabulary, *, is_first: bool) -> bool:
    """Whether a word belongs to the option before it, as in `--state delete`."""
    option = words[at - 1]
    if option[:1] != "-" or "=" in option or vocabulary.switch.fullmatch(option):
        return False
    # In `tool --sandbox delete web`, a value would leave `web` to be the subcommand.
    is_before_operand = at + 1 < len(words) and words[at + 1][:1] != "-"
    could_be_verb = is_first and is_before_operand and words[at] in vocabulary.destroying
    return not could_be_verb or option in vocabulary.filter_options or bool(vocabulary.text_option.fullmatch(option))


def _parts(word: str) -> _Parts:
    """`delete-user`, `delete_user` and `deleteUser` all have the same two."""
    return [part.lower() for part in _PART.findall(word)]


def _destroys(parts: _Parts, vocabulary: Vocabulary) -> str:
    """What a word with these parts says that it does, if it starts or ends with a verb that destroys."""
    if not parts or vocabulary.harmless_compounds.search("-".join(parts)):
        return ""
    if parts[0] in vocabulary.destroying:
        return vocabulary.destroying[parts[0]]
    if parts[0] in vocabulary.taking_arguments:
        return ""
    if glued := vocabulary.destroying_name.fullmatch(parts[-1]):
        return vocabulary.destroying[glued[glued.lastindex or 0]]
    if parts[0] in ("batch", "bulk", "force") and len(parts) > 2:
        return vocabulary.destroying.get(parts[1], "")
    return vocabulary.destroying.get(parts[-1], "")


def _empties(parts: _Parts, before: list[_Parts], after: list[str], vocabulary: Vocabulary) -> str:
    """`reset` and `clear` destroy only beside something that holds data, as in `db reset` and `clear-queue`."""
    if not parts:
        return ""
    noun = [each[-1] for each in before[-1:]]
    for one, other in pairwise([*noun, *parts, *after]):
        if one in parts and one in vocabulary.emptying and other in vocabulary.stores:
            return vocabulary.emptying[one]
        if other == parts[-1] and other in vocabulary.emptying and one in vocabulary.stores:
            return vocabulary.emptying[other]
    return ""


def _only_rehearses(words: list[str], vocabulary: Vocabulary) -> bool:
    """Whether it asks for help, or for a dry run."""
    if words[-1] == "help" and words[-2][:1] != "-":
        return True
    is_insistent = not vocabulary.insisting.isdisjoint(words)
    for word, following in pairwise([*words[1:], "-"]):
        if word == "--":
            break
        if word in vocabulary.bare_rehearsals and following[:1] == "-" and not is_insistent:
            return True
        option, equals, value = word.lower().replace(":", "=").partition("=")
        if not equals:
            value = following.lower()
        if vocabulary.rehearsal.fullmatch(option) and value not in _NO and not (equals and UNKNOWN in value):
            return True
    return False


def _stake(command: Command, verb: _Verb, vocabulary: Vocabulary) -> str:
    """As in "Deletes customers cus_1, with stripe". Only values that may name something are told."""
    verbs = vocabulary.destroying.keys() | vocabulary.emptying.keys()
    named = []
    for before, word in pairwise(command.words):
        option, equals, value = word.partition("=")
        if word == verb.word:
            named += [part for part in _parts(word) if part not in verbs]
        elif word[:1] == "-":
            if equals and vocabulary.naming_option.fullmatch(option):
                named.append(value)
        elif _may_name_something(before, verb, vocabulary):
            named.append(word)
        if len(named) > _MOST_NAMED:
            named[_MOST_NAMED:] = ["…"]
            break
    what = " ".join(_shown(word) for word in named) or "something"
    return f"{verb.said} {what}, with {command.program}"


def _may_name_something(before: str, verb: _Verb, vocabulary: Vocabulary) -> bool:
    """The value of just any option may be a password."""
    if before[:1] != "-" or before == verb.word or "=" in before:
        return True
    return bool(vocabulary.switch.fullmatch(before) or vocabulary.naming_option.fullmatch(before))


def _shown(word: str) -> str:
    """A long word is left out whole, since a part of a secret would no longer be masked."""
    if len(word) > _LONGEST_NAMED:
        return "…"
    return word.replace(UNKNOWN, "…")
