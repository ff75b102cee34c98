"""A folder with tasks in it, and what a line would run there."""

import os

from sayso_engine.facts.local import LocalFacts
from tests.support.engine.shown_asks import Project


class TaskProject(Project):
    def add(self, files):
        for name, text in files.items():
            self.write(name, text)

    def commands(self, line):
        analysis = self._engine.analyse(self.call("Bash", {"command": line}), LocalFacts())
        assert not analysis.problem
        return list(dict.fromkeys(act.command for act in analysis.acts))

    def steps(self, line):
        """The words of each `step` command that the line would run, with `?` for what is unknown."""
        found = (each for each in self.commands(line) if each.program == "step")
        return [" ".join(each.words[1:]).replace("\0", "?") for each in found]

    def folders(self, line):
        """Where each `step` would run, from the project's folder."""
        return [os.path.relpath(each.cwd, self.folder) for each in self.commands(line) if each.program == "step"]

    def rules(self, line):
        return {finding.rule for finding in self.verdict(command=line).findings}
