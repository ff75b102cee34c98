"""A file that a program printed, such as a plan or a diff, as people are to read it."""

import re

from sayso_base.text.masking import mask_file

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")


def readable(text: str) -> str:
    """The text masked, and without the colour codes and CRs that would be spelt out on every line.

    A first line says what was left out. A script keeps both, since they change what a shell does with it.
    """
    if text.startswith("#!"):
        return mask_file(text)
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
    if left_out:
        return f"⟨Shown without {' or '.join(left_out)}⟩\n{text}"
    return text
