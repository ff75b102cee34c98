"""Every look at the caller's disk."""
