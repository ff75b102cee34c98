"""Where one run of the hook leaves a note for a later one. The hook runs a copy, in the home."""

import posix


def places_for_note(name: str) -> tuple[str, str]:
    """In the home, or else where a hook that cannot write there can, as inside the sandbox."""
    return name, f"/tmp/sayso-{name}-{posix.getuid()}"
