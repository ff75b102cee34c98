"""A team's day, over real processes, with Slack and Telegram."""

import asyncio
import csv
import io
import json

import pytest

from channel_contracts.waiting import until
from sayso_channels import Action
from tests.support.machine import payload, table

pytestmark = pytest.mark.slow

POLICY = """
[[route]]
match = ["topic:prod-*", "Bash(terraform apply*)"]
group = "sre"
quorum = 2
timeout = "30m"
"""


@pytest.fixture
async def telegram(phone, machine, slack):
    machine.configure(table("channels.team", slack.config()), table("channels.phones", phone.config()))
    machine.home.policy.write_text(POLICY)
    await machine.up()
    return phone


async def token(machine, name, **more):
    return (await machine.admin("POST", "tokens", {"name": name, **more}))["token"]


async def test_two_of_three_approve_a_deploy_and_nobody_else_counts(machine, slack, telegram):
    ana, bo, cy = [await slack.enrol(machine, name, groups=["sre"]) for name in ("ana", "bo", "cy")]
    anas_phone, bos_phone, eve = [await telegram.enrol(machine, name) for name in ("ana", "bo", "eve")]
    laptop = await token(machine, "anas-laptop", person="ana")
    deploy = await machine.start("ask", "Deploy 4.2?", "--topic", "prod-eu", "--json", SAYSO_TOKEN=laptop)
    code = (await machine.pending())["code"]
    card = await slack.shows(bo, code, "0 of 2", "Requested by ana", "Needs 2 from sre")
    on_phone = await telegram.shows(bos_phone, code)
    assert Action.GRANT not in card.buttons

    for chat, account in ((slack, ana), (telegram, anas_phone)):
        await chat.say(account, f"allow {code}")
        await chat.shows(account, f"{code} is your own request")
    await telegram.say(eve, f"allow {code}")
    await telegram.shows(eve, f"{code} is for other people", "from sre")
    await slack.tap(bo, card, Action.ALLOW)
    await telegram.shows(bos_phone, "Expires", "1 of 2: bo")
    await telegram.tap(bos_phone, on_phone, Action.ALLOW)
    await telegram.shows(bos_phone, "each person counts once", "1 of 2: bo")
    owner = await machine.cli("allow", code)
    assert owner.code == 1
    assert "for other people" in owner.err
    assert deploy.alive is True

    await slack.tap(cy, await slack.shows(cy, code, "1 of 2: bo"), Action.ALLOW)
    done = await deploy.done()
    assert done.code == 0
    assert [vote["person"] for vote in done.json["votes"]] == ["bo", "cy"]
    await telegram.shows(bos_phone, "Allowed by bo, cy")
    refused = [(each["person"], each["cause"]) for each in await machine.records("vote.refused")]
    assert refused == [
        ("ana", "barred"),
        ("ana", "barred"),
        ("eve", "ineligible"),
        ("bo", "repeated"),
        ("owner", "ineligible"),
    ]
    [record] = await machine.records("ask.closed")
    [loaded] = await machine.records("policy.loaded")
    assert record["requester"] == "ana"
    assert record["route"] == "route 1"
    assert record["policy"] == loaded["policy"]
    assert {each["channel"]: each["to"] for each in record["deliveries"]} == {"team": ["bo", "cy"], "phones": ["bo"]}


async def test_removing_a_person_ends_all_that_was_theirs(machine, slack):
    machine.home.policy.write_text(POLICY)
    await machine.up()
    ana, bo = [await slack.enrol(machine, name, groups=["sre"]) for name in ("ana", "bo")]
    anas_token = await token(machine, "anas", role="approver", person="ana")
    unused = (await machine.admin("POST", "pairing-codes", {"person": "ana"}))["code"]

    hook = await machine.hook(payload("rm -r ~/a"))
    await slack.tap(ana, await slack.shows(ana, "rm -r ~/a", "this exact call"), Action.GRANT)
    await hook.done()
    decision, reason = (await (await machine.hook(payload("rm -r ~/a"))).done()).decision
    assert decision == "allow"
    assert "ana's grant" in reason
    assert [(g["person"], g["uses_left"]) for g in (await machine.cli("grants", "--json")).json] == [("ana", 19)]

    await machine.hook(payload("terraform apply"))
    code = (await machine.pending())["code"]
    assert "1 of 2: ana" in (await machine.cli("allow", code, SAYSO_TOKEN=anas_token)).out
    await slack.shows(bo, code, "1 of 2: ana")
    [review] = [each for each in (await machine.cli("people", "--json")).json if each["name"] == "ana"]
    assert review["groups"] == ["sre"]
    assert review["tokens"][0]["name"] == "anas"
    assert review["accounts"][0]["enrolled_by"] == "owner"
    assert review["last_answer_at"]

    assert (await machine.cli("people", "remove", "ana")).code == 0
    await slack.shows(bo, code, "0 of 2")
    assert await machine.admin("GET", "grants") == []
    assert (await machine.http("GET", "/v1/admin/asks", token=anas_token))[0] == 401
    await slack.say(ana, f"pair {unused}")
    await slack.shows(ana, "wrong, used or expired")
    await machine.hook(payload("rm -r ~/a"))
    await machine.pending(2)


