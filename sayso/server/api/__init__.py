"""What the routes of the gateway and of the console are made of. Start at `routes.py`."""
