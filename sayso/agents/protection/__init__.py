"""Puts Sayso into each agent's settings, and takes it out again."""
