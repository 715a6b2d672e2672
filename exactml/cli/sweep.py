"""`exactml sweep`: rates of exact recovery, and overlaps, over a model's parameters."""

import inspect
import json
import re
from collections.abc import Sequence
from dataclasses import field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exactml.base.options import Option, declared, declaring
from exactml.base.spelling import as_flag
from exactml.base.wording import quoted
from exactml.cli.flags import AsJson, Flags, Given, Panelled, flag, output_flag, with_flags
from exactml.cli.table import cell, say_table
from exactml.cli.terminal import Exit, say
from exactml.errors import InputError
from exactml.models.parameters import MODEL_HELP, Parameters

if TYPE_CHECKING:
    from exactml.experiments.sweeps import Sweep

_MODEL = f"{MODEL_HELP} Or a function of your own, as file.py:function or module:function."
_SET = "Another parameter of your own model. Repeat it for several."
_AXIS = "The parameter that curves run along; by default one that has several values."
_ESTIMATORS = (
    "mle by default. Also spectral, sdp and the other built-in names, module:function or file.py:function."
)
_PLANTED = "Ask only whether the planted set is the MLE: the same rate, sooner, without the Hamming error."
_UNCHANGED = "Resume this estimator without replaying its trials: it is the same, but does not repeat itself."


@declaring
class _Points:
    n: Annotated[Sequence[str], Option("Numbers of vertices.", "VALUES")]
    signal: Annotated[Sequence[str], Option("Signals. The asymptotic threshold is 1.", "VALUES")] = ()
    snr: Annotated[Sequence[str], Option("Gaussian: signal-to-noise ratios, in their place.", "VALUES")] = ()
    k: Annotated[Sequence[str], Option("Sizes of the hidden community, or of one of two.", "VALUES")] = ()
    fraction: Annotated[Sequence[str], Option("The same, as shares of n.", "VALUES")] = ()
    parts: Annotated[Sequence[str], Option("Numbers of equal communities, for an sbm.", "VALUES")] = ()
    axis: Annotated[str | None, Option(_AXIS, "NAME")] = None


def _with_many_values(options: type) -> type:
    """The same flags, of which each that takes a number takes VALUES instead."""
    fields: list[Any] = []
    for each in declared(options):
        kind, option, default = each.type, each.option, each.default
        if kind in (int, float):
            kind, option, default = Sequence[str], Option(option.help, "VALUES"), ()
        fields.append((each.name, Annotated[kind, option], field(default=default)))
    return make_dataclass(options.__name__, fields, init=False, repr=False, eq=False)


_Parameters = _with_many_values(Parameters)
_FOLLOWERS = {
    as_flag(each.name): r"(?!.*\.py:)-?[\d.].*"
    for each in (*declared(_Points), *declared(_Parameters))
    if each.option.metavar == "VALUES"
} | {"--estimators": r"(?!-|.*-(sbm|subgraph|clique)$).*"}  # anything but a flag or the model


