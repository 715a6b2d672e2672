"""`exactml posterior`: how likely each vertex is to be a member."""

import json
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exactml.cli.flags import OUTPUT, REQUEST, AsJson, Flags, Given, flag, output_flag, with_flags
from exactml.cli.outputs import check_outputs, check_room
from exactml.cli.terminal import Exit, in_flags, live_progress, say, shown, stop_on_interrupt
from exactml.errors import InputError
from exactml.estimators.options import Weighing

if TYPE_CHECKING:
    from exactml.estimators import Posterior
    from exactml.formats.request import Request
    from exactml.models import Instance

_FILE = "An instance, a graph or a matrix; - is standard input."
_OUTPUT = "Save the probabilities as .json, a table (.csv, .tsv, .xlsx) or a graph (.graphml, .gml, .gexf)."
_REFERENCE = "For two communities, give the chance of being on this vertex's side. By default the surest."
_START = "The set from which one run of the chain begins: its members, or a file such as an answer of solve."
_PANEL = "Finding the probabilities"
_SURE = 0.95
_MOST_ROWS = 100
_EXITS = {"unconverged": Exit.STOPPED, "interrupted": Exit.INTERRUPTED}


@with_flags
def posterior(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    *,
    reference: Annotated[str | None, flag(_REFERENCE, "LABEL", panel=_PANEL)] = None,
    start: Annotated[list[str] | None, flag(_START, "LABELS|FILE", panel=_PANEL)] = None,
    options: Annotated[Given, Flags({_PANEL: Weighing})],
    as_json: AsJson = False,
    output: Annotated[str | None, output_flag(_OUTPUT)] = None,
    plot: Annotated[str | None, flag("Draw them: .png, .pdf or .svg.", "FILE", panel=OUTPUT)] = None,
    request: Annotated["Request", REQUEST],
) -> None:
    """It takes the model as true. The exit status is 3 if the Markov chain has not converged."""
    import numpy as np

    from exactml.base.wording import naming
    from exactml.estimators.bayes import weigh
    from exactml.formats.answers import write_vertices
    from exactml.formats.starts import Start

    if output == "-":
        as_json, output = True, None
    form = check_outputs([file], output, plot)
    begun = Start(start) if start else None
    with naming(shown(file)):
        contents = request.contents(file)
        if contents.model is None:
            raise InputError(
                "a posterior needs a model: give `model=NAME` and its parameters, or try exactml fit"
            )
        if contents.include or contents.exclude:
            raise InputError("`include` and `exclude` do not apply to a posterior")
        instance = contents.instance()
        check_room(form, instance, contents)
        if text := "; ".join(contents.notes) if as_json else contents.summary():
            say(f"{shown(file)}: {in_flags(text)}", err=as_json)
        if begun:
            options = options | {"start": begun.members(instance.problem, file)}
        run = partial(weigh, contents.model, instance, reference=_vertex(reference, instance), **options)
        with stop_on_interrupt() as stop, live_progress(_progress_line) as on_progress:
            found = run(stop=stop, on_progress=on_progress)

    problem = instance.problem
    record = {"file": file, "problem": problem.family, "n": problem.n, **problem.shape, **found.to_dict()}
    record["model"] = contents.model.to_dict()
    if as_json:
        typer.echo(json.dumps(record, allow_nan=False, default=np.generic.item))
    else:
        _report(found)
    if output is not None:
        chances = np.array([*found.marginals.values()])
        columns = {"member": (chances > 0.5).astype(int), "probability": chances}
        write_vertices(output, instance, record, {"file": file, "status": found.status}, columns)
    if plot is not None:
        from exactml.plots.posterior import save_plot

        save_plot(instance, found, plot)
    raise typer.Exit(_EXITS.get(found.status, Exit.PROVEN))


def _vertex(text: str | None, instance: "Instance") -> Any:
    from exactml.formats.request import spelt_vertices

    if text is None:
        return None
    if len(named := list(spelt_vertices("reference", [text], instance.problem.labels))) != 1:
        raise InputError(f"`reference` must name one vertex, got {len(named)}")
    return named[0]


def _progress_line(chain: Any) -> str:
    return f"sampling: standard error {chain.error:.2g}, R-hat {chain.r_hat:.3f} ({chain.seconds:.0f} s)"


def _report(found: "Posterior") -> None:
    """The likeliest members first. Of too many vertices, only the most doubtful are listed."""
    from exactml.cli.table import say_table

    rows = list(found.marginals.items())
    sure_in, sure_out = sum(it >= _SURE for _, it in rows), sum(it <= 1 - _SURE for _, it in rows)
    say(found.summary)
    say(
        f"Probability of {found.event}: at least {_SURE:g} for {sure_in:,} of the vertices, "
        f"at most {1 - _SURE:.2f} for {sure_out:,}, and in between for {len(rows) - sure_in - sure_out:,}."
    )
    if len(rows) > _MOST_ROWS:
        say(f"The {_MOST_ROWS} nearest to a half (--json and -o list all):")
        rows = sorted(rows, key=lambda row: abs(row[1] - 0.5))[:_MOST_ROWS]
    form = ".4f" if found.sampling is None else ".2f"
    cells = ((str(label), format(it, form)) for label, it in sorted(rows, key=lambda row: -row[1]))
    say_table([("vertex", "probability"), *cells], left=["vertex"])
    if found.status in _EXITS:
        say("NOT CONVERGED. A longer --time-limit or a larger --tolerance may help.")
