"""The rows as an SVG: one bar each, against the line of its target."""

from collections.abc import Sequence
from xml.sax.saxutils import escape

from benchmarks.fleet.measures import Row

_LEFT = 370
_UNIT = 260
_STEP = 26


def plot(rows: Sequence[Row]) -> str:
    height = _STEP * len(rows) + 56
    target = _LEFT + _UNIT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="820" height="{height}" fill="#fff"/>',
        '<text x="12" y="22" font-weight="bold">Share of each target used (shorter is better)</text>',
        f'<text x="{target}" y="32" text-anchor="middle" fill="#555">target</text>',
    ]
    for number, row in enumerate(rows):
        y = 42 + number * _STEP
        width = round(_UNIT * min(row.share, 1.5))
        colour = "#2a7d5f" if row.share <= 1 else "#c2410c"
        parts += [
            f'<text x="{_LEFT - 10}" y="{y + 13}" text-anchor="end">{escape(row.measure.replace("`", ""))}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{width}" height="17" fill="{colour}"/>',
            f'<text x="{_LEFT + width - 6}" y="{y + 13}" text-anchor="end" fill="#fff">{row.share:.0%}</text>',
        ]
    parts.append(f'<path d="M{target} 37V{height - 12}" stroke="#555" stroke-dasharray="4 3"/></svg>')
    return "\n".join(parts) + "\n"
