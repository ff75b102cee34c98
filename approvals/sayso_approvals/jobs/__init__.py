"""What runs in the background: expiring Asks and sessions, waking callers, and telling of unhealthy channels."""
