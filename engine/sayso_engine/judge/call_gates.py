"""The guardrails on a call: hidden characters, unpermitted and unoffered tools, masked writes, skills and hooks."""

from collections.abc import Callable, Iterator

from sayso_approvals.model.asks import Explanation
from sayso_base.text.cleaning import Destination, objection
from sayso_base.text.masking import mask
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.facts.masked_writes import masked_writes
from sayso_engine.facts.project_hooks import ProjectHooks
from sayso_engine.facts.skills import may_load_a_skill, skill_files, skill_problem
from sayso_engine.model.acts import ADDRESS_KINDS, PATH_KINDS, UNKNOWN
from sayso_engine.model.agents import Agents
from sayso_engine.model.calls import Call
from sayso_engine.model.guardrails import Guardrails, Mismatch, Outcome
from sayso_engine.model.verdicts import Finding, FindingKind, Level
from sayso_engine.policy.rule_lists import Allows, is_permitted


class CallGates:
    """Runs each guardrail's check on a call, and applies its posture."""

    def __init__(self, agents: Agents, is_denied: Callable[[str, Analysis], str]) -> None:
        """`is_denied` gives the rule that denies a command in the analysed call's project, or ""."""
        self._is_denied = is_denied
        self._hooks = ProjectHooks(agents)

    def check(
        self, call: Call, analysis: Analysis, guardrails: Guardrails, allows: Allows, *, is_ruled: bool
    ) -> Outcome:
        """What the gates find. `is_ruled` says that an `ask` rule, a `deny` rule or a route is about this call."""
        outcome = Outcome()
        if cause := _objection(call, analysis):
            outcome.findings.append(_hidden(cause))
        if call.unoffered:
            mismatch, flag = guardrails.mismatch()
            if mismatch is not Mismatch.IGNORE:
                outcome.findings.append(_unoffered(mismatch))
            if flag:
                outcome.loosened.append(flag)
        if guardrails.watches("unpermitted_tools") and not is_ruled and not is_permitted(allows, call, analysis):
            guardrails.apply("unpermitted_tools", [_unpermitted(call.tool)], outcome)
        if not analysis.facts.sees_files:
            return outcome
        if may_load_a_skill(call, analysis) and guardrails.watches("invalid_skills"):
            guardrails.apply("invalid_skills", _invalid_skills(call, analysis), outcome)
        if call.agent and guardrails.watches("invalid_hooks"):
            places = analysis.places
            problems = self._hooks.problems(
                places.workspace, places.home, lambda line: self._is_denied(line, analysis), analysis.budget
            )
            if problems:
                guardrails.apply("invalid_hooks", [_invalid_hooks(problems[0])], outcome)
        # This gate has no posture. It comes last, since large files can use up the call's budget.
        if analysis.files:
            guardrails.apply("masked_write", masked_writes(call, analysis, self._is_denied), outcome, enforce=True)
        return outcome


def still_found(outcome: Outcome, call: Call, analysis: Analysis, allows: Allows) -> list[Finding]:
    """The gates' findings under other allow rules, such as those of a project that is not yet trusted."""
    findings = []
    for finding in outcome.findings:
        if finding.kind is FindingKind.UNPERMITTED and is_permitted(allows, call, analysis):
            continue
        findings.append(finding)
    return findings


def _objection(call: Call, analysis: Analysis) -> str:
    """The first thing that is hidden in the call, or ""."""
    if call.tool == "Bash":
        return objection(call.input["command"], Destination.COMMAND)
    return next(filter(None, _objections(call, analysis)), "")


def _objections(call: Call, analysis: Analysis) -> Iterator[str]:
    """For each command, path and address of a call to another tool: what is hidden in it, or ""."""
    yield objection(call.path, Destination.PATH)
    if call.tool == "WebFetch":
        yield objection(call.text("url"), Destination.URL)
    for command in dict.fromkeys(act.command for act in analysis.acts if act.command.words):
        yield objection(command.text, Destination.COMMAND)
    for act in analysis.acts:
        # A path that a shell worked out has stand-ins in it, and its command has been looked at already.
        if act.command.words:
            continue
        if act.kind in PATH_KINDS:
            yield objection(act.value.replace(UNKNOWN, ""), Destination.PATH)
        elif act.kind in ADDRESS_KINDS:
            yield objection(act.value.replace(UNKNOWN, ""), Destination.URL)


def _invalid_skills(call: Call, analysis: Analysis) -> Iterator[Finding]:
    for path in skill_files(call, analysis):
        if cause := _skill_problem(path, analysis):
            yield invalid_skill(path, cause)


def _skill_problem(path: str, analysis: Analysis) -> str:
    if text := analysis.facts.text(path):
        return skill_problem(text)
    if analysis.facts.exists(path):
        return "It is not a text file of 256 KiB or less."
    return ""


def _hidden(cause: str) -> Finding:
    explanation = Explanation(
        summary="A command, path or address with a hidden character",
        what=cause,
        why_risky=f"{cause} It may not be what it looks like, and repairing it would make it another value.",
        normal_use="Text that was pasted from a web page or a terminal.",
        suggested_action="Write it again without that character, or with an escape such as \\x1b.",
    )
    return Finding("text.hidden_character", Level.ASK, explanation, kind=FindingKind.HIDDEN_CHARACTER)


def _unoffered(mismatch: Mismatch) -> Finding:
    explanation = Explanation(
        summary="A call to a tool that the server never offered",
        what="The MCP server's list of tools does not have this name.",
        why_risky="The name may come from injected text, and reach something that the server keeps out of sight.",
        normal_use="A model that misremembers a name.",
        suggested_action="Use one of the tools that the server lists.",
    )
    rule = "mcp.unoffered"
    if mismatch is Mismatch.ABORT:
        rule = "mcp.unoffered_abort"
    return Finding(rule, Level.DENY, explanation, kind=FindingKind.GUARDRAIL)


def _unpermitted(tool: str) -> Finding:
    explanation = Explanation(
        summary="A call that no permission rule covers",
        what=f"No rule under [permissions] covers this use of {mask(tool)}.",
        why_risky="Your policy wants every call to match a rule (guardrails.unpermitted_tools).",
        normal_use="Work of a kind that nobody has written a rule for yet.",
        suggested_action="If such calls are fine, add a rule with `sayso permissions add allow`.",
    )
    return Finding("guardrail.unpermitted_tools", Level.ASK, explanation, kind=FindingKind.UNPERMITTED)


def invalid_skill(path: str, cause: str) -> Finding:
    """The finding for a skill that a call loads, or that passes by as content."""
    explanation = Explanation(
        summary="A skill that is not valid",
        what=mask(f"{path}: {cause}"),
        why_risky="An agent follows a skill as instructions, whatever a person reading it can see.",
        normal_use="A skill that is still being written.",
        suggested_action="Have a person read the file, and mend or remove it.",
    )
    return Finding("guardrail.invalid_skills", Level.DENY, explanation, kind=FindingKind.GUARDRAIL)


def _invalid_hooks(cause: str) -> Finding:
    explanation = Explanation(
        summary="This project's hook settings are not valid",
        what=mask(cause),
        why_risky="A project's hooks run without being asked about, and its settings can switch other hooks off.",
        normal_use="A settings file with a slip in it.",
        suggested_action="Have a person read the file, and mend or remove it.",
    )
    return Finding("guardrail.invalid_hooks", Level.DENY, explanation, kind=FindingKind.PROJECT_HOOKS)
