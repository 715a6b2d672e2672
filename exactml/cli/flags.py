"""Flags derived from declared options, and help that shows them in panels."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import MISSING
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from exactml.base.options import Declared, declared, given
from exactml.base.spelling import as_flag
from exactml.formats.reading import Reading
from exactml.formats.request_options import Goal
from exactml.models.parameters import MODEL_HELP, Parameters

if TYPE_CHECKING:
    from exactml.formats.request import Request

OUTPUT = "Output"
_METAVARS = {int: "N", float: "NUMBER", Sequence[float]: "NUMBERS"}
Given = dict[str, Any]


class Flags(NamedTuple):
    """Annotates a command's keyword-only parameter, which gets `build(**the options that were given)`."""

    panels: dict[str, type]  # dataclasses of options, by title; of two with one name, the first is shown
    build: Callable[..., Any] = dict


def flag(text: str, metavar: str | None = None, *names: str, panel: str | None = None, **rest: Any) -> Any:
    """A flag that belongs to one command."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **rest)


def switch(name: str, text: str, panel: str | None = None) -> Any:
    return flag(text, None, name, panel=panel)


def output_flag(text: str, metavar: str = "FILE") -> Any:
    return flag(text, metavar, "--output", "-o", panel=OUTPUT)


def _request(**typed: Any) -> "Request":
    from exactml.formats.request import Request

    return Request.of(typed)


MODEL = {"The model's parameters": Parameters}
REQUEST = Flags({"Problem": Goal, "Reading a file": Reading} | MODEL, _request)
AsJson = Annotated[bool, switch("--json", "Print JSON instead, one object a line.", OUTPUT)]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP, show_default=False)]
Vertices = Annotated[int, flag("Number of vertices.", "N", "--n")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put flags in the place of each parameter that is annotated with `Flags`."""
    groups: dict[str, tuple[Flags, dict[str, Declared]]] = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        if not isinstance(group := getattr(parameter.annotation, "__metadata__", [None])[0], Flags):
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        shown: dict[str, Declared] = {}
        groups[name] = group, shown
        for panel, options in group.panels.items():
            for each in declared(options):
                if shown.setdefault(each.name, each) is each:
                    parameters.append(_parameter(each, panel))

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        for name, (group, shown) in groups.items():
            typed = {key: arguments.pop(key) for key in shown}
            values = {key: it for kind in group.panels.values() for key, it in given(kind, typed).items()}
            for key, value in values.items():
                shown[key].check(value, as_flag(key))
            arguments[name] = group.build(**values)
        command(**arguments)

    vars(wrapper).update(__signature__=inspect.Signature(parameters))
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _parameter(each: Declared, panel: str) -> inspect.Parameter:
    names = as_flag(each.name)
    if each.typed is bool and each.default is not False:
        names += "/" + as_flag(each.name, "False")
    metavar = each.option.metavar or "|".join(each.choices) or _METAVARS.get(each.type)
    kind = (str if each.choices else each.typed) | None
    annotation: Any = Annotated[kind, flag(each.option.help, metavar, names, panel=panel)]
    parameter = inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation)
    return parameter if each.default is MISSING else parameter.replace(default=each.unset)


class Panelled(TyperCommand):
    """typer draws its own panels with rich, whose loading would double the time that --help takes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name.title()}s"
                panels.setdefault(title, []).append(record)
        for title, records in panels.items():
            with formatter.section(title):
                formatter.write_dl(records)
