"""Sayso puts an agent's risky calls before people, and waits for their answer.

Only what this module exports is public. The modules beside it are not.
"""

from sayso.client import Answer, AsyncClient, Client, Denied, Screened, Unreachable, Verified, Vote

__all__ = ["Answer", "AsyncClient", "Client", "Denied", "Screened", "Unreachable", "Verified", "Vote"]
