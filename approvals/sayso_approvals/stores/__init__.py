"""One store for each thing that Redis holds. `all_stores.py` wires them to one connection."""
