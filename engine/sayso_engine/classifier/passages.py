"""Cuts long text for a model that reads only so much at once."""

LONGEST = 1_000_000
"""The characters that a decision model is given at most."""


def cut(text: str, size: int, overlap: int) -> list[str]:
    """Every stretch of up to `overlap` characters is whole in at least one passage."""
    return [text[start : start + size] for start in range(0, max(1, len(text) - overlap), size - overlap)]
