"""`sayso service`: has systemd or launchd start `sayso up` at login."""
