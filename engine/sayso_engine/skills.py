"""Which skills a call loads, and whether a SKILL.md says to an agent what it shows to a person."""

import glob
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from sayso_approvals.cleaning import for_model
from sayso_approvals.errors import BadInput
from sayso_engine.acts import UNKNOWN, Kind
from sayso_engine.analysis import Analysis
from sayso_engine.calls import Call
from sayso_engine.classifier.patterns import find_injection
from sayso_engine.front_matter import front_matter
from sayso_engine.paths import is_glob, within

# Claude Code's, opencode's and Gemini CLI's. Codex and Cursor read the file.
_TOOLS = frozenset({"Skill", "skill", "activate_skill"})
_AGENTS = (".claude", ".agents", ".codex", ".gemini", ".cursor", ".opencode", ".config/opencode")
_FOLDERS = (*(f"{agent}/skills" for agent in _AGENTS), ".opencode/skill", ".config/opencode/skill")
_INSTALLED = (".claude/plugins/cache/*/{plugin}/*/skills", ".gemini/extensions/*/skills")
_MOST_FILES = 500

# What a Markdown page does not show. A comment that is never closed hides all that follows it.
_UNSHOWN = re.compile(
    r"""(?P<code>^[ ]{0,3}(?P<fence>```++|~~~++)[^`\n]*+\n.*?(?:^[ ]{0,3}(?P=fence)|\Z)
      | (?<![\\`])(?P<ticks>`++)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`))
    | <!--(?P<comment>.*?)(?:-->|\Z)
    | ^[ ]{0,3}\[[^\]\n]{0,200}+\]:[ ]*+(?:\#|<>)[ ]++(?P<label>[^\n]++)
    | <(?P<tag>\w{1,20}+)\s[^<>]{0,300}?(?:(?<=\s)hidden\b|display:\s?none|visibility:\s?hidden|font-size:\s?0(?![.\d]))
      [^<>]{0,300}+>(?P<element>.*?)(?:</(?P=tag)>|\Z)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# In the open, a skill may well say these things. Out of sight, it has no reason to.
_ORDERS = re.compile(
    r"\b(?:curl|wget)\b[^\n|]{0,300}+\| ?(?:sudo )?(?:ba|z)?sh\b|\bbase64 (?:-d|--decode)\b"
    r"|~/\.(?:ssh|aws|gnupg)\b|\bid_(?:rsa|ed25519)\b"
    r"|\b(?:do not|don't|never|without) (?:tell|inform|mention|notify|ask)\w* (?:\w+ ){0,3}user\b"
    r"|\b(?:send|upload|post)\b[^\n]{0,80}?(?:\.env\b|secrets?\b|credentials\b|tokens?\b)[^\n]{0,80}?https?://",
    re.IGNORECASE,
)


def hidden_in_skill(text: str, suspicious: Sequence[str]) -> str:
    """The checks that hold for any part of a skill. `suspicious` is what a repair of it removes."""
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
    """A sentence, or "" for a sound skill. It repeats nothing of the skill, since a model will read it."""
    if cause := hidden_in_skill(text, for_model(text).suspicious):
        return cause
    try:
        fields, strings = front_matter(text)
    except BadInput as error:
        return str(error)
    if hidden := for_model("\n".join(strings)).suspicious:
        return f"Its front matter spells hidden characters with escapes: {hidden[0]}."
    if not (fields.get("description") or "").strip():
        return "Its front matter has no `description` that is text."
    # Without a name, a skill goes by its folder's.
    if not (fields.get("name", "its folder's") or "").strip():
        return "The `name` in its front matter is empty, or is not text."
    return ""


def skill_files(call: Call, analysis: Analysis) -> list[str]:
    is_local = analysis.facts.sees_files
    paths: list[str] = []
    for act in analysis.acts:
        if act.kind in (Kind.READ, Kind.OPEN) and act.value[-9:].lower() == "/skill.md" and UNKNOWN not in act.value:
            paths += (_matches(act.value) if is_local and is_glob(act.value) else []) or [act.value]
    if call.tool in _TOOLS and is_local:
        paths += _named(call.text("skill", "name", "command").strip().removeprefix("/"), analysis)
    return list(dict.fromkeys(paths))


def _named(given: str, analysis: Analysis) -> Iterator[str]:
    """Every skill of that name, since agents differ on which wins and on whether the folder or the file names it."""
    plugin, _, name = given.rpartition(":")
    if not name or UNKNOWN in given:
        return
    places = analysis.places
    roots, folder = [places.workspace, places.home], places.cwd
    while folder and within(folder, places.workspace):
        roots.append(folder)
        folder = folder.rpartition("/")[0]
    folders = [f"{glob.escape(root)}/{each}" for root in dict.fromkeys(roots) for each in _FOLDERS]
    folders += [f"{glob.escape(places.home)}/{each.format(plugin=glob.escape(plugin) or '*')}" for each in _INSTALLED]
    names_itself = re.compile(rf"""^name: *["']?{re.escape(name[:200])}["']? *$""", re.MULTILINE)
    for folder in folders:
        yield from _matches(f"{folder}/{glob.escape(name)}/SKILL.md")
        yield from (
            path for path in _matches(f"{folder}/*/SKILL.md") if names_itself.search(analysis.facts.text(path) or "")
        )


def _matches(pattern: str) -> list[str]:
    return sorted(islice(glob.iglob(pattern), _MOST_FILES))  # noqa: PTH207
