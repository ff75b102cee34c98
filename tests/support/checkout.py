"""Where tests find the files around them."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
FIXTURES = CHECKOUT / "tests" / "fixtures"
SUPPORT = CHECKOUT / "tests" / "support"
SHARED = CHECKOUT.parent / "shared"
"""Data that is kept beside the checkout and out of it. A test that reads it skips when it is absent."""
