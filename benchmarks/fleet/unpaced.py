"""`sayso`, with Slack's pacing off and no prompt held back, so that Sayso is measured and not a chat's limits."""

from dataclasses import replace

from sayso.cli import main
from sayso_channels.worker import floods, worker
from sayso_channels.worker.backlog import Limits
from sayso_channels.worker.outbox import Outbox

if __name__ == "__main__":
    vars(worker)["Outbox"] = lambda traits: Outbox(replace(traits, pace=0))
    floods.LIMITS = Limits(session=10**9, caller=10**9, most=10**9)
    main()
