"""The console shows what a call will do where its own text does not tell. Set SCREENSHOTS to a folder to see it."""

import os

import pytest
from playwright.async_api import expect

from tests.support.consoles import call, link_for
from tests.support.kubeconfigs import kubeconfig, write_kubeconfig

pytestmark = pytest.mark.browser


@pytest.fixture
def project(served):
    folder = served.folder / "project"
    (folder / ".git").mkdir(parents=True)
    (folder / "x.sh").write_text('#!/bin/sh\nDATA=/srv/data\nmake\ngit push --force origin main\nrm -r "$DATA/old"\n')
    (folder / "db.yml").write_text("host: db\npassword: old-value-1\npool: 5\ntimeout: 30\n")
    return folder


@pytest.fixture
async def phone(served, sign_in):
    return await sign_in(await link_for(served), width=390, has_touch=True, is_mobile=True)


async def opened(page, pending):
    await page.locator(".asks a", has_text=pending["code"]).click()
    await expect(page.locator(".ask .meta")).to_contain_text(pending["code"])


async def fits(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        await page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def test_the_stakes_are_in_the_queue_and_above_the_command(served, project, phone):
    write_kubeconfig(served.folder, kubeconfig("prod"))
    pending = await call(served, "kubectl delete pod web-0", cwd=str(project), home=str(served.folder))
    [stake] = pending["stakes"]
    await expect(phone.locator(".asks a")).to_contain_text(stake)
    assert await fits(phone, "stakes-queue")
    await opened(phone, pending)
    await expect(phone.locator(".request")).to_contain_text(f"At stake{stake}kubectl delete pod web-0")
    assert await fits(phone, "stakes")


async def test_a_scripts_flagged_lines_are_on_its_page_and_in_a_trial(served, project, phone):
    await opened(phone, await call(served, "bash x.sh", cwd=str(project)))
    await expect(phone.locator(".request")).to_contain_text("Flagged in the script x.sh:git push --force origin main")
    await expect(phone.locator(".request")).to_contain_text("rm -r /srv/data/old")
    assert await fits(phone, "script")

    await phone.goto(f"{served.url}/console/#/policy")
    await phone.get_by_label("Command", exact=True).fill(f"bash {project}/x.sh")
    await phone.get_by_label("Command", exact=True).press("Enter")
    await expect(phone.locator(".trial")).to_contain_text("x.sh:git push --force origin main")
    assert await fits(phone, "trial")


async def test_a_write_is_drawn_against_the_file_that_it_replaces(served, project, phone):
    write = {"file_path": str(project / "db.yml"), "content": "host: db\npassword: new-value-2\npool: 5\nssl: true\n"}
    await opened(phone, await call(served, "", tool="Write", input=write, cwd=str(project), min_verdict="ask"))
    await expect(phone.locator(".diff .removed")).to_have_text(["\u2212password: [masked]", "\u2212timeout: 30"])
    await expect(phone.locator(".diff .added")).to_have_text(["+password: [masked]⟨changed⟩", "+ssl: true"])
    await expect(phone.locator(".request")).to_contain_text("It replaces the file that is there")
    await expect(phone.locator(".request")).to_contain_text("It changes the secret after “password”.")
    await expect(phone.locator(".request")).not_to_contain_text("-value-")
    assert await fits(phone, "write")
