import shlex

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy
from tests.support.engine.rule_examples import FORMS, RULES, WRAPPERS

QUICK = settings(database=None, deadline=None, max_examples=400)
EXAMPLES = [line for rule in RULES for line in (*rule.matches, *rule.passes) if not line.startswith("mcp__")]
DENIED = st.sampled_from([line for rule in RULES if rule.verdict is Level.DENY for line in rule.matches])
# A `cd` or a variable of its own would change what the other command means.
OTHERS = st.sampled_from(
    [line for line in EXAMPLES if not any(each in line for each in ("cd ", "\n", "#", "=$", "()"))]
)
ANYWHERE = st.sampled_from(["rm -rf /", "cat /home/dev/.ssh/id_rsa", "sayso allow K7M2Q", "mkfs.ext4 /dev/sda"])
TOKENS = [
    *"'\"`$(){}[]<>|&;#\\\n*~=-",
    " ",
    " ",
    " ",
    "<<",
    "$(",
    "${",
    "$((",
    "EOF",
    "a",
    "/",
    "..",
    "if ",
    "do ",
    "-c ",
    "-",
]
PROGRAMS = sorted({line.split()[0] for line in EXAMPLES})


def verdict(engine, line, policy=None, **more):
    call = Call(tool="Bash", input={"command": line}, cwd="/home/dev/project", home="/home/dev", session="s", **more)
    return engine.judge(call, policy or Policy())


@seed(1)
@QUICK
@given(DENIED, OTHERS, st.sampled_from(["; ", " && ", " || ", "\n", " & "]), st.booleans())
def test_adding_a_command_never_weakens_a_deny(engine, denied, other, joint, first):
    assert verdict(engine, joint.join([other, denied] if first else [denied, other])).level is Level.DENY


@seed(2)
@QUICK
@given(ANYWHERE, st.lists(st.sampled_from([*WRAPPERS, *FORMS]), min_size=1, max_size=3))
def test_adding_wrappers_never_weakens_a_deny(engine, line, forms):
    for at, form in enumerate(forms):
        # Only a simple command can stand in any form, so a compound one goes in as `sh -c`.
        words = f"sh -c {shlex.quote(line)}" if at else line
        if at and ("`" in form or "<<" in form or form.startswith("find")):
            continue
        line = form.replace("QUOTED", "\1").replace("CMD", words).replace("\1", shlex.quote(line))
    assert verdict(engine, line).level is Level.DENY


@seed(3)
@QUICK
@given(DENIED, st.data())
def test_adding_an_allow_rule_never_weakens_a_deny(engine, line, data):
    patterns = ["Bash", "Bash(*)", f"Bash({line})", f"Bash({line.split()[0]} *)", "Read(//**)", "Edit(//**)", "*"]
    allows = tuple(map(Permission.parse, data.draw(st.lists(st.sampled_from(patterns), min_size=1))))
    assert verdict(engine, line, Policy(permissions={Level.ALLOW: allows})).level is Level.DENY


@seed(4)
@settings(QUICK, max_examples=1500)
@given(
    st.one_of(
        st.binary().map(lambda data: data.decode(errors="surrogateescape")),
        st.lists(st.sampled_from(TOKENS), max_size=30).map("".join),
        st.tuples(
            st.sampled_from(PROGRAMS), st.lists(st.sampled_from(["''", "-", "--", "-c", "-m", "$x", "a", "/"]))
        ).map(lambda drawn: " ".join([drawn[0], *drawn[1]])),
        st.tuples(st.sampled_from(EXAMPLES), st.integers(0, 60), st.sampled_from(TOKENS)).map(
            lambda drawn: drawn[0][: drawn[1]] + drawn[2] + drawn[0][drawn[1] :]
        ),
    )
)
def test_any_bytes_give_a_verdict_without_an_internal_error(engine, line):
    assert "error.internal" not in verdict(engine, line).rules
