"""`sayso`, with Slack's pacing off, so that what is measured is Sayso and not the platform's limits."""

from dataclasses import replace

from sayso.cli import main
from sayso_channels import worker
from sayso_channels.outbox import Outbox

if __name__ == "__main__":
    vars(worker)["Outbox"] = lambda traits: Outbox(replace(traits, pace=0))
    main()
