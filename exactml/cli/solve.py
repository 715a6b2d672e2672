"""`exactml solve`: prove the optimum of each file."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exactml.cli.flags import OUTPUT, REQUEST, AsJson, Flags, Given, flag, output_flag, with_flags
from exactml.cli.outputs import check_outputs, check_proof, check_room
from exactml.cli.terminal import Exit, complain, in_flags, live_progress, say, shown, stop_on_interrupt
from exactml.errors import InputError
from exactml.formats.registry import GRAPHS
from exactml.formats.request_options import Search

if TYPE_CHECKING:
    from exactml.formats.answers import Answer
    from exactml.formats.request import Request
    from exactml.formats.starts import Start
    from exactml.models import Instance

_FILES = "Instances, graphs or matrices; - is standard input."
_OUTPUT = "Save the results as .json, as a table (.csv, .tsv, .xlsx) or as a graph (.graphml, .gml, .gexf)."
_SERVER = "Solve on a machine that runs exactml serve. A token is read from EXACTML_TOKEN."
_SCHEDULER = "Spread the files over this Dask cluster."
_START = "A solution to beat: its members, or a file such as an earlier answer or a partition by METIS."
_SOLVING, _ELSEWHERE = "Solving each file", "Solving elsewhere"


@with_flags
def solve(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help=_FILES)],
    *,
    solving: Annotated[Given, Flags({_SOLVING: Search})],
    start: Annotated[list[str] | None, flag(_START, "LABELS|FILE", panel=_SOLVING)] = None,
    server: Annotated[str | None, flag(_SERVER, "URL", panel=_ELSEWHERE)] = None,
    scheduler: Annotated[str | None, flag(_SCHEDULER, "ADDRESS", panel=_ELSEWHERE)] = None,
    as_json: AsJson = False,
    output: Annotated[str | None, output_flag(_OUTPUT)] = None,
    plot: Annotated[str | None, flag("Draw it: .png, .pdf or .svg.", "FILE", panel=OUTPUT)] = None,
    proof: Annotated[str | None, flag("Leave a proof, for exactml verify.", "FILE", panel=OUTPUT)] = None,
    request: Annotated["Request", REQUEST],
) -> None:
    """Noise has an optimum too. To ask whether there is a community, and of what size, use exactml fit."""
    gc.set_threshold(100_000)  # importing the solver makes very many objects, and no garbage
    from exactml.formats.answers import write_answers
    from exactml.formats.starts import Start

    if server is not None and scheduler is not None:
        raise InputError("give only one of --server and --scheduler")
    if output == "-":
        as_json, output = True, None
    form = check_outputs(files, output, plot)
    if proof is not None:
        check_proof(proof, files, [output, plot], solving, scheduler)
        solving = solving | {"proof": proof}
    batch = _Batch(files, request, solving, as_json, plot, form, Start(start) if start else None)
    try:
        if scheduler is None:
            batch.solve_in_turn(server)
        else:
            batch.solve_on_cluster(scheduler)
    finally:
        answers = [batch.answers[index] for index in sorted(batch.answers)]
        if output and answers:
            write_answers(answers, output, batch.instance)
    proven = all(answer.result.status == "optimal" for answer in answers)
    raise typer.Exit(Exit.BAD_INPUT if batch.failed else Exit.PROVEN if proven else Exit.STOPPED)


@dataclass
class _Batch:
    files: list[str]
    request: "Request"
    solving: dict[str, Any]
    as_json: bool
    plot: str | None
    form: str | None  # of the output
    start: "Start | None"
    instance: "Instance | None" = None  # kept only if that is a graph
    rows: int = 1  # that it will have at most, if it is a workbook
    answers: dict[int, "Answer"] = field(default_factory=dict)  # by the file's position
    failed: bool = False

    def solve_in_turn(self, server: str | None) -> None:
        from exactml.cli.report import progress_line
        from exactml.formats.request import answer

        with ExitStack() as stack:
            solver: Callable[..., Answer] = answer
            if server is not None:
                from exactml.client import Client

                solver = stack.enter_context(Client(server)).answer
            for index, file in enumerate(self.files):
                with self._alone(file):
                    instance, solving, introduce = self._read(file)
                    introduce()
                    describe = partial(progress_line, instance.problem)
                    with stop_on_interrupt() as stop, live_progress(describe) as on_progress:
                        found = solver(instance, file=file, stop=stop, on_progress=on_progress, **solving)
                    self._show(index, instance, found)
                    del instance, solving, describe  # before the next file is read
                    if stop.is_set():
                        raise typer.Exit(Exit.INTERRUPTED)

    def solve_on_cluster(self, scheduler: str) -> None:
        """The files are read here, so the cluster needs no shared disk. Answers are shown as they come."""
        from exactml.formats.request import answer
        from exactml.parallel import completed, pool

        def readable() -> Iterator[tuple[int, "Instance", Given, Callable[[], None]]]:
            for index, file in enumerate(self.files):
                with self._alone(file):
                    yield index, *self._read(file)

        def start(job: Any) -> Any:
            index, instance, solving, _ = job
            solving = {"threads": 1} | solving  # Dask counts a task as one thread
            return cluster.submit(partial(answer, instance, file=self.files[index], **solving))

        with pool(1, scheduler) as cluster:
            for (index, instance, _, introduce), future in completed(cluster, readable(), start):
                with self._alone(self.files[index]):
                    introduce()
                    self._show(index, instance, future.result())

    @contextmanager
    def _alone(self, file: str) -> Iterator[None]:
        """A file that is refused does not stop the others."""
        from exactml.parallel.workers import WorkerDied

        try:
            yield
        except (InputError, WorkerDied) as error:
            complain(f"{shown(file)}: {error}", keep=[file])
            self.failed = True

    def _read(self, file: str) -> tuple["Instance", Given, Callable[[], None]]:
        """The instance, the options to solve it with, and a function that says what was read."""
        contents = self.request.contents(file)
        instance = contents.instance()
        solving = self.solving | ({"start": self.start.members(instance.problem, file)} if self.start else {})
        self.rows = check_room(self.form, instance, contents, self.solving.get("top"), self.rows)
        if self.form in GRAPHS:
            self.instance = instance
        text = in_flags("; ".join(contents.notes) if self.as_json else contents.summary())
        return instance, solving, lambda: say(f"{shown(file)}: {text}", err=self.as_json) if text else None

    def _show(self, index: int, instance: "Instance", found: "Answer") -> None:
        from exactml.cli.report import SCREENFUL, report

        self.answers[index] = found
        if self.as_json:
            typer.echo(found.to_json())
        else:
            room = SCREENFUL // len(self.files) if sys.stdout.isatty() else None
            for line in report(instance, found, room):
                say(f"  {line}")
        if self.plot is not None:
            from exactml.plots.answers import save_plot

            save_plot(instance, found.result, self.plot)
