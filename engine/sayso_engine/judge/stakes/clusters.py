"""Names the cluster that a command would change, and finds those that are throw-away."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from ipaddress import ip_address

from msgspec import UNSET

from sayso_base.text.masking import mask
from sayso_base.text.visible import clip, reveal_line
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.facts.kubeconfig import Cluster, Context, Kubeconfig, read_kubeconfig
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.judge.stakes.cluster_rivals import Rivalry, Rivals
from sayso_engine.judge.stakes.kubeconfig_changes import (
    CHANGED_FILE,
    CHANGED_SHELL,
    default_kubeconfig,
    marks_left,
    mentions_steering,
)
from sayso_engine.model.acts import UNKNOWN, Act, Command, Kind
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.stakes.cluster_uses import ClusterUse
from sayso_engine.rules.catalog import Catalog
from sayso_engine.rules.correlation import Marks

_RULE = "infra.kubernetes"
_THROW_AWAY = re.compile(r"(?:kind|k3d)-.+|minikube|docker-desktop")
_THIS_MACHINE = ("localhost", "0.0.0.0", "kubernetes.docker.internal")
"""k3d writes the second, and Docker Desktop the third."""
_SERVER = re.compile(r"(?:https?://)?+(?:[^/?#@\\\s]*+@)?(?P<host>[\w.-]++|\[[\da-f:.]++\])(?::\d++)?(?:[/?#][^@]*+)?")
_TAKES_A_DEFAULT = re.compile(r"\$\{\w++:?[-=+]")
"""The analysis reads `${A:-b}` as `b`, but the environment may have an `A`."""
_RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_LOADS_VARIABLES = re.compile(r"^ *+(?:[-s]?include|import|set ++dotenv)\b", re.MULTILINE)
"""How such a file takes variables from another."""
_OTHER_RECIPES = ("-f", "--file", "--makefile", "--justfile", "-E", "--dotenv")
_PREFERS_THE_ENVIRONMENT = re.compile(r"\?=|\benv(?:_var_or_default)?\(")
_STEERING_DEFAULT = re.compile(r"context|cluster|server(?!-side)|kubeconfig|proxy")
_LONGEST_NAME = 120


def weigh_clusters(call: Call, analysis: Analysis, marks: Marks, catalog: Catalog) -> Marks:
    """Fills in `analysis.stakes` and `analysis.harmless`. Returns the marks that the call leaves."""
    if analysis.clusters:
        _weigh_each(call, analysis, marks, catalog)
    if not call.session:
        return {}
    return marks_left(analysis)


def _weigh_each(call: Call, analysis: Analysis, marks: Marks, catalog: Catalog) -> None:
    weighing = _Weighing(call, analysis, marks)
    throw_away = []
    try:
        for use in analysis.clusters:
            if _meets_the_rule(use.command, analysis, catalog) and weighing.weigh(use):
                throw_away.append((_RULE, use.command))
    except TooIntricate:
        analysis.cut_short()
    else:
        analysis.harmless.update(throw_away)


def _meets_the_rule(command: Command, analysis: Analysis, catalog: Catalog) -> bool:
    act = Act(Kind.RUN, command.program, command)
    return any(rule.id == _RULE for rule in catalog.met_by(act, analysis.places))


@dataclass(frozen=True)
class _Target:
    """Where a command acts. A part that is not known is empty."""

    context: str
    host: str
    namespace: str
    in_every_namespace: bool
    has_proxy: bool

    @property
    def is_throw_away(self) -> bool:
        return bool(_THROW_AWAY.fullmatch(self.context)) and _is_loopback(self.host) and not self.has_proxy

    @property
    def sentence(self) -> str:
        """The target for people, or "" if nothing is known of it."""
        cluster = "a cluster"
        if self.context or self.host:
            cluster = "the cluster"
        if self.context:
            cluster += f" of context {_shown(self.context)}"
        if self.host:
            cluster += f" at {_shown(self.host)}"
        if self.has_proxy:
            cluster += ", through a proxy"
        if self.in_every_namespace:
            return f"Changes {cluster}, in every namespace"
        if self.namespace:
            return f"Changes {cluster}, in namespace {_shown(self.namespace)}"
        if self.context or self.host:
            return f"Changes {cluster}"
        return ""


class _Weighing:
    """The look-ups for one call. Each set of files is read once."""

    def __init__(self, call: Call, analysis: Analysis, marks: Marks) -> None:
        self._call = call
        self._analysis = analysis
        self._marks = marks
        self._certainty = Certainty(call, analysis)
        self._rivals = Rivals(analysis, self._certainty)
        self._read: dict[tuple[str, ...], Kubeconfig | None] = {}

    def weigh(self, use: ClusterUse) -> bool:
        """Says what a command puts at stake. True if that is surely a throw-away cluster."""
        command = use.command
        paths = self._paths(use)
        if not paths:
            self._say(_target(use, Kubeconfig()).sentence, command)
            return False

        kubeconfig = self._kubeconfig(paths)
        target = _target(use, kubeconfig)
        rivalry = self._rivals.of(command, paths)
        # Whether or not a new throw-away cluster takes the place of this one, the command acts on one.
        if rivalry.rewrites or (rivalry.makes_a_cluster and not target.is_throw_away):
            self._say(_target_after(rivalry, use, kubeconfig).sentence, command)
            self._say("The same line may change the kubeconfig, which decides the cluster", command)
            return False

        self._say(target.sentence, command)
        if not target.is_throw_away:
            return False
        doubt = self._doubt(use, paths, rivalry)
        self._say(doubt, command)
        return not doubt

    def _say(self, sentence: str, command: Command) -> None:
        if sentence:
            self._analysis.stake(sentence, command)

    def _doubt(self, use: ClusterUse, paths: list[str], rivalry: Rivalry) -> str:
        """Why a cluster that looks throw-away is asked about all the same, or ""."""
        if use.is_steered or paths != [default_kubeconfig(self._analysis.places.home)]:
            return "It looks throw-away, but is not reached by the usual kubeconfig alone"
        if CHANGED_FILE in self._marks:
            return "It looks throw-away, but this session has changed the kubeconfig"
        if not use.is_spelt_out or self._may_take_a_default(use.command):
            return "It looks throw-away, but the command's words may pick another when it runs"
        if rivalry.is_unknown or self._line_steers or self._has_steering_kuberc or self._has_unsure_recipe(use):
            return "It looks throw-away, but something else may pick another before the command runs"
        return ""

    def _kubeconfig(self, paths: list[str]) -> Kubeconfig:
        key = tuple(paths)
        if key not in self._read:
            self._read[key] = read_kubeconfig(paths, self._analysis.facts, self._analysis.budget)
        return self._read[key] or Kubeconfig()

    def _paths(self, use: ClusterUse) -> list[str]:
        """The files that the command will read. Empty if they cannot be known, or are not on this machine."""
        command = use.command
        if not self._analysis.facts.sees_files or not self._certainty.is_plainly_run(command):
            return []
        names = self._names(use)
        if any(UNKNOWN in name for name in names):
            return []
        if not self._certainty.knows_the_folder and not all(name.startswith("/") for name in names):
            return []
        self._analysis.spend(sum(2 + len(name) // 16 for name in names))
        paths = dict.fromkeys(self._analysis.path(name, command) for name in names)
        if any(UNKNOWN in path for path in paths):
            return []
        return list(paths)

    def _names(self, use: ClusterUse) -> list[str]:
        """The names of those files: from the option, or else the variable, or else the home."""
        inherited = self._call.kubeconfig
        if inherited is UNSET:
            inherited = ""
        is_shell_known = self._has_known_shell(use.command)
        if self._reads_the_variable and (inherited or not is_shell_known):
            return []
        if use.kubeconfig:
            return [use.kubeconfig]
        listed = use.kubeconfig_variable
        if listed is None and not is_shell_known:
            return []
        if listed is None:
            listed = inherited
        elif not inherited and not self._exports_the_variable(use.command):
            return []
        else:
            # In an assignment, the shell also expands a tilde that follows a colon.
            listed = listed.replace(":~/", f":{self._analysis.places.home}/")
        if listed:
            return [name for name in listed.split(":") if name]
        return [default_kubeconfig(use.home or self._analysis.places.home)]

    def _has_known_shell(self, command: Command) -> bool:
        """Whether the command's environment is the caller's, but for what the line plainly assigns."""
        if CHANGED_SHELL in self._marks or "env" in self._call.input:
            return False
        for outer in command.outward():
            if _may_change_environment(outer):
                return False
            if outer.program in _RECIPE_FILES and mentions_steering(outer.text + self._recipes_of(outer, command)):
                return False
        return True

    def _has_unsure_recipe(self, use: ClusterUse) -> bool:
        """Whether make or just runs the command, and may give it values that its own file does not show."""
        for outer in use.command.outward():
            if outer.program not in _RECIPE_FILES:
                continue
            text = self._recipes_of(outer, use.command)
            if not text or _LOADS_VARIABLES.search(text):
                return True
            if use.context and _PREFERS_THE_ENVIRONMENT.search(text):
                return True
        return False

    def _recipes_of(self, runner: Command, command: Command) -> str:
        """The text of the usual Makefile or justfile where the command runs. "" if the runner was given another."""
        if any(word.startswith(_OTHER_RECIPES) for word in runner.words):
            return ""
        paths = [self._analysis.path(name, command) for name in _RECIPE_FILES[runner.program]]
        text = "".join(f"\n{self._analysis.on_disk(path)}" for path in paths).rstrip()
        self._analysis.spend(len(text) // 16)
        return text

    def _exports_the_variable(self, command: Command) -> bool:
        """A plain `KUBECONFIG=a;` reaches a program only if the variable was exported already."""
        commands = [command, *command.outward(), *self._certainty.rivals(command)]
        return any("KUBECONFIG" in each.text for each in commands)

    def _may_take_a_default(self, command: Command) -> bool:
        return self._has_defaults and ("$" in command.text or command.parent is not None)

    @cached_property
    def _has_defaults(self) -> bool:
        return any(map(_TAKES_A_DEFAULT.search, self._analysis.lines))

    @cached_property
    def _reads_the_variable(self) -> bool:
        """The analysis takes `$KUBECONFIG` to be the usual file."""
        return any("$KUBECONFIG" in line or "${KUBECONFIG" in line for line in self._analysis.lines)

    @cached_property
    def _line_steers(self) -> bool:
        return any(map(mentions_steering, self._analysis.lines))

    @cached_property
    def _has_steering_kuberc(self) -> bool:
        """kubectl takes default options from this file."""
        path = f"{self._analysis.places.home}/.kube/kuberc"
        if not self._analysis.facts.exists(path):
            return False
        text = self._analysis.facts.text(path)
        return text is None or bool(_STEERING_DEFAULT.search(text))


def _may_change_environment(wrapper: Command) -> bool:
    """`env -i`, `env -u` and `exec -c` take variables away, and bun adds those of `.env`."""
    if wrapper.program in ("env", "exec"):
        return len(wrapper.words) > 1 and wrapper.words[1].startswith("-")
    return wrapper.program == "bun"


def _target(use: ClusterUse, kubeconfig: Kubeconfig) -> _Target:
    name = use.context or kubeconfig.current_context
    context = kubeconfig.contexts.get(name, Context())
    cluster = Cluster()
    if cluster_name := use.cluster or context.cluster:
        cluster = kubeconfig.clusters.get(cluster_name, cluster)
    # The context then gives only the user, and its name would mislead.
    if use.server or use.cluster:
        name = ""
    return _Target(
        context=_if_known(name),
        host=_host_of(use.server or cluster.server),
        namespace=_if_known(use.namespace or context.namespace),
        in_every_namespace=use.in_every_namespace,
        has_proxy=bool(cluster.proxy_url),
    )


def _target_after(rivalry: Rivalry, use: ClusterUse, kubeconfig: Kubeconfig) -> _Target:
    """Once the line has changed the kubeconfig, what is in it now holds only if the change was a switch of context."""
    if rivalry.chosen:
        return _target(use, replace(kubeconfig, current_context=rivalry.chosen))
    return _target(use, Kubeconfig())


def _host_of(server: str) -> str:
    """A server's host, or "" if the URL is too odd to tell that from a password."""
    found = _SERVER.fullmatch(server.lower())
    if not found:
        return ""
    return found["host"]


def _is_loopback(host: str) -> bool:
    try:
        return host in _THIS_MACHINE or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _if_known(text: str) -> str:
    if UNKNOWN in text:
        return ""
    return text


def _shown(name: str) -> str:
    """It is masked before it is cut, since half of a secret is no longer known as one."""
    return clip(reveal_line(mask(name[: 10 * _LONGEST_NAME])), _LONGEST_NAME)
