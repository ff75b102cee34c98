"""The built-in rules: their TOML, the conditions that it is written in, and what is dangerous in sequence."""
