"""The home, its files, and edits to them."""
