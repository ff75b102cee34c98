"""What makes a call the same as an earlier one that is spelt otherwise, or that an earlier release judged."""
