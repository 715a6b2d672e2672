"""The flags that describe a model, declared once for every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from exactml.errors import InputError

MODEL_HELP = (
    "FAMILY-sbm (two communities) or FAMILY-subgraph (a hidden community), where FAMILY is gaussian, "
    "gaussian-scale, bernoulli, poisson or categorical; or planted-clique."
)
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP, show_default=False)]
Vertices = Annotated[int, typer.Option("--n", help="Number of vertices.", show_default=False)]
CommunitySize = Annotated[int | None, typer.Option("--k", help="Size of the hidden community.")]

# Each name is a parameter of `named_model`. A str holds numbers between commas.
_FLAGS: dict[str, tuple[type, str]] = {
    "signal": (float, "Set P by its signal. The asymptotic threshold for exact recovery is 1."),
    "snr": (float, "Gaussian: set P by its signal-to-noise ratio, nμ² / (8 log n)."),
    "mean_in": (float, "Gaussian: the mean inside."),
    "mean_out": (float, "Gaussian: the mean outside; 0 by default."),
    "sd": (float, "Gaussian: the standard deviation; 1 by default."),
    "sd_in": (float, "Gaussian: the standard deviation inside, if it differs."),
    "p": (float, "Bernoulli: the chance of an edge inside."),
    "q": (float, "Bernoulli: the chance outside; by default log n / n (sbm), 1/4 (subgraph), 1/2 (clique)."),
    "rate_in": (float, "Poisson: the rate inside."),
    "rate_out": (float, "Poisson: the rate outside; 1 by default."),
    "probs_in": (str, "Categorical: the chances of the labels 0, 1, … inside, as in 0.2,0.5,0.3."),
    "probs_out": (str, "Categorical: their chances outside."),
    "diagonal": (bool, "Hidden community: each vertex has an observation of its own, on the diagonal."),
    "missing": (
        float,
        "The share of pairs that are not observed, which NaN marks. The MLE does not depend on it.",
    ),
}


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the model flags in place of a command's keyword-only parameter `model_options`.

    The command gets the flags that were given, as a dict for `named_model(name, n, k=k, **model_options)`.
    `--k` is the command's own to declare, since it also has a meaning without a model. A command may
    likewise declare any of these flags itself.
    """

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in added}
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        parsed = {name: _numbers(name, value) for name, value in given.items() if isinstance(value, str)}
        command(**arguments, model_options=given | parsed)

    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "model_options"]
    added = [name for name in _FLAGS if name not in signature.parameters]
    parameters = [*own, *map(_parameter, added)]
    vars(wrapper).update(__signature__=signature.replace(parameters=parameters))
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parameter(name: str) -> inspect.Parameter:
    kind, text = _FLAGS[name]
    option = typer.Option(_flag(name), help=text, rich_help_panel="Model", show_default=False)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _numbers(name: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{_flag(name)} must be numbers between commas, got {text!r}") from None
