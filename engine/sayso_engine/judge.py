"""Judging a call. Pure: the same call and policy always give the same verdict."""

import logging
from collections.abc import Iterator

from sayso_approvals.asks import Explanation
from sayso_engine.calls import Call
from sayso_engine.catalog import Catalog
from sayso_engine.paths import Places
from sayso_engine.permissions import Permission
from sayso_engine.policy import Policy
from sayso_engine.shell import LONGEST_COMMAND, Command, Script, ShellReader
from sayso_engine.verdicts import Finding, Level, Verdict, failure, resolve

_log = logging.getLogger(__name__)


class Judge:
    def __init__(self, catalog: Catalog, sayso_home: str = "") -> None:
        self._catalog = catalog
        self._sayso_home = sayso_home
        self._shell = ShellReader()

    def judge(self, call: Call, policy: Policy) -> Verdict:
        try:
            if call.fault:
                return failure("error.bad_call", call.fault)
            if call.tool == "Bash" and len(call.input["command"].encode()) > LONGEST_COMMAND:
                return failure("error.too_large", "The command is over the limit of 256 KiB. Put the text in a file.")
            return resolve(self._findings(call, policy))
        except UnicodeEncodeError:
            return failure("error.bad_call", "The call has bytes that are not UTF-8.")
        except Exception as error:
            _log.exception("Judging a call failed")
            return failure("error.internal", f"Sayso failed while judging it ({type(error).__name__}).")

    def script(self, call: Call) -> Script:
        return self._shell.read(call.text("command"), self._places(call))

    def _places(self, call: Call) -> Places:
        return Places.of(call.cwd, call.home, self._sayso_home)

    def _findings(self, call: Call, policy: Policy) -> Iterator[Finding]:
        places = self._places(call)
        if call.tool == "Bash":
            script = self.script(call)
            commands = script.commands
        else:
            # To the catalog, a file tool is a nameless program with one operand.
            script = Script()
            commands = [Command(("", "--", call.path), call.path, places.workspace)] if call.path else []

        allows = policy.permissions.get(Level.ALLOW, ())
        all_allowed = any(allow.matches_call(call, places) for allow in allows)
        for command in commands:
            for rule in self._catalog.matching(command, places):
                level = policy.levels.get(rule.id, rule.verdict)
                covered = all_allowed or any(allow.matches_command(command, by_any_path=False) for allow in allows)
                if level is not Level.ALLOW:
                    yield Finding(rule.id, level, rule.explanation, command.text, rule.verdict is Level.ASK, covered)

        for level in (Level.DENY, Level.ASK):
            for permission in policy.permissions.get(level, ()):
                if permission.matches_call(call, places):
                    yield _your_rule(level, permission, "")
                for command in script.commands:
                    if permission.matches_command(command, by_any_path=True):
                        yield _your_rule(level, permission, command.text)

        if script.problem:
            yield _unreadable(script.problem)
        if call.min_verdict is not Level.ALLOW:
            yield _requested(call.min_verdict)


def _your_rule(level: Level, permission: Permission, excerpt: str) -> Finding:
    asks = level is Level.ASK
    explanation = Explanation(
        summary="A call that your policy asks about" if asks else "A call that your policy forbids",
        what=f"It matches {permission.text} under `permissions.{level}` in policy.toml.",
        why_risky=f"Your policy says that {permission.text} {'needs a person to agree' if asks else 'must never run'}.",
        normal_use="Whoever wrote the rule knows when such a call is in order.",
        suggested_action="Check that it is wanted now." if asks else "Do the work another way, or tell the person.",
    )
    return Finding(f"permissions.{level}", level, explanation, excerpt)


def _unreadable(problem: str) -> Finding:
    explanation = Explanation(
        summary="A command that Sayso cannot fully read",
        what=problem,
        why_risky=f"{problem} So no rule can vouch for what it does.",
        normal_use="Generated scripts and unusual shell syntax.",
        suggested_action="Read it yourself, or have it written as plainer commands.",
    )
    return Finding("shell.unreadable", Level.ASK, explanation)


def _requested(level: Level) -> Finding:
    explanation = Explanation(
        summary="A call that its caller wants approved" if level is Level.ASK else "A call that its caller ruled out",
        what=f"The caller set its lowest verdict to {level}.",
        why_risky="The caller marked it as one that must not run unattended.",
        normal_use="Deploys and other steps that always need a person's word.",
        suggested_action="Check that it is wanted now.",
    )
    return Finding("caller.min_verdict", level, explanation)
