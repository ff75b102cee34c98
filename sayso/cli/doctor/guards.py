"""The classifier and the sandbox, each started for real."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from sayso.agents.hooks.sandbox_setup import configured_request
from sayso.cli.doctor.checks import Check, State, failure_from, ok, skipped, warning
from sayso.cli.doctor.installation import Installation
from sayso.sandbox import runner
from sayso.sandbox.errors import NotRun
from sayso.sandbox.policy import Policy
from sayso_base.errors import BadInput
from sayso_engine.classifier.settings import ClassifierSettings
from sayso_engine.classifier.stages import Classifier, ClassifierFailed

_SAMPLE = "This is a test from sayso doctor."
_CURE = "Check [classifier] in config.toml."


def classifier(found: Installation) -> Iterator[Check]:
    """Checks the classifier: by what a running gateway reports, or else by screening a sample here."""
    if problem := _gateway_problem(found):
        yield failure_from("classifier", problem, _CURE)
    elif found.why_not_here or not found.config:
        yield skipped("classifier", found.why_not_here)
    else:
        yield asyncio.run(_try(found.config.classifier))


def _gateway_problem(found: Installation) -> str | None:
    if not found.status:
        return None
    for role in found.status["roles"]:
        if role["role"] == "gateway" and role["problem"]:
            return str(role["problem"])
    return None


async def _try(settings: ClassifierSettings) -> Check:
    async with Classifier(settings) as stages:
        try:
            await stages.first(_SAMPLE)
            if stages.judges_content or stages.judges_calls:
                await stages.score_content(_SAMPLE, "prompt")
        except ClassifierFailed as error:
            return failure_from("classifier", error, _CURE)
        return ok("classifier", f"It works: {stages.summary}.")


def sandbox(found: Installation) -> Iterator[Check]:
    """Checks that a sandbox can be started on this machine."""
    if runner.backend.surrounding():  # type: ignore[attr-defined]
        text = "This ran inside the sandbox, which hides Sayso's files, so what is said above may be wrong."
        yield warning("sandbox", text, "Run `sayso doctor` in a terminal of your own.")
        return
    if not found.config:
        yield skipped("sandbox", "It takes a config that loads.")
        return
    mode = found.config.sandbox.mode
    if mode == "off":
        yield warning("sandbox", "Its mode is off, so nothing is contained.", "Take out sandbox.mode.")
        return
    try:
        problem = runner.problem(Policy(configured_request()))
    except (NotRun, BadInput) as error:
        yield skipped("sandbox", f"It cannot be tried from this folder. {error}")
        return
    if not problem:
        yield ok("sandbox", f"{runner.BACKEND} works.")
        return
    check = failure_from("sandbox", problem, "Install it, or set sandbox.mode.")
    # Nothing uses the sandbox unasked, so its lack fails only those who have asked.
    is_wanted = "sandbox" in found.toml or found.is_sandbox_hooked
    if is_wanted and mode == "required":
        yield check
    else:
        yield replace(check, state=State.WARNING)
