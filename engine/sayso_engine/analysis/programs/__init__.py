"""What each program does with its arguments. Each module ends with the programs that it knows, in `HANDLERS`."""
