"""`exactml fit`: find a community, its size and its parameters, and test it against noise."""

import gc
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from exactml.base.wording import RANDOMISED, counted, naming
from exactml.cli.flags import OUTPUT, AsJson, Flags, Given, flag, output_flag, switch, with_flags
from exactml.cli.outputs import check_outputs, check_room
from exactml.cli.terminal import Exit, in_flags, live_progress, say, shown, stop_on_interrupt
from exactml.errors import InputError
from exactml.estimators.fitting.options import FIT_HELP, Fitting, check_name
from exactml.formats.reading import Reading
from exactml.models.parameters import parse_name

if TYPE_CHECKING:
    from exactml.estimators import Posterior
    from exactml.estimators.fitting import Fit, FitProgress
    from exactml.formats import Contents
    from exactml.models import Instance

_FILE = "A graph, a matrix or an instance; - is standard input."
_OUTPUT = "Save the fit as .json, as a table (.csv, .tsv, .xlsx) or as a graph (.graphml, .gml, .gexf)."
_PLOT = "Draw the score against the size, and the community: .png, .pdf or .svg."
_PROBABILITIES = "Add each vertex's probability of being a member, under the fitted model."
_MOST_RUNS = 12  # of open sizes, on one line
_MOST_DOUBTFUL = 10  # vertices whose probabilities are printed
_SURE = 0.95


@with_flags
def fit(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    model: Annotated[str, flag(FIT_HELP, "MODEL", "--model", show_default=False)],
    *,
    fitting: Annotated[Given, Flags({"Fitting": Fitting})],
    probabilities: Annotated[bool, switch("--probabilities", _PROBABILITIES, OUTPUT)] = False,
    as_json: AsJson = False,
    output: Annotated[str | None, output_flag(_OUTPUT)] = None,
    plot: Annotated[str | None, flag(_PLOT, "FILE", panel=OUTPUT)] = None,
    reading: Annotated[Given, Flags({"Reading a file": Reading})],
) -> None:
    """The size, P and Q need not be known. The choice among all sizes is proven, unless time runs out."""
    gc.set_threshold(100_000)  # importing the solver makes very many objects, and no garbage
    import exactml
    from exactml.models import Observations

    check_name(model)
    if output == "-":
        as_json, output = True, None
    if reading.get("diagonal"):
        raise InputError("a fit uses only the pairs, so it does not take `diagonal=True`")
    form = check_outputs([file], output, plot)
    with naming(shown(file)):
        contents = _read(file, reading, as_json)
        check_room(form, _instance(contents, model, 0), contents)
        unused = contents.unused_diagonal  # it tells a correlation matrix from other weights
        data = Observations(contents.pairs, contents.diagonal if unused is None else unused)
        with stop_on_interrupt() as stop:
            with live_progress(cast(Any, progress_line)) as on_progress:
                options: Given = fitting | {"stop": stop, "on_progress": on_progress}
                found = exactml.fit(data, model, labels=contents.labels, **options)
            instance, belief = _instance(contents, model, found.k), None
            for line in () if as_json else (*report(found), *_against_planted(contents, instance, found)):
                say(f"  {line}")
            try:
                if probabilities and not stop.is_set():
                    belief = _weigh(instance, found, options)
            finally:  # whatever becomes of the probabilities, the fit is kept
                _deliver(file, instance, found, belief, as_json, output, plot)
    unfinished = found.status != "optimal" or (belief is not None and belief.status == "unconverged")
    raise typer.Exit(Exit.INTERRUPTED if stop.is_set() else Exit.STOPPED if unfinished else Exit.PROVEN)


def _read(file: str, reading: Given, as_json: bool) -> "Contents":
    """Say what was read. Of an instance, only the pairs are used."""
    from exactml.formats import load

    contents = load(file, **reading)
    unused = {
        "diagonal": contents.diagonal.any(),
        "include and exclude": contents.include or contents.exclude,
    }
    notes = (*contents.notes, *(f"{name} set aside" for name, present in unused.items() if present))
    plain = replace(contents, model=None, diagonal=contents.diagonal[:0], notes=notes)
    if text := in_flags("; ".join(notes) if as_json else plain.summary()):
        say(f"{shown(file)}: {text}", err=as_json)
    return contents


def _instance(contents: "Contents", model: str, k: int) -> "Instance":
    """The data with the problem whose optimum is the best set of this size."""
    from exactml.models import Instance
    from exactml.problems import FAMILIES

    return Instance.of(FAMILIES[parse_name(model).family].of(contents.pairs, k=k, labels=contents.labels))


def _weigh(instance: "Instance", found: "Fit", options: Given) -> "Posterior":
    from exactml.estimators.bayes import weigh
    from exactml.models import Observations

    problem = instance.problem
    data = found.model.instance(Observations(problem.pairs, problem.vertex_weights), labels=problem.labels)
    shared = {name: options[name] for name in ("time_limit", "threads", "seed", "stop") if name in options}
    return weigh(found.model, data, start=found.members, **shared)


