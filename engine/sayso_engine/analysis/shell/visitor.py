"""The part of a walk that statements and assignments use, so that they need not import `walk.py`."""

from abc import abstractmethod

from tree_sitter import Node

from sayso_engine.analysis.shell.redirections import Redirects
from sayso_engine.analysis.shell.words import Words
from sayso_engine.model.acts import Flow, Input


class Visitor(Words):
    """Expands a statement's words, and follows its parts."""

    @abstractmethod
    def visit(self, node: Node, stdin: Input, redirects: Redirects = ()) -> Flow:
        """Follow a node, and return what it prints."""
