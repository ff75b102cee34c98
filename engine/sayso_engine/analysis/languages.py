"""The languages that scripts are written in, and how to tell a file's."""

import re

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "mksh"})
_OTHER_LANGUAGES = frozenset({"python", "node", "ruby", "perl", "php", "lua", "pwsh", "osascript"})
_SHEBANG = re.compile(r"#!\s*(?:\S*/)?(?:env\s+(?:-S\s+)?)?([a-z]+)")
_BY_SUFFIX = {
    **dict.fromkeys(("", "sh", "bash", "zsh"), "sh"),
    **dict.fromkeys(("js", "mjs", "cjs", "ts"), "node"),
    "py": "python",
    "rb": "ruby",
    "pl": "perl",
}


def language_of(path: str, text: str) -> str:
    """The language of a file's text: "sh", another that we know, or ""."""
    if shebang := _SHEBANG.match(text):
        if shebang[1] in SHELLS:
            return "sh"
        if shebang[1] in _OTHER_LANGUAGES:
            return shebang[1]
        return ""
    suffixes = path.rpartition("/")[2].partition(".")[2]
    return _BY_SUFFIX.get(suffixes.rpartition(".")[2], "")
