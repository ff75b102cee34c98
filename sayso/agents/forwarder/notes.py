"""Where one run of the hook leaves a note for a later one. The hook runs a copy, in the home."""

import posix


def places_for_note(name: str) -> tuple[str, str]:
    """The paths to try: one in the home, and one in /tmp for a hook that cannot write there, as in the sandbox."""
    return name, f"/tmp/sayso-{name}-{posix.getuid()}"
