"""What a program gets back of its own Asks: their metadata, and a list of them."""

import json

from sayso_approvals.stores import caller_asks
from tests.support.enrolled import records
from tests.support.receipts import allowed, enrol_all


async def titles(machine, query="", **more):
    """Those of each page."""
    pages = []
    before = ""
    while True:
        status, page, _ = await machine.http("GET", f"/v1/asks?before={before}&{query}", **more)
        assert status == 200, page
        pages.append([ask["title"] for ask in page["asks"]])
        before = page["next"]
        if not before:
            return pages


async def test_metadata_comes_back_and_the_log_masks_it_by_name_too(served, approvals):
    secret = "ghp_" + "a1B2" * 9
    metadata = {"order": 4411, "urgent": True, "resume_token": "abcdef123456", "nothing": None}
    ask = await allowed(served, approvals, metadata=metadata | {"slip": secret})
    assert secret not in ask["metadata"].pop("slip")
    assert ask["metadata"] == metadata
    [record] = await records(approvals, "ask.opened")
    assert record["metadata"]["order"] == 4411
    assert "abcdef123456" not in json.dumps(record)


async def test_a_caller_lists_its_own_asks_newest_first(served, approvals):
    await enrol_all(approvals, "ana")
    token, _ = await approvals.tokens.create("shop", by="test")
    await allowed(served, approvals, title="another's")
    await allowed(served, approvals, "ana", token=token, title="a", topic="refund-eu")
    await allowed(served, approvals, token=token, title="b", topic="refund-us")
    await allowed(served, approvals, token=token, title="c")
    assert await titles(served, token=token) == [["c", "b", "a"]]
    assert await titles(served, "limit=2", token=token) == [["c", "b"], ["a"]]
    assert await titles(served, "state=pending", token=token) == [["c", "b"]]
    assert await titles(served, "topic=Refund-*&state=allowed", token=token) == [["a"]]
    assert await titles(served) == [["another's"]]


async def test_the_work_for_a_page_is_bounded_and_the_next_goes_on_from_there(served, approvals, monkeypatch):
    monkeypatch.setattr(caller_asks, "_MOST_READ", 2)
    for title in "abcde":
        await allowed(served, approvals, title=title, topic=title)
    assert await titles(served, "topic=a") == [[], [], ["a"]]


async def test_a_bad_filter_is_an_error_and_not_an_empty_list(served):
    for query in ("state=open", "limit=0", "limit=201", "limit=x", "before=yesterday"):
        status, problem, _ = await served.http("GET", f"/v1/asks?{query}")
        assert status == 400
        assert query.partition("=")[0] in problem["detail"]
