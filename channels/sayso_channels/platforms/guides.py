"""Every built-in platform's set-up guide, for the wizard and the console. Each is written beside its adapter."""

from sayso_channels.api.guide import Field, Guide
from sayso_channels.platforms.registry import built_in_guides

__all__ = ["GUIDES", "Field", "Guide"]

GUIDES = built_in_guides()
"""By channel type, in the order in which they are offered."""
