"""A file that a program printed, such as a plan or a diff, as people are to read it."""

import re

from sayso_base.text.masking import mask_file, mask_script
from sayso_base.text.visible import WIDEST_GAP

# After a last `;`, a shell would take the `m` for the start of a command.
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}(?<!;)m")
_LINED_UP = re.compile(r"""^( *+(?:[-+~] )?[\w"./-]++) {2,}+(?== )""", re.MULTILINE)


def readable(text: str) -> str:
    """The text masked, and without the colour codes, CRs and padding that would be spelt out on every line.

    A first line says what was left out. A script keeps all, since they change what a shell does with it.
    """
    if text.startswith("#!"):
        return mask_script(text)
    left_out = []
    # This comes before masking, which a colour code between a name and its value would defeat.
    text, colours = _COLOUR.subn("", text)
    if colours:
        left_out.append("colour codes")
    # Where only some lines end so, as in a diff that changes line ends, that is worth seeing.
    if 0 < text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
        left_out.append("the CR that ends each line")
    text = mask_file(text)
    if any(len(match[0]) - len(match[1]) > WIDEST_GAP for match in _LINED_UP.finditer(text)):
        text = _LINED_UP.sub(r"\1 ", text)
        left_out.append("the spaces that line up its = signs")
    if left_out:
        return f"⟨Shown without {' or '.join(left_out)}⟩\n{text}"
    return text
