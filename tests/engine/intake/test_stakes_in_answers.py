"""A grant or a pass covers the stakes that people were told of, in a real repository."""

import msgspec
import pytest
from msgspec.structs import replace

from sayso_approvals.model.asks import Ask, Choice
from sayso_engine.model.call_identity import Door
from sayso_engine.model.verdicts import Level
from tests.support.enrolled import records, vote

RESET = "git reset --hard"


@pytest.fixture
def call(team, shop):
    shop.make_busy()

    async def call(command=RESET, **more):
        return await team.call(command, **{"cwd": str(shop.folder), "home": str(shop.home)} | more)

    return call


async def grant_as_format_1(team, shop, ask, found):
    """Gives the grant that format 1 would have stored, had it found these rules and excerpts in the call."""
    exactly = ["s1", ask.subject.host, str(shop.home), str(shop.folder), "Bash", {"command": ask.subject.body}]
    named = msgspec.json.encode([ask.caller_id, "grant", exactly, found, []], order="deterministic")
    offer = replace(ask.offer, name=team.approvals.store.keyring.digest("standing", named))
    await team.store_as(replace(ask, offer=offer, covers=None, effect_refusals=()))
    await team.grant(ask)


async def test_a_grant_covers_its_stakes_and_no_others(team, shop, call):
    ask = await call()
    await team.grant(ask)
    again = await call()
    assert again.level is Level.ALLOW
    assert again.stakes == ask.subject.stakes
    assert (await records(team.approvals, "call"))[-1]["stakes"] == list(ask.subject.stakes)
    shop.write({"src/b.ts": "export const b = 'new';\n"})
    assert isinstance(await call(), Ask)


async def test_a_grant_tells_apart_losses_whose_sentences_are_alike(team, shop, call):
    shop.write({f"notes/{name}.md": "text" for name in "abcx"})
    first = await call("rm -r notes")
    await team.grant(first)
    (shop.folder / "notes/x.md").rename(shop.folder / "notes/y.md")
    assert (await call("rm -r notes")).subject.stakes == first.subject.stakes


async def test_a_grant_that_was_given_with_nothing_at_stake_covers_no_loss(team, shop, call):
    team.file.write_text('[permissions]\nask = ["Bash(rm *)"]')
    await team.grant(await call("rm -f ~/Downloads/new.csv"))
    assert (await call("rm -f ~/Downloads/new.csv")).level is Level.ALLOW
    shop.write({"Downloads/new.csv": "id\n"}, shop.home)
    assert isinstance(await call("rm -f ~/Downloads/new.csv"), Ask)


async def test_a_pass_holds_at_the_prompt_unless_more_is_at_stake(team, shop, call):
    await team.allow(await call(door=Door.HOOK), "ana")
    assert (await call(door=Door.PROMPT)).level is Level.ALLOW
    await team.allow(await call(door=Door.HOOK), "ana")
    shop.write({"src/b.ts": "export const b = 'new';\n"})
    assert isinstance(await call(door=Door.PROMPT), Ask)


@pytest.mark.parametrize("is_absolute", [True, False])
async def test_a_pass_holds_at_a_proxy_in_another_folder(team, shop, call, is_absolute):
    team.file.write_text('[permissions]\nask = ["mcp__files__delete_file"]')
    path = "dev.sqlite3"
    if is_absolute:
        path = str(shop.folder / path)
    delete = {"tool": "mcp__files__delete_file", "input": {"path": path}, "call_id": "1"}
    ask = await call(door=Door.HOOK, **delete)
    assert ask.subject.stakes
    await team.allow(ask, "ana")
    at_proxy = {"proxied": True, "cwd": str(shop.home), "session": "proxy", **delete}
    assert (await call(**at_proxy)).level is Level.ALLOW
    assert isinstance(await call(**at_proxy), Ask)


@pytest.mark.parametrize(
    ("line", "found"),
    [
        (RESET, [["git.reset_hard", RESET]]),
        ("git push -f; rm dev.sqlite3", [["git.force_push", "git push -f"]]),
        ("npm run lint && git push -f", [["git.force_push", "git push -f"]]),
        (
            "git branch -D merged; git push -f",
            [["git.delete_branch", "git branch -D merged"], ["git.force_push", "git push -f"]],
        ),
    ],
)
async def test_a_grant_of_format_1_still_covers_its_call(team, shop, call, line, found):
    await grant_as_format_1(team, shop, await call(line), found)
    assert (await call(line)).by_person


async def test_a_grant_of_format_1_does_not_cover_what_is_behind_a_name(team, shop, call):
    line = "git push -f && npm run release"
    await grant_as_format_1(team, shop, await call(line), [["git.force_push", "git push -f"]])
    assert isinstance(await call(line), Ask)


@pytest.mark.parametrize(
    ("denied", "later", "is_same"),
    [
        ("rm -rf data", "rm -r ./data/", True),
        ("rm -rf data", "find data -delete", True),
        ("rm -rf data", "rm data/raw/*", True),
        ("rm -rf data", "rm -rf notes data", True),
        ("rm -rf data notes", "rm -r data", True),
        (RESET, "git checkout -- src/a.ts", True),
        ("git checkout -- src/a.ts", "git restore src/a.ts && rm -r notes", True),
        ("git checkout -- src/a.ts", "git restore src/a.ts src/b.ts", True),
        ("npm publish", "npm run release", True),
        ("rm -rf data", "rm -rf notes", False),
        ("rm -rf data build", "rm -rf notes build", False),
    ],
)
async def test_a_deny_holds_for_whatever_would_lose_the_same(team, call, denied, later, is_same):
    await vote(team.approvals, await call(denied), "ana", Choice.DENY)
    assert isinstance(await call(later), Ask) is not is_same
    assert len(await team.approvals.ledger.pending()) == int(not is_same)
