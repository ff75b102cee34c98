"""Programs that run commands by a name: package scripts, Makefile targets and just's recipes.

Their files are read as text, and only for a caller on this machine. What is not plain in them passes, as in a script.
"""

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners import composer, deno, just, launchers, make, package_managers

HANDLERS: Handlers = {
    **composer.HANDLERS,
    **deno.HANDLERS,
    **just.HANDLERS,
    **launchers.HANDLERS,
    **make.HANDLERS,
    **package_managers.HANDLERS,
}
