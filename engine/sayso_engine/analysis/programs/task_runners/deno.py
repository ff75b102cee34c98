"""`deno task`, which runs the tasks of `deno.json` and the scripts of `package.json`."""

from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs import interpreters
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners.packages import package_around, run_script
from sayso_engine.analysis.programs.task_runners.task_files import (
    as_object,
    as_texts,
    folder_of,
    matches,
    nearest,
    object_in,
    usable,
)
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler, with_arguments
from sayso_engine.model.arguments import options_first
from sayso_engine.model.tasks import task_name

_TASK = options_first("-c --config --cwd -f --filter")


def _deno(runner: Runner) -> None:
    command = runner.command
    words = _TASK.parse(command.words[1:]).rest
    if words[:1] != ["task"]:
        return
    arguments = _TASK.parse(words[1:])
    if not arguments.rest:
        return
    pattern, *given = arguments.rest
    if config := arguments.first_value("-c", "--config"):
        path = absolute(config, command.cwd)
    else:
        path = nearest(runner.analysis, command.cwd, "deno.json", "deno.jsonc")
    tasks = {}
    if path:
        tasks = as_object(object_in(runner.analysis, path, command).get("tasks"))
    folder = absolute(arguments.first_value("--cwd") or folder_of(path), command.cwd)
    done: set[str] = set()

    def run(name: str, words: list[str]) -> None:
        if name in done or name not in tasks:
            return
        done.add(name)
        task = as_object(tasks[name])
        for dependency in as_texts(task.get("dependencies")):
            run(dependency, [])
        with runner.entering(path, name, frozenset(words)) as is_new:
            for line in as_texts(task.get("command", tasks[name])):
                if is_new:
                    runner.run(task_name(path, "task", usable(name)), with_arguments(line, words), folder)

    for name in tasks:
        if matches(runner.analysis, name, pattern):
            run(name, given)
    if not done and (package := package_around(runner, command.cwd)):
        run_script(runner, package, pattern, given, hooks=True)


HANDLERS: Handlers = {"deno": task_handler(_deno, interpreters)}
