"""The one way in which a stage fails."""

from sayso_base.errors import SaysoError


class ClassifierFailed(SaysoError):
    """A stage gave no usable answer. This is never a pass."""
