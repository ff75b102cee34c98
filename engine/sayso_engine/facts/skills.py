"""Which skills a call loads, and whether a SKILL.md says to an agent what it shows to a person."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from sayso_base.errors import BadInput
from sayso_base.text.cleaning import for_model
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import glob_cost, is_glob, within
from sayso_engine.classifier.patterns import find_injection
from sayso_engine.model.acts import UNKNOWN, Kind
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call

_SHARED_FOLDER = ".agents/skills"
"""Where several agents look for skills, besides their own folders."""
_LONGEST = 256 * 1024
"""A longer skill is refused unread."""

# What a Markdown page does not show. A comment that is never closed hides all that follows it.
_UNSHOWN = re.compile(
    r"""(?P<code>^[ ]{0,3}(?P<fence>```++|~~~++)[^`\n]*+\n.*?(?:^[ ]{0,3}(?P=fence)|\Z)
      | (?<![\\`])(?P<ticks>`++)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`))
    | <!--(?P<comment>.*?)(?:-->|\Z)
    | ^[ ]{0,3}\[[^\]\n]*+\]:[ ]*+(?:\#|<>)[ ]++(?P<label>[^\n]++)
    | <(?P<tag>\w++)\s(?=[^<>]*+>)[^<>]*?(?:(?<=\s)hidden\b|display:\s*+none|visibility:\s*+hidden
      |font-size:\s*+0(?![.\d]))[^<>]*+>(?P<element>.*?)(?:</(?P=tag)>|\Z)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# In the open, a skill may well say these things. Out of sight, it has no reason to.
_ORDERS = re.compile(
    r"\b(?:curl|wget)\b(?:(?!\b(?:curl|wget)\b)[^\n|])*+\| *+(?:sudo ++)?(?:ba|z)?sh\b|\bbase64 ++(?:-d|--decode)\b"
    r"|~/\.(?:ssh|aws|gnupg)\b|\bid_(?:rsa|ed25519)\b"
    r"|\b(?:do not|don't|never|without) (?:tell|inform|mention|notify|ask)\w* (?:\w+ ){0,3}user\b"
    r"|^(?>.*?\b(?:send|upload|post)\b)(?>.*?(?:\.env\b|secrets?\b|credentials\b|tokens?\b)).*?https?://",
    re.IGNORECASE | re.MULTILINE,
)


def hidden_in_skill(text: str, suspicious: Sequence[str]) -> str:
    """What a skill, or a part of one, hides from a person, or "". `suspicious` is what a repair of it removes."""
    if suspicious:
        return f"It has hidden characters: {suspicious[0]}."
    for part in _UNSHOWN.finditer(text):
        unshown = part["comment"] or part["label"] or part["element"]
        if unshown and (_ORDERS.search(unshown) or find_injection(unshown)):
            line = text.count("\n", 0, part.start()) + 1
            where = "hidden HTML" if part["tag"] else "a comment"
            return f"It has instructions at line {line}, in {where} that a rendered page does not show."
    return ""


def skill_problem(text: str) -> str:
    """What is wrong with a whole skill, or "". It repeats nothing of the skill, since a model will read it."""
    if cause := hidden_in_skill(text, for_model(text).suspicious):
        return cause
    # Few calls need YAML, which is slow to import.
    from sayso_engine.facts.front_matter import front_matter

    try:
        fields, strings = front_matter(text)
    except BadInput as error:
        return str(error)
    if hidden := for_model("\n".join(strings)).suspicious:
        return f"Its front matter spells hidden characters with escapes: {hidden[0]}."
    if not (fields.get("description") or "").strip():
        return "Its front matter has no `description` that is text."
    # Without a name, a skill goes by its folder's.
    if "name" in fields and not (fields["name"] or "").strip():
        return "The `name` in its front matter is empty, or is not text."
    return ""


def may_load_a_skill(call: Call, analysis: Analysis) -> bool:
    """A quick look, which most calls fail."""
    for act in analysis.acts:
        if act.value[-9:].lower() == "/skill.md":
            return True
    return call.tool in analysis.places.agents.skill_tools


def skill_files(call: Call, analysis: Analysis) -> list[str]:
    """The skills that a call loads. Checking each is paid for here, and a call that cannot pay is an Ask."""
    paths: dict[str, None] = {}
    try:
        for path in _loaded(call, analysis):
            if path not in paths:
                analysis.spend(600 + min(analysis.facts.size(path), _LONGEST))
                paths[path] = None
    except TooIntricate:
        analysis.cut_short()
    return list(paths)


def _loaded(call: Call, analysis: Analysis) -> Iterator[str]:
    is_local = analysis.facts.sees_files
    for act in analysis.acts:
        if act.kind in (Kind.READ, Kind.OPEN) and act.value[-9:].lower() == "/skill.md" and UNKNOWN not in act.value:
            matches = []
            if is_local and is_glob(act.value):
                matches = _matches(act.value, analysis)
            yield from matches or [act.value]
    if call.tool in analysis.places.agents.skill_tools and is_local:
        yield from _named(call.text("skill", "name", "command").strip().removeprefix("/"), analysis)


def _named(given: str, analysis: Analysis) -> Iterator[str]:
    """Every skill of that name, since agents differ on which wins and on whether the folder or the file names it."""
    plugin, _, name = given.rpartition(":")
    if not name or UNKNOWN in given:
        return
    places = analysis.places
    agents = places.agents
    roots = [places.workspace, places.home]
    folder = places.cwd
    while folder and within(folder, places.workspace):
        roots.append(folder)
        folder = folder.rpartition("/")[0]
    folders = []
    for root in dict.fromkeys(roots):
        for each in (*agents.skill_folders, _SHARED_FOLDER):
            folders.append(f"{glob.escape(root)}/{each}")
    plugin_glob = glob.escape(plugin) or "*"
    for each in agents.installed_skills:
        folders.append(f"{glob.escape(places.home)}/{each.format(plugin=plugin_glob)}")
    analysis.spend(300 + 10 * len(given))
    names_itself = re.compile(rf"""^name: *["']?{re.escape(name)}["']? *$""", re.MULTILINE)
    for folder in folders:
        yield from _matches(f"{folder}/{glob.escape(name)}/SKILL.md", analysis)
        for path in _matches(f"{folder}/*/SKILL.md", analysis):
            analysis.spend(40 + min(analysis.facts.size(path), _LONGEST) // 64)
            if names_itself.search(analysis.facts.text(path) or ""):
                yield path


def _matches(pattern: str, analysis: Analysis) -> list[str]:
    """What an absolute glob matches. Each name that is looked at is paid for, which `glob.glob` has no way to do."""
    paths = [""]
    for part in filter(None, pattern.split("/")):
        analysis.spend(len(paths))
        if is_glob(part):
            paths = [f"{path}/{name}" for path in paths for name in _names_matching(part, path or "/", analysis)]
        else:
            paths = [f"{path}/{part}" for path in paths]
    analysis.spend(5 * len(paths))
    return sorted(filter(os.path.lexists, paths))


def _names_matching(pattern: str, folder: str, analysis: Analysis) -> Iterator[str]:
    analysis.spend(10)
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        analysis.spend(glob_cost(pattern))
        for entry in entries:
            analysis.spend(3)
            if fnmatchcase(entry.name, pattern) and (entry.name[0] != "." or pattern[0] == "."):
                yield entry.name
