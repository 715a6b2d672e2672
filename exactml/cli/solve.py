"""`exactml solve`: prove the optimum of each file."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from exactml.cli.file_options import with_file_options
from exactml.cli.terminal import Exit, complain, live_progress, say, shown, stop_on_interrupt
from exactml.errors import InputError

if TYPE_CHECKING:
    from exactml.formats.answers import Answer
    from exactml.options import Options

Engine = Literal["auto", "bnb", "cpsat", "brute"]

_FILES = "Instances, graphs or matrices; - is standard input."
_OUTPUT = "Save the results: a row for each vertex as .csv, .tsv or .xlsx, and otherwise as JSON."
_TOP = "List the N best solutions, and say whether the optimum is unique."


@with_file_options
def solve(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help=_FILES)],
    engine: Annotated[Engine, typer.Option(help="What proves it.")] = "auto",
    presolve: Annotated[bool, typer.Option(help="Fix vertices before the search.")] = True,
    local_search: Annotated[bool, typer.Option(help="Use heuristics to find good answers early.")] = True,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", min=0, help="For each file.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", min=1, help="The most threads to use.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the heuristics.")] = 0,
    top: Annotated[int | None, typer.Option(metavar="N", min=1, help=_TOP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each file.")] = False,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)] = None,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Draw it: .png, .pdf or .svg.")] = None,
    *,
    options: "Options",
) -> None:
    """Prove the optimum of each file."""
    from exactml.formats.answers import write_answers
    from exactml.formats.text import naming

    if output == "-":
        as_json, output = True, None
    _check_outputs(files, output, plot)
    solving: dict[str, Any] = {"engine": engine, "presolve": presolve, "local_search": local_search}
    solving |= {"time_limit": time_limit, "threads": threads, "seed": seed, "top": top}
    answers: list[Answer] = []
    failed = False
    try:
        for file in files:
            try:
                with naming(shown(file)):
                    if _solve_file(file, options, solving, as_json, plot, answers):
                        raise typer.Exit(Exit.INTERRUPTED)
            except InputError as error:
                complain(error)
                failed = True
    finally:
        if output and answers:
            write_answers(answers, output)
    proven = all(answer.result.status == "optimal" for answer in answers)
    raise typer.Exit(Exit.BAD_INPUT if failed else Exit.PROVEN if proven else Exit.STOPPED)


def _check_outputs(files: list[str], output: str | None, plot: str | None) -> None:
    from exactml.formats.output import check_output

    if output is not None:
        check_output(output, keep=files)
    if plot is not None:
        from exactml.experiments.answer_plot import plot_format

        if len(files) > 1:
            raise InputError(f"--plot draws one answer, but there are {len(files)} files")
        plot_format(plot)
        check_output(plot, keep=[*files, *filter(None, [output])])


def _solve_file(
    file: str,
    options: "Options",
    solving: dict[str, Any],
    as_json: bool,
    plot: str | None,
    answers: list["Answer"],
) -> bool:
    """Add the file's answer to `answers`, and return whether Ctrl-C was pressed."""
    from exactml.cli.report import progress_line, report
    from exactml.options import answer

    contents = options.contents(file)
    instance = contents.instance()
    if not as_json:
        say(f"{shown(file)}: {contents.summary()}")
    notes = contents.notes
    del contents  # its matrix is as large as the problem's
    with stop_on_interrupt() as stop, live_progress(partial(progress_line, instance.problem)) as on_progress:
        answers.append(found := answer(instance, file=file, stop=stop, on_progress=on_progress, **solving))
    if as_json:
        typer.echo(found.to_json())
        if notes:
            say(f"{shown(file)}: {'; '.join(notes)}", err=True)
    else:
        for line in report(instance, found):
            say(f"  {line}")
    if plot is not None:
        from exactml.experiments.answer_plot import save_plot

        save_plot(instance, found.result, plot)
    return stop.is_set()
