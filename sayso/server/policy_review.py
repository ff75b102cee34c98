"""The warnings about a gateway's policy, for the status and the console."""

import asyncio

from sayso_engine.policy.policy import Policy
from sayso_engine.policy.review.rule_warnings import RuleWarning, policy_warnings


class PolicyReview:
    """Reviews each version of the policy once, off the event loop."""

    def __init__(self) -> None:
        self._version = ""
        self._warnings: list[RuleWarning] = []
        self._reviewing = asyncio.Lock()

    async def warnings(self, policy: Policy) -> list[RuleWarning]:
        """The rules of this policy that match nothing or cover everything."""
        async with self._reviewing:
            if policy.version != self._version:
                self._warnings = await asyncio.to_thread(policy_warnings, policy)
                self._version = policy.version
            return self._warnings
