"""How each kind of pattern in a rule is compared with a call."""
