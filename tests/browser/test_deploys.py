"""The console shows what a deploy is for, and who must allow it. Set SCREENSHOTS to a folder to see it."""

import os

import pytest
from playwright.async_api import expect

from sayso_approvals.model.asks import Choice
from sayso_approvals.stores.people import Edit
from tests.support.console_pages import MARKUP, PARSED_MARKUP, PHONE, button, opened
from tests.support.consoles import ask, link_for, token_for
from tests.support.enrolled import enrol, open_ask
from tests.support.sample_asks import ACROSS_GROUPS, CLAIMS, DENIAL, deploy

pytestmark = pytest.mark.browser

PLAN = b'  ~ instance_type = "t3.small" -> "t3.large"\n  + password      = "hunter2"\n'


async def test_a_deploy_is_read_and_allowed_across_groups_on_a_phone(served, stores, sign_in, axe):
    for name, group in (("ana", "sre"), ("cy", "security")):
        await enrol(stores, name, groups=[group])
    page = await sign_in(await link_for(served, await token_for(served, "bo", groups=["sre"])), **PHONE)
    subject = deploy(content=PLAN, name=MARKUP, denials=(DENIAL,), proven=CLAIMS, fields={"Subject": "other"})
    pending = await open_ask(stores, subject=subject, route=ACROSS_GROUPS, requester="di")
    await stores.ledger.vote(pending.id, lambda roster: roster.named("ana"), Choice.ALLOW, channel="cli")
    await expect(page.locator(".asks a")).to_contain_text(f"Denied before by bo{subject.artifact.name}")

    await opened(page, {"code": pending.code})
    await expect(page.locator(".denied-before")).to_contain_text("on topic “prod-eu”: “It drops a table”")
    proven = "Proven by its identity tokenWorkloadciRequested bydirepositoryacme/shoprefrefs/heads/main"
    await expect(page.locator(".provenance")).to_have_text(f"Subject (hashed by Sayso){subject.artifact.name}{proven}")
    for words in ('password = "[masked]"', "The caller's field “Subject”other", "Needs 1 from sre and 1 from security"):
        await expect(page.locator(".request")).to_contain_text(words)
    await expect(page.locator(PARSED_MARKUP)).to_have_count(0)

    await button(page, "Allow").click()
    await expect(page.locator(".answer")).to_contain_text("fills no further place: 1 of 2")
    await expect(page.locator(".answer")).to_contain_text("Still wanted: someone from security.")
    await expect(page.locator(".asks a")).to_contain_text("1 of 2")
    if folder := os.environ.get("SCREENSHOTS"):
        await page.screenshot(path=f"{folder}/deploy.png", full_page=True)
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    await page.evaluate(axe)
    assert (await page.evaluate("axe.run('.request')"))["violations"] == []

    await stores.people.edit("ana", Edit(add_groups=("security",)), by="test")
    await expect(page.locator(".answer")).to_contain_text("must press Allow again")
    await button(page, "Allow").click()
    await expect(page.locator(".outcome")).to_contain_text("Allowed by ana, bo")


async def test_a_file_that_cannot_be_read_and_a_freeze_are_said_plainly(served, page):
    pending = await ask(served, "Apply?", topic="prod-eu", file={"name": "tfplan", "content": "UEsAAA=="})
    await opened(page, pending)
    await expect(page.locator(".request")).to_contain_text("It is not text, so nobody can read it here.")
    frozen = await served.cli("freeze", "prod-*", "--reason", "sale")
    assert frozen.code == 0, frozen.err
    await expect(page.locator(".outcome")).to_contain_text("It was not allowed.owner froze prod-*: sale.")
    await expect(page.locator(".asks a")).to_contain_text("Frozen")
