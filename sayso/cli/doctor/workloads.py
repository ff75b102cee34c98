"""Whether each workload's tokens can be checked, and whether whoever sets one off is kept from approving it."""

import asyncio
from collections.abc import Iterator, Mapping
from pathlib import Path

from sayso.cli.doctor.approvers import names_of
from sayso.cli.doctor.checks import Check, failure, failure_from, ok, skipped, warning
from sayso.cli.doctor.installation import Installation
from sayso.config.workloads import Workload
from sayso.server.oidc.discovery import Discovery
from sayso_approvals.model.asks import Route
from sayso_approvals.model.roster import Person, Roster
from sayso_base.errors import IssuerDown


def workloads(found: Installation) -> Iterator[Check]:
    """For each of the config's workloads, its issuer's keys, its topics and its requester."""
    if found.config is None or found.is_guest:
        return
    tables = found.config.workloads
    problems = asyncio.run(_key_problems(tables, found.home.path))
    for name, workload in tables.items():
        subject = f"workload {name}"
        if problem := problems[workload.key_source]:
            yield failure_from(subject, problem, "Check its table.")
        else:
            yield ok(subject, f"The keys of {workload.issuer} can be had.")
        if workload.topics is None:
            text = "It has no `topics`, so its jobs may ask on any route."
            yield warning(subject, text, 'Limit it, as with topics = ["prod-*"].')
        if not workload.requester:
            text = "It has no `requester`, so whoever sets off a job may approve it."
            yield warning(subject, text, 'If its tokens name a person, add one, such as requester = "github:{actor}".')
        elif found.roster is None:
            yield skipped(subject, f"People's aliases were not looked at. {found.why_unseen}")
        else:
            yield from _aliases(subject, workload, found.roster)
        if found.roster and found.roster.token_named(name):
            text = "A token has the same name, so the workload's jobs are refused."
            yield failure(subject, text, f"Rename the workload, or run `sayso token revoke {name}`.")


async def _key_problems(tables: Mapping[str, Workload], folder: Path) -> dict[object, str]:
    """For each source of keys, why it gives none, or ""."""
    sources = {each.key_source: Discovery(each, folder) for each in tables.values()}
    problems = await asyncio.gather(*map(_problem_of, sources.values()))
    return dict(zip(sources, problems, strict=True))


async def _problem_of(discovery: Discovery) -> str:
    try:
        await discovery.keys()
    except IssuerDown as error:
        return str(error)
    return ""


def _aliases(subject: str, workload: Workload, roster: Roster) -> Iterator[Check]:
    kind, colon, _ = workload.requester.partition("{")[0].strip().partition(":")
    if not workload.requester_claims:
        if roster.known_as(workload.requester) is None:
            text = f"Its requester is always {workload.requester}, whom nobody is enrolled as, so nobody is barred."
            yield warning(subject, text, 'Put a claim in braces, as in "github:{actor}", or name someone enrolled.')
    elif not colon:
        text = "Its requester is compared with people's names, so anyone whose login differs can approve their own job."
        yield warning(subject, text, 'Write it as an alias, such as "github:{actor}", and give people theirs.')
    elif unknown := [each for each in roster.eligible(Route()).values() if not _has_alias(each, kind)]:
        text = f"These can answer and have no {kind}: alias, so they could approve their own job: {names_of(unknown)}."
        yield warning(subject, text, f"Run `sayso people edit NAME --alias {kind}:LOGIN` for each.")


def _has_alias(person: Person, kind: str) -> bool:
    return any(alias.partition(":")[0].casefold() == kind.casefold() for alias in person.aliases)
