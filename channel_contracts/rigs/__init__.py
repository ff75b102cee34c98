"""Every module here lists its rigs in `RIGS`."""
