"""Refusing an output that could not be saved, before the search rather than after it."""

from typing import TYPE_CHECKING, Any

from exactml.errors import InputError
from exactml.formats.registry import GRAPHS

if TYPE_CHECKING:
    from exactml.base.output import Replaceable
    from exactml.formats import Contents
    from exactml.models import Instance


def check_outputs(
    files: list[str], output: str | None, plot: str | None, over: "Replaceable | None" = None
) -> str | None:
    """Return the format of the output, which may replace an earlier answer or else what `over` knows."""
    from exactml.base.output import check_output
    from exactml.formats.answers import ANSWERS, answer_format

    form = None
    if output is not None:
        if (form := answer_format(output)) in GRAPHS and len(files) > 1:
            raise InputError(f"a .{form} file holds one answer, but there are {len(files)} files")
        check_output(output, keep=files, over=over or ANSWERS)
    if plot is not None:
        from exactml.plots.files import PLOT, plot_format

        if len(files) > 1:
            raise InputError(f"--plot draws one answer, but there are {len(files)} files")
        plot_format(plot)
        check_output(plot, keep=[*files, *filter(None, [output])], over=PLOT)
    return form


def check_proof(
    proof: str, files: list[str], outputs: list[str | None], solving: dict[str, Any], scheduler: str | None
) -> None:
    from exactml.base.output import check_output
    from exactml.solver.recording import check_path

    if len(files) > 1:
        raise InputError(f"--proof holds the proof of one file, but there are {len(files)}")
    if solving.get("top") is not None:
        raise InputError("--proof is for one optimum, so give either that or --top")
    if scheduler:
        raise InputError("--proof is written where the search runs, so give no --scheduler")
    check_output(proof, keep=[*files, *filter(None, outputs)])
    check_path(proof)


def check_room(
    form: str | None, instance: "Instance", contents: "Contents", top: int | None = None, rows: int = 1
) -> int:
    """Refuse an answer that the format cannot hold. A workbook has `rows` already; return its new number."""
    from exactml.formats.answers import most_solutions
    from exactml.formats.graphs.attributes import node_names
    from exactml.formats.tables.spreadsheets import check_sheet

    problem = instance.problem
    if form in GRAPHS:
        contents.check_objects(f".{form}")
        node_names(problem.labels, form)
    elif form == "xlsx":
        check_sheet(rows := rows + problem.n * most_solutions(problem, top))
    return rows
