"""Untrusted text: cleaning it, masking its secrets, showing its hidden characters, and sealing it."""
