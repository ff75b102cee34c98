"""What each program does with its arguments. `table.py` says which module knows which program."""
