"""The plain cases in code of other languages: a call, by its usual name, with a literal argument."""
