"""The rigs that tests share: a machine with its own home, real servers, stand-ins for remote platforms, and data."""
