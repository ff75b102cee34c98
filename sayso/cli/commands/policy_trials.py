"""`sayso policy test`: the policy's own tests, with no gateway, config or home."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.output import AsJson, Exit, print_result
from sayso.client import expand
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_base.text.visible import clip, reveal_line

if TYPE_CHECKING:
    from sayso_engine.intake.policy_trials import TestResult


def add_to(app: typer.Typer) -> None:
    policy = typer.Typer(no_args_is_help=True, help="Test a policy file.")
    policy.command("test")(run_policy_tests)
    app.add_typer(policy, name="policy", rich_help_panel="Policy")


def run_policy_tests(
    file: Annotated[Path | None, typer.Argument(help="The policy. Default: policy.toml in the home.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the tests that a policy file has. Exits 0 if all pass, 1 if any fails, and 2 if there are none to run."""
    import msgspec

    from sayso.agents.registry import GUARDED
    from sayso_engine.intake.policy_trials import run_tests
    from sayso_engine.judge.judge import Judge
    from sayso_engine.policy.policy import read_with_tests
    from sayso_engine.rules.catalog import Catalog

    path = expand(file or Home().policy)
    if file is None and not path.exists():
        raise BadInput(f"There is no {path}. Name the file to test, as in: sayso policy test policy.toml")
    catalog = Catalog(GUARDED)
    policy, tests = read_with_tests(path, catalog)
    if not tests:
        raise BadInput(f"{path} has no tests. Add a [[test]] table, with a `topic` or a `command`, and its `verdict`.")

    failures = [result for result in run_tests(tests, policy, Judge(catalog)) if result.differences]
    passed = len(tests) - len(failures)
    report = {"policy": policy.version, "passed": passed, "failed": len(failures)}
    lines = [*map(_described, failures), reveal_line(f"{path}: {passed} passed, {len(failures)} failed")]
    print_result(report | {"failures": msgspec.to_builtins(failures)}, "\n".join(lines), as_json=as_json)
    if failures:
        raise typer.Exit(Exit.FAILED)


def _described(failure: "TestResult") -> str:
    lines = [f"Test {failure.number} failed: {clip(failure.name, 200)}"]
    lines += [f"  {each.key}: expected {each.expected}, found {each.found}" for each in failure.differences]
    lines.append(f"  {failure.why}")
    return "\n".join(map(reveal_line, lines))
