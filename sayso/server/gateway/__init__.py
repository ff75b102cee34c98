"""The HTTP front door, on a unix socket and on TCP."""
