"""Programs that work on files and on their text."""