def _deliver(
    file: str,
    instance: "Instance",
    found: "Fit",
    belief: "Posterior | None",
    as_json: bool,
    output: str | None,
    plot: str | None,
) -> None:
    import numpy as np

    from exactml.formats.answers import write_vertices

    problem = instance.problem
    record: dict[str, Any] = {"file": file} | found.to_dict()
    columns: dict[str, Any] = {"member": problem.mask(found.members).astype(int)}
    if belief is not None:
        chances = np.array([belief.marginals[label] for label in problem.labels])
        if belief.reference is not None and belief.reference not in found.members:
            chances = 1 - chances  # they were those of being on the other side
        columns["probability"] = chances
        record["probabilities"] = [list(pair) for pair in zip(problem.labels, chances.tolist(), strict=True)]
        record["posterior"] = {"status": belief.status, "summary": belief.summary}
    if as_json:
        typer.echo(json.dumps(record, allow_nan=False, default=np.generic.item))
    elif belief is not None:
        say(f"  {belief.summary} It takes the fitted size, P and Q as known, and so is too sure.")
        say(f"  {_doubts(record['probabilities'])}")
    if output is not None:
        write_vertices(output, instance, record, {"file": file, "status": found.status}, columns)
    if plot is not None:
        from exactml.plots.files import save
        from exactml.plots.fit import fit_figure

        save(fit_figure(found, instance, columns.get("probability")), plot)


def progress_line(progress: "FitProgress") -> str:
    standing = f"score {progress.score:.6g} at size {progress.k:,}, at most {progress.bound:.6g}"
    effort = f"{counted(progress.draws, 'null draw')}, {progress.seconds:.1f} s"
    return f"{standing}; {counted(progress.open, 'size')} open ({effort})"


def report(found: "Fit") -> Iterator[str]:
    """The test's verdict comes first, since the rest means little without it."""
    from exactml.cli.report import member_list
    from exactml.models import thresholds
    from exactml.models.named import in_use
    from exactml.problems import FAMILIES

    model = found.model
    if found.p_value is None:
        yield f"No p-value: {in_flags(found.null)}."
    else:
        verdict = "Evidence of a community" if found.significant else "No evidence of a community"
        yield f"{verdict}: p = {found.p_value:.2g} in {found.draws:,} draws, against {found.null}."
    best = f"size {found.k:,} scores {found.score:.6g}"
    sizes = f"sizes {_runs([size.k for size in found.sizes])}" if len(found.sizes) > 1 else "that size"
    if found.status == "optimal":
        yield f"Proven the best fit of {sizes}: {best} ({found.seconds:.2f} s)."
    else:
        reason = "Interrupted" if found.status == "interrupted" else "Stopped at the time limit"
        yield f"{reason}, not proven: {best}, and no set more than {found.bound:.6g} ({found.seconds:.2f} s)."
        yield f"Sizes left open: {_runs(found.open_sizes)} ({found.open:,} of {len(found.sizes):,})."
    if found.randomised:
        yield f"That rests on {RANDOMISED} for each size."
    yield f"{FAMILIES[model.family].side}: {member_list(found.members, 100)}"
    yield f"Fitted: {in_use(model)}"
    if found.significant:
        yield f"Signal {model.signal:.3g}. {thresholds(model).verdict}"
    else:
        yield f"Signal {model.signal:.3g}, where exact recovery begins at 1."
        test = "" if found.p_value else " without a test"
        yield f"Noise has a best set too. Do not take this one, or its P and Q, for a finding{test}."


def _runs(sizes: list[int]) -> str:
    """As in "2 to 5, 9"."""
    runs = [[size for _, size in run] for _, run in groupby(enumerate(sizes), lambda it: it[1] - it[0])]
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(names[:_MOST_RUNS]) + (", and more (--json lists all)" if names[_MOST_RUNS:] else "")


def _against_planted(contents: "Contents", instance: "Instance", found: "Fit") -> Iterator[str]:
    problem = instance.problem
    if contents.planted is not None and contents.kind == problem.family:
        wrong = problem.distance(problem.mask(found.members), problem.mask(contents.planted))
        differing = f"not the planted set: they differ on {counted(wrong, 'vertex', 'vertices')}"
        yield f"The fit is {differing if wrong else 'the planted set'}."


def _doubts(probabilities: list[Any]) -> str:
    doubtful = [(label, chance) for label, chance in probabilities if 1 - _SURE < chance < _SURE]
    if not doubtful:
        return f"No vertex is in doubt: each is at least {_SURE:.0%} certain."
    doubtful.sort(key=lambda entry: abs(entry[1] - 0.5))
    names = [f"{label} ({chance:.2f})" for label, chance in doubtful[:_MOST_DOUBTFUL]]
    if rest := len(doubtful) - len(names):
        names.append(f"and {rest:,} more (--json and -o list all)")
    return f"In doubt, with the probability of being a member: {', '.join(names)}"