async def test_groups_aliases_and_grants_from_the_command_line(running):
    machine = running
    machine.home.policy.write_text('[[route]]\ngroup = "sre"\n')
    await until(lambda: "Reloaded" in machine.sayso.err)
    bos_token = await token(machine, "bos", role="approver", person="bo")
    edited = await machine.cli("people", "edit", "bo", "--group", "sre", "--alias", "github:bo", "--json")
    assert edited.json["groups"] == ["sre"]
    assert edited.json["aliases"] == ["github:bo"]
    slip = await machine.cli("people", "edit", "bo", "--remove-group", "ser")
    assert slip.code == 2
    assert "Did you mean 'sre'" in slip.err
    assert (await machine.http("POST", "/v1/asks", {"title": "Go?", "requester": "github:bo"}))[1]["barred"] == ["bo"]

    run = await machine.start("run", "--ask", "--", "true")
    code = (await machine.pending())["code"]
    assert (await machine.http("POST", f"/v1/admin/asks/{code}/votes", {"choice": "allow"}))[0] == 403
    assert [each["account"] for each in await machine.records("vote.refused")] == ["local"]
    assert "Granted for 30m" in (await machine.cli("allow", code, "--for", "30m", SAYSO_TOKEN=bos_token)).out
    assert (await run.done()).code == (await machine.cli("run", "--ask", "--", "true")).code == 0
    assert (await machine.cli("grants", "revoke", code)).code == 0
    assert [each["by"] for each in await machine.records("grant.revoked")] == ["owner"]
    assert await machine.admin("GET", "grants") == []


async def test_escalation_brings_its_group_the_card_and_rooms_only_means_no_dm(machine, slack):
    machine.configure(table("channels.team", slack.config() | {"rooms": [slack.room]}))
    machine.home.policy.write_text(
        '[[route]]\nmatch = "topic:quiet"\ndm = false\n'
        '[[route]]\ngroup = "sre"\nescalate = { after = "1s", group = "leads" }\n'
    )
    await machine.up()
    ana = await slack.enrol(machine, "ana", groups=["sre"])
    di = await slack.enrol(machine, "di", groups=["leads"])
    quiet = (await machine.http("POST", "/v1/asks", {"title": "Quietly?", "topic": "quiet", "detached": True}))[1]
    loud = (await machine.http("POST", "/v1/asks", {"title": "Loudly?", "detached": True}))[1]
    await slack.shows(ana, loud["code"], "Escalated: leads")
    await slack.tap(di, await slack.shows(di, loud["code"]), Action.ALLOW)
    await slack.shows(ana, "Allowed by di")
    assert (await machine.pending())["deliveries"][0]["to"] == [f"room {slack.room}"]
    assert not [each for each in await slack.shown(ana.place) if quiet["code"] in each.text]


async def test_two_deploys_approved_at_once_each_export_with_their_own_people(running):
    machine = running
    people = {"eu": ("ana", "bo"), "us": ("cy", "di")}
    asks = {}
    approvers = {}
    for region, (requester, approver) in people.items():
        caller = await token(machine, f"ci-{region}", person=requester)
        approvers[region] = await token(machine, approver, role="approver", person=approver)
        machine.home.policy.write_text("[[route]]\nself_approval = false\n")
        asks[region] = (await machine.http("POST", "/v1/asks", {"title": f"Deploy {region}"}, token=caller))[1]

    async def approve(region):
        vote = {"choice": "allow", "reason": f"=ticket-{region}"}
        path = f"/v1/admin/asks/{asks[region]['code']}/votes"
        return (await machine.http("POST", path, vote, token=approvers[region]))[1]

    closed = dict(zip(people, await asyncio.gather(*map(approve, people)), strict=True))
    day = ("log", "--since", "1d", "--verdict", "allow")
    records = [json.loads(line) for line in (await machine.cli(*day, "--json")).out.splitlines()]
    rows = list(csv.DictReader(io.StringIO((await machine.cli(*day, "--csv")).out)))
    assert len(records) == len(rows) == 2
    for region, (requester, approver) in people.items():
        [record] = [each for each in records if each["title"] == f"Deploy {region}"]
        [vote] = record["votes"]
        assert record["requester"] == requester
        assert vote["person"] == approver
        assert vote["reason"] == f"=ticket-{region}"
        assert record["created"] == asks[region]["created"]
        assert vote["at"] == closed[region]["closed"]
        [row] = [each for each in rows if each["title"] == f"Deploy {region}"]
        assert row["requester"] == requester
        assert row["reason"] == f"'=ticket-{region}"
        assert approver in row.values()
