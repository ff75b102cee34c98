"""The index of rules finds exactly what trying every rule finds."""

import pickle
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_engine.model.acts import ADDRESS_KINDS, PATH_KINDS, Kind
from sayso_engine.model.budget import Budget
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.patterns.lines import has_syntax
from sayso_engine.policy.permissions import KINDS, Permission
from sayso_engine.policy.policy import Policy, read_policy
from sayso_engine.policy.rule_lists import RuleList, is_met_by, parts_matching
from sayso_engine.policy.search import Search
from tests.support.engine.rule_mixes import as_permissions, as_routes, many_rules

PLACE = {"cwd": "/home/dev/project", "home": "/home/dev"}
FILLER = [Permission.parse(each) for each in many_rules(200)]
"""Enough that a lookup goes by n-grams."""


def joined(separator, *pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=4).map(separator.join)


WORDS = ("make", "/usr/bin/make", "deploy", "de", "a", "'a b'", "--force", "--to=a", "-C", "[x]", "?", "é")
NAMES = ("a", "ab", "private", "key.pem", ".", "..", "..a", "[a]", "a*", "project")
LABELS = ("a", "example", "org", "ex")
TOOL_PARTS = ("github", "git", "merge_pr", "a")
commands = joined(" ", *WORDS)
paths = st.builds(str.__add__, st.sampled_from(["", "./", "/home/dev/", "/"]), joined("/", *NAMES))
path_patterns = joined("/", *NAMES, "*", "**", "*.pem", "[a-c]b", "[!..]", "pr?vate", "[", "")
rules = st.one_of(
    st.builds("Bash({}{})".format, joined(" ", *WORDS, "*", "de*", "*oy", "a b"), st.sampled_from(["", ":*", "*"])),
    st.builds(
        "{}({}{} )".format,
        st.sampled_from(["Read", "Grep", "Edit", "Write"]),
        st.sampled_from(["", "./", "~/", "~", "//", "/"]),
        path_patterns,
    ),
    joined(".", *LABELS, "*", "e?", "[a-e]x", "EXAMPLE").map("WebFetch(domain:{})".format),
    joined("__", *TOOL_PARTS, "*", "merge_*", "*_pr").map("mcp__{}".format),
    st.sampled_from(["*", "Bash", "Bash(*)", "Read", "Edit", "Write", "Web*", "Grep"]),
)
calls = st.one_of(
    commands.map(lambda line: ("Bash", {"command": line})),
    st.builds(lambda a, b: ("Bash", {"command": f"env {a} && cat '{b}' > '{b}/a'"}), commands, paths),
    st.builds(lambda tool, path: (tool, {"file_path": path}), st.sampled_from(["Read", "Grep", "Write"]), paths),
    joined(".", *LABELS).map(lambda host: ("WebFetch", {"url": f"https://{host}/a"})),
    joined("__", *TOOL_PARTS).map(lambda name: (f"mcp__{name}", {})),
)


def blurred(pieces, chance, *detours):
    """Pieces of a pattern that is likely to match them, by way of wildcards and of `detours`."""
    for piece in pieces:
        cut = chance.randrange(len(piece) + 1)
        start = piece[:cut]
        end = piece[cut + 1 :]
        forms = [piece, piece, "*", f"{start}*", f"*{end}", f"{start}*{end}"]
        yield chance.choice([*forms, *(each.format(piece, start, end) for each in detours)])


def near_misses_and_hits(call, analysis, chance):
    """Rules that are made from the call itself, since random ones seldom match."""
    classes = ("{1}?{2}", "{1}[!zq]{2}")
    if call.tool.startswith("mcp__"):
        yield "__".join(blurred(call.tool.split("__")[: chance.randint(2, 4)], chance))
    for act in analysis.acts:
        if act.kind is Kind.RUN:
            words = act.command.words[: chance.randint(1, 4)]
            yield f"Bash({' '.join(blurred(words, chance))}{chance.choice(['', ' *', ':*'])} )"
        elif act.kind in ADDRESS_KINDS:
            labels = act.value.partition("/")[0].split(".")[chance.randint(0, 1) :]
            yield f"WebFetch(domain:{'.'.join(blurred(labels, chance, *classes))})"
        elif act.kind in PATH_KINDS:
            start, skipped = chance.choice([("//", 1), ("~/", 3), ("./", 4), ("", 5)])
            pieces = blurred(act.value.split("/")[skipped:], chance, *classes, "**", "zq/../{0}", "./{0}")
            yield f"{chance.choice(['Read', 'Edit'])}({start}{'/'.join(pieces)} )"


