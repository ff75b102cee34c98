"""The shortcuts that are taken in a long script hide nothing. Nothing here is ever run."""

import pytest

from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy

WORK = "".join(f'test -f "conf{number}.h" && echo "checking {number}" >&2\n' for number in range(1500))
COMMENTS = f"# {'about this script ' * 50}\n" * 300
FLAGS = "".join(f'[ -n "$X{number}" ] && o="$o -x{number}"\n' for number in range(20))
VERBS = "".join(f"x && a=a{number}; x && b=b{number}\n" for number in range(12))


@pytest.fixture
def run(catalog, engine, tmp_path):
    """Judges a call of a script with this text."""
    (tmp_path / ".git").mkdir()

    def run(script, policy=""):
        (tmp_path / "run").write_text(script)
        (tmp_path / "policy.toml").write_text(policy)
        call = Call(tool="Bash", input={"command": "./run go"}, cwd=str(tmp_path), home="/home/dev")
        return engine.judge(call, read_policy(tmp_path / "policy.toml", catalog), {}, LocalFacts())

    return run


CHANGES = {
    "through eval": 'f() { eval "rm -r \\$$1"; }; d=a; f d; f d; d=/; f d',
    "a function named by a variable": "g() { rm -r $d; }; f() { $1; }; d=a; f g; f g; d=/; f g",
    "a function defined anew": "g() { :; }; f() { g /; }; f; f; g() { rm -r $1; }; f",
    "a variable set in a branch": "f() {\nif x; then\nd=a\nfi\nrm -r $d\n}\nd=a; f; f; d=/; f",
    "a variable that was unset": "f() { x && d=a; rm -r $d; }; (f); d=/; f",
    "a variable that it may leave alone": "f() { x && d=a; }; d=b; f; d=/; f; rm -r $d",
    "a variable that eval sets": 'f() { eval "$1=/"; }; f d; d=a; f d; rm -r $d',
    "a variable that is added to": "f() { d+=/; rm -r $d; }; d=a; f; d=; f",
    "a file that it runs": "f() { sh x; }; echo ls > x; f; f; echo 'rm -r /' > x; f",
    "a file that it writes": "f() { echo 'rm -r /' > x; }; f; echo ls > x; f; sh x",
    "a word among many flags": f'{FLAGS}f() {{ rm $o /; }}; f; x && o="$o -r"; f',
    "the folder": "f() { rm -r etc; }; f; f; cd /; f",
    "the folder before": "f() { (cd -; rm -r etc); }; cd /tmp/a; cd /tmp/b; f; cd /; cd /tmp/b; f",
    "the arguments that eval sets": "set -- a; eval 'set -- /'; set -- a; eval 'set -- /'; rm -r $1",
}


@pytest.mark.parametrize("steps", CHANGES.values(), ids=CHANGES)
def test_code_is_followed_again_when_anything_that_it_used_has_changed(run, steps):
    assert "fs.wipe" in run(f"{WORK}{steps}").rules


def test_a_long_script_that_runs_itself_under_another_name_is_followed_again(run):
    assert run(f"{COMMENTS}me=$0\ncase $1 in go) $me wipe;; wipe) rm -r /;; esac").rules == ("fs.wipe",)


def test_arguments_are_handed_on_in_their_portable_spelling(run):
    assert run('f() { rm -r ${1+"$@"}; }; f /').rules == ("fs.wipe",)


UNTRIED = {
    "combinations": (f"{VERBS}ship $a $b", "ship a3 b7"),
    "a wrapper": (f"{VERBS}env ship $a $b", "ship a3 b7:*"),
    "gathered options": (f"{FLAGS}ship $o", "ship -x3 -x7"),
    "a program in a variable": (f"{WORK}{VERBS}$a $b now", "a3 b7 *"),
    "a command that only prints": (f"{WORK}w=done; printf $w", "printf done"),
    "a flag that is gained later": (f'{WORK}{FLAGS}f() {{ ship $o; }}; f; x && o="$o -Dlive"; f', "ship *-Dlive*"),
    "words in any order": (f"{WORK}{VERBS}cat $a $b", "cat a3 b7"),
}


@pytest.mark.parametrize(("script", "pattern"), UNTRIED.values(), ids=UNTRIED)
def test_a_rule_or_a_route_that_an_untried_reading_may_meet_stops_the_script(run, script, pattern):
    assert run(script, f'[permissions]\ndeny = ["Bash({pattern})"]').level != "allow"
    assert run(script, f'[[route]]\nmatch = ["Bash({pattern})"]').route == 1


def test_a_command_that_is_passed_over_still_meets_a_deny_rule_as_it_is_written(run):
    assert run(f"{WORK}echo boom", '[permissions]\ndeny = ["Bash(echo boom)"]').rules == ("permissions.deny",)


def test_a_message_that_names_a_command_is_not_that_command(run):
    assert run(f'{WORK}echo "now run git push"', '[permissions]\ndeny = ["Bash(git push *)"]').rules == ()


def test_rules_about_other_words_do_not_stop_it(run):
    policy = '[permissions]\nask = ["Bash(ship a3 live)", "Bash(sh *)"]\n[[route]]\nmatch = ["Bash(ship prod*)"]'
    assert run(f"{WORK}{VERBS}ship $a $b", policy).rules == ()
