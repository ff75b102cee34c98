"""A QR code for a terminal."""

import itertools
import shutil
import sys

import segno

from sayso.cli.wizard.dialogue import has_colour

_HALVES = {(0, 0): " ", (1, 0): "▀", (0, 1): "▄", (1, 1): "█"}
# Black on white whatever the theme is, since some phones cannot read an inverted code.
_PAPER = "\x1b[30;107m{}\x1b[0m"


def drawn(link: str) -> str:
    """The link's QR code, with two of its rows to a line. Empty if this terminal cannot show it."""
    rows = [list(row) for row in segno.make_qr(link, error="l").matrix_iter(border=2)]
    fits = len(rows) + 4 <= shutil.get_terminal_size().columns
    if not (fits and has_colour() and sys.stdout.encoding.lower().startswith("utf")):
        return ""
    blank_row = [0] * len(rows)
    lines = []
    for upper, lower in itertools.zip_longest(rows[::2], rows[1::2], fillvalue=blank_row):
        cells = "".join(_HALVES[halves] for halves in zip(upper, lower, strict=True))
        lines.append("    " + _PAPER.format(cells))
    return "\n".join(lines)