def scanned(permissions, call, analysis):
    search = Search(call, analysis)
    found = set()
    for position, rule in enumerate(permissions):
        if rule.pattern:
            acts = [act for act in analysis.acts if act.kind in KINDS[rule.tool]]
            found |= {(position, act.command.text) for act in acts if is_met_by(rule, act, search)}
        elif rule.names(call.tool):
            found.add((position, ""))
        if rule.tool == "Bash" and has_syntax(rule.pattern):
            found |= {(position, part) for line in analysis.lines for part in parts_matching(rule, line, search)}
    return found


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(rules, max_size=20), calls, st.booleans(), st.integers())
def test_the_index_finds_what_a_plain_scan_finds(engine, texts, tool_and_input, is_large, seed):
    tool, tool_input = tool_and_input
    call = Call(tool=tool, input=tool_input, **PLACE)
    analysis = engine.analyse(call)
    chance = random.Random(seed)
    for _ in range(5):
        made = [*texts, *near_misses_and_hits(call, analysis, chance)]
        permissions = [Permission.parse(each, from_cwd=True) for each in made]
        indexed = RuleList([*permissions, *FILLER] if is_large else permissions)
        search = Search(call, analysis)
        assert set(indexed.objections(search)) == scanned(indexed, call, analysis)
        assert indexed.names_tool(search) == any(rule.names(tool) for rule in indexed)
        for line in {" ".join(act.command.words) for act in analysis.acts}:
            matching = {at for at, rule in enumerate(permissions) if rule.tool == "Bash" and rule.matches_line(line)}
            assert {at for at in matching if permissions[at].pattern} <= set(indexed.for_line(line, search))


def test_a_large_policy_is_sent_to_a_worker_in_few_bytes_and_unpacked_once(engine, catalog, tmp_path):
    text = as_permissions(many_rules(5000)) + as_routes(["Bash(make ship)"])
    (tmp_path / "policy.toml").write_text(text)
    sent = pickle.dumps(read_policy(tmp_path / "policy.toml", catalog))
    assert len(sent) < len(text)
    first = pickle.loads(sent)
    assert pickle.loads(sent).rules(Level.DENY) is first.rules(Level.DENY)
    assert engine.judge(Call(tool="Bash", input={"command": "npm run job-0"}), first).level == "deny"
    assert engine.judge(Call(tool="Bash", input={"command": "make ship"}), first).route == 1


def test_a_call_that_used_up_its_budget_still_meets_the_deny_rules(engine):
    call = Call(tool="Bash", input={"command": "make wipe"})
    budget = Budget()
    analysis = engine.analyse(call, budget=budget)
    budget.spent = 10**9
    denies = RuleList([Permission.parse("Bash(make wipe)")])
    assert list(denies.objections(Search(call, analysis))) == [(0, "make wipe")]


def test_a_call_that_cannot_be_compared_with_every_rule_is_denied(engine, monkeypatch):
    monkeypatch.setattr("sayso_engine.model.budget._WHOLE", 400_000)
    alike = RuleList([Permission.parse("Bash(b*a)")] * 1000)
    policy = Policy(permissions={Level.DENY: RuleList([Permission.parse("Bash(make wipe)")]), Level.ASK: alike})
    padding = "".join(f"true {n} {'ab' * 5000}\n" for n in range(20))
    verdict = engine.judge(Call(tool="Bash", input={"command": f"{padding}make wipe"}), policy)
    assert verdict.rules[:2] == ("permissions.deny", "error.too_large")
