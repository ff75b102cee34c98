"""Freezes, in the queue, on the Sessions page and in the log."""

import pytest
from playwright.async_api import expect

from tests.support.console_pages import MARKUP, PARSED_MARKUP

pytestmark = pytest.mark.browser


async def test_a_freeze_is_shown_as_text_while_it_stands(served, page):
    await served.admin("POST", "freezes", {"topics": "prod-*", "reason": MARKUP})
    shown = page.locator(".freezes")
    await expect(shown).to_contain_text(f"owner froze prod-*: {MARKUP}")
    await expect(page.locator(PARSED_MARKUP)).to_have_count(0)
    await page.get_by_role("link", name="Sessions").click()
    await expect(page.locator(".sheet .freezes")).to_contain_text("owner froze prod-*")
    await served.admin("DELETE", "freezes?topics=prod-*")
    await expect(shown).to_be_hidden()
    await page.get_by_role("link", name="Activity").click()
    for words in ("owner froze prod-*", "owner lifted the freeze of prod-*"):
        await expect(page.locator(".log")).to_contain_text(words)
