"""The Redis that `sayso up` runs for people who have none."""
