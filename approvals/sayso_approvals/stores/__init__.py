"""One store for each thing that Redis holds. `approvals.py` wires them to one connection."""
