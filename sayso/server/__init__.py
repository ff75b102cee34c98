"""A running Sayso: its roles, the gateway, the console and the private Redis. Start at `roles.py`."""