class ManyValues(Panelled):
    """Reads `--n 100 400` as `--n 100 --n 400`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        last = None
        for word in args:
            if last is None or not re.fullmatch(_FOLLOWERS[last], word):
                last = name if (name := word.partition("=")[0]) in _FOLLOWERS else None
            elif spelt[-1] != last:
                spelt.append(last)
            spelt.append(word)
        return super().parse_args(ctx, spelt)


@declaring
class _Trials:
    trials: Annotated[int, Option("Instances at each point. Raise it to extend.", "N")] = 100
    estimators: Annotated[Sequence[str], Option(_ESTIMATORS, "NAMES")] = ()
    planted_only: Annotated[bool, Option(_PLANTED)] = False
    time_limit: Annotated[float, Option("For each trial; inf for none. Raise it to retry.", "SECONDS")] = 60
    seed: Annotated[int, Option("The same seed gives the same instances.", "N")] = 0
    unchanged: Annotated[Sequence[str], Option(_UNCHANGED, "NAME")] = ()
    workers: Annotated[int | None, Option("Processes; by default one a core.", "N")] = None
    scheduler: Annotated[str | None, Option("Run on this Dask cluster.", "ADDRESS")] = None


@with_flags
def sweep(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL, show_default=False)],
    output: Annotated[Path, output_flag("The folder for the results.", "DIR")],
    own: Annotated[list[str] | None, flag(_SET, "NAME=VALUES", "--set", panel="Points")] = None,
    as_json: AsJson = False,
    *,
    options: Annotated[
        Given, Flags({"Points": _Points, "Trials": _Trials, "The model's parameters": _Parameters})
    ],
) -> None:
    """The same command resumes. With other values, more estimators or a longer time limit, it adds to DIR.

    VALUES are numbers between spaces or commas, or a range START:STOP:STEP that includes its end.
    """
    from exactml.experiments import sweeps

    parameters = _assigned(own or [], {*options, *inspect.signature(sweeps.sweep).parameters})
    try:
        result = sweeps.sweep(model, output=output, **options, **parameters)
    except KeyboardInterrupt:
        say(f"Interrupted. The finished trials are in {output}, and the same command resumes.", err=True)
        raise
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        _report(result)
        say(f"The tables, the figures and every trial are in {output}.")
    raise typer.Exit(Exit.STOPPED if any(row.unresolved for row in result.summary) else Exit.PROVEN)


def _assigned(texts: list[str], taken: set[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not (name := name.replace("-", "_")).isidentifier() or not value:
            raise InputError(f"--set takes NAME=VALUES, as in noise=0.1,0.2, got {quoted(text)}")
        if name in taken or name in found:
            raise InputError(f"--set cannot give {name}, which is given already or is a setting of the sweep")
        found[name] = {"true": True, "false": False}.get(value.lower(), value)
    return found


def _report(result: "Sweep") -> None:
    from exactml.experiments.sweeps.plan import in_words
    from exactml.models import model_from_dict
    from exactml.models.named import in_use

    plan, settings = result.plan, result.plan.settings
    varied = [name for name, values in settings.values.items() if values[1:] or name == settings.axis]
    for point in {it.place: it for it in map(result.point, result.summary) if not plan.own}.values():
        shown = {"n": point.n, "k": point.k, "signal": float(f"{point.signal:.4g}")}
        where = in_words(shown | {name: point.parameters[name] for name in varied})
        say(f"{where}: {in_use(model_from_dict(point.model))}")
    measures = "trials unresolved exact interval predicted tight hamming overlap ties seconds"
    rows = [
        [
            *(str(row.n), cell(row.k if plan.has_k else None), cell(row.signal, ".4g")),
            cell(row.snr if settings.snr else None, "g"),
            *(cell(row.parameters[name], "g") for name in varied),
            *(row.estimator, str(row.trials), str(row.unresolved)),
            *(f"{row.exact_rate:.3f}", f"{row.ci_low:.3f}-{row.ci_high:.3f}"),
            cell(row.predicted if plan.methods[row.estimator] == "mle" else None, ".3f"),
            *(cell(row.tight_rate, ".3f"), cell(row.mean_hamming, ".2f"), cell(row.mean_overlap, ".3f")),
            *(cell(row.ties), f"{row.mean_seconds:.4f}"),
        ]
        for curve in result.curves.values()
        for row in curve
    ]
    say_table([["n", "k", "signal", "snr", *varied, "estimator", *measures.split()], *rows], ["estimator"])
    for it in result.crossings:
        low, high = (cell(end, ".3f") or "open" for end in (it.ci_low, it.ci_high))
        found = f"reaches 50% at {it.axis} {cell(it.crossing, '.3f')} (95% interval {low} to {high})"
        held = {name: value for name, value in it.parameters.items() if settings.dimensions[name][1:]}
        size = in_words({"n": it.n, "k": it.k} | held)
        outcome = "does not cross 50% in this range" if it.crossing is None else found
        say(f"{size}{': ' * bool(size)}{it.estimator} {outcome}.")
    if unresolved := sum(row.unresolved for row in result.summary):
        say(
            f"{unresolved:,} trials ran out of time. The intervals allow for any outcome of those, "
            "and a longer --time-limit runs them again."
        )
