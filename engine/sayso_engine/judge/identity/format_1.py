"""What format 1 would have found in a call, so that a grant which it stored still covers that call.

It knew fewer rules, followed only scripts that are run as files, and let no fact quiet a rule. Its grant is honoured
where all that is found now lies in text that it covered: the line itself, and those scripts.
"""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import Command, Kind
from sayso_engine.model.identities import Grounding
from sayso_engine.model.verdicts import FindingKind, Verdict

_RULES_BY_FAMILY = {
    "core": "sayso_home sayso_admin sandbox sayso_process hook_settings project_policy",
    "db": "destructive_sql destructive_nosql reset",
    "release": "publish",
    "exec": "download_to_interpreter decoded_to_interpreter reverse_shell fork_bomb interactive_shell install_from_url "
    "unchecked_agent",
    "fs": "wipe wipe_disk delete_workspace delete_outside move_outside system_files permissions",
    "git": "force_push delete_remote reset_hard discard_changes clean drop_stash delete_branch rewrite_history",
    "infra": "terraform kubernetes docker privileged_container aws cloud github hosting",
    "net": "drop_site upload metadata tunnel",
    "mcp": "risky_tool",
    "secrets": "env_file private_key credentials browser agent_credentials change_credentials environment print "
    "whole_home",
    "system": "authorized_keys sudo storage firewall services packages users shutdown scheduled shell_profile",
}
_RULES = frozenset(f"{family}.{name}" for family, names in _RULES_BY_FAMILY.items() for name in names.split())


def found_by_format_1(verdict: Verdict, analysis: Analysis) -> Grounding | None:
    """None if something is flagged in a file that format 1 did not read, which its grant's giver never saw."""
    scripts: set[str] = set()
    for act in analysis.acts:
        if act.kind is Kind.EXECUTE and act.value in analysis.followed and _was_read(act.command, scripts):
            scripts.add(act.value)
    if not all(_was_read(command, scripts) for command in analysis.flagged):
        return None

    found = set()
    for finding in verdict.findings:
        if finding.kind is not FindingKind.CATALOG or finding.rule in _RULES:
            found.add((finding.rule, finding.excerpt))
    for rule, command in analysis.harmless:
        if rule in _RULES and _was_read(command, scripts):
            found.add((rule, command.text))
    texts = tuple((path, text) for path, text in verdict.scripts if path in scripts)
    return Grounding(tuple(sorted(found)), texts)


def _was_read(command: Command, scripts: set[str]) -> bool:
    """Whether the command is in the line or in one of these scripts, as is everything around it."""
    for each in (command, *command.outward()):
        # For inline code, `script` is the name of its language.
        if each.script.startswith("/") and each.script not in scripts:
            return False
    return True
