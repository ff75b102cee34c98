"""The flags that `up` and `serve gateway` share. Only whoever starts a gateway can give them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sayso.config.home import Home
from sayso_engine.model.guardrails import GATES, NO_ASK, NO_GUARDRAILS, WEB_OFF, YOLO, Loosening, Mismatch, allow_flag

if TYPE_CHECKING:
    from sayso.config.config import Config

_SWITCHES = {
    **{allow_flag(gate): f"Ignore the gate {gate}." for gate in GATES if gate != "untrusted_directory"},
    NO_GUARDRAILS: "Ignore every gate, and leave content as it is. Verdicts on calls still hold.",
    NO_ASK: "Ask nobody: an Ask passes if the decision model clears it, and is otherwise denied.",
    YOLO: "Ignore every gate, and pass the engine's Asks. Denies and routes still hold.",
    WEB_OFF: "Let an admin switch guardrails off remotely.",
}
_CLASSIFIER = {
    "kind": "The first stage: patterns or onnx.",
    "provider": "The decision model's provider. Naming one turns the second stage on.",
    "model": "The decision model.",
    "effort": "How hard the decision model looks.",
}


def with_gateway_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `config` and `loosening` parameters into the flags that they are made from."""
    panel = "Loosen, for this run"
    added = [_option(flag, bool, False, text, panel) for flag, text in _SWITCHES.items()]
    added.append(
        _option("--tool-call-mismatch", Mismatch | None, None, "For an MCP tool that was never offered.", panel)
    )
    added += [_option(f"--classifier-{key}", str, "", text, "Classifier") for key, text in _CLASSIFIER.items()]

    @wraps(command)
    def run(**given: Any) -> None:
        flags = frozenset(flag for flag in _SWITCHES if given.pop(_name(flag)))
        loosening = Loosening(flags, given.pop("tool_call_mismatch"))
        classifier = {}
        for key in _CLASSIFIER:
            if value := given.pop(f"classifier_{key}"):
                classifier[key] = value
        command(_config(classifier), loosening, **given)

    _config_parameter, _loosening_parameter, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _config(classifier: dict[str, str]) -> "Config":
    from sayso.config.config import Config

    return Config(Home(), classifier=classifier)


def _option(flag: str, kind: Any, default: object, text: str, panel: str) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(flag, help=text, rich_help_panel=panel)]
    return inspect.Parameter(_name(flag), inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _name(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")
