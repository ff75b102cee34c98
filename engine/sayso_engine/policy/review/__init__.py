"""Finds the rules that do not do what their author will expect. No verdict depends on it."""
