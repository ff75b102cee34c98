"""What the doctor says of workloads, on a real gateway."""

import asyncio

import pytest

from sayso.cli.doctor import examination, files, gateway, workloads
from sayso.cli.doctor.checks import State
from sayso_approvals.stores.people import Edit
from tests.support.enrolled import enrol


@pytest.fixture
def report(served, monkeypatch):
    """The doctor's lines about the workloads in these tables. Looks that have no bearing on them are left out."""
    bearing = (files.config, gateway.gateway, workloads.workloads)
    monkeypatch.setattr(examination, "_LOOKS", [look for look in examination._LOOKS if look in bearing])

    async def report(*tables):
        served.configure(*tables)
        checks = await asyncio.to_thread(list, examination.examine(served.home))
        return [check for check in checks if check.subject.startswith("workload")]

    return report


async def test_people_who_could_approve_their_own_job_are_named_until_they_have_an_alias(report, issuer, approvals):
    assert await report() == []
    await enrol(approvals, "ana")
    await approvals.people.edit("ana", Edit(add_aliases=("gitlab:ana",)), by="test")
    await approvals.people.edit("owner", Edit(add_aliases=("GitHub:boss",)), by="test")
    keys, aliases = await report(issuer.table())
    assert keys.state is State.OK
    assert aliases.state is State.WARNING
    assert aliases.text.endswith("their own job: ana.")
    assert "--alias github:LOGIN" in aliases.cure
    await approvals.people.edit("ana", Edit(add_aliases=("github:ana",)), by="test")
    assert await report(issuer.table()) == [keys]


@pytest.mark.parametrize(
    ("requester", "said"), [(None, "no `requester`"), ("github:actor", "is always"), ("{actor}", "people's names")]
)
async def test_a_workload_with_no_topics_or_no_useful_requester_is_warned_of(report, issuer, requester, said):
    _, topics, unbarred = await report(issuer.table(topics=None, requester=requester))
    assert topics.state is unbarred.state is State.WARNING
    assert "no `topics`" in topics.text
    assert said in unbarred.text


async def test_keys_that_cannot_be_had_and_a_token_of_the_same_name_are_failures(report, issuer, approvals):
    issuer.status = 404
    await approvals.tokens.create("deploys", by="test")
    keys, clash = (check for check in await report(issuer.table()) if check.state is State.FAILURE)
    assert "HTTP 404" in keys.text
    assert "sayso token revoke deploys" in clash.cure
