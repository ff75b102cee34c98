"""The scripts of `composer.json`."""

from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs import wrappers
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners.task_files import as_object, as_texts, first_there, object_in, usable
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler, with_arguments
from sayso_engine.model.arguments import Grammar, option_set
from sayso_engine.model.tasks import task_name

_COMPOSER = Grammar(option_set("-d --working-dir --timeout"))
_AUTOLOAD = ["pre-autoload-dump", "post-autoload-dump"]
_EVENTS = {
    **dict.fromkeys(("install", "i"), ("pre-install-cmd", *_AUTOLOAD, "post-install-cmd")),
    **dict.fromkeys(("update", "u", "upgrade", "require", "remove"), ("pre-update-cmd", *_AUTOLOAD, "post-update-cmd")),
    **dict.fromkeys(("dump-autoload", "dumpautoload"), tuple(_AUTOLOAD)),
}


def _composer(runner: Runner) -> None:
    command = runner.command
    arguments = _COMPOSER.parse(command.words[1:])
    words = arguments.operands
    if words[:1] in (["run"], ["run-script"]):
        words = words[1:]
    if not words or words[0] == "exec" or arguments.has("--help", "-h", "--list"):
        return
    folder = absolute(arguments.first_value("-d", "--working-dir") or ".", command.cwd)
    path = first_there(runner.analysis, folder, ["composer.json"])
    if not path:
        return
    scripts = as_object(object_in(runner.analysis, path, command).get("scripts"))

    def run(name: str, given: list[str]) -> None:
        with runner.entering(path, name, frozenset(given)) as is_new:
            if is_new:
                for line in as_texts(scripts.get(name)):
                    run_line(name, line, given)

    def run_line(name: str, line: str, given: list[str]) -> None:
        runner.analysis.spend(5 + len(line) // 16 + len(given))
        first, *rest = line.split() or [""]
        if first.startswith("@") and first[1:] in scripts:
            run(first[1:], rest + given)
        elif "::" not in first and first != "@putenv":
            whole = with_arguments(line.removeprefix("@"), given)
            runner.run(task_name(path, "script", usable(name)), whole, folder)

    if words[0] not in _EVENTS:
        run(words[0], words[1:])
    elif not arguments.has("--no-scripts", "--dry-run"):
        for event in _EVENTS[words[0]]:
            run(event, [])


HANDLERS: Handlers = {"composer": task_handler(_composer, wrappers)}
