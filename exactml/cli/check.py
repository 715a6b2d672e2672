"""`exactml check`: a heuristic against proven optima."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exactml.base.options import Option, declaring
from exactml.cli.flags import OUTPUT, REQUEST, AsJson, Flags, Given, flag, output_flag, with_flags
from exactml.cli.table import cell, say_table
from exactml.cli.terminal import Exit, in_flags, say
from exactml.errors import InputError

if TYPE_CHECKING:
    from exactml.experiments.checks import Report
    from exactml.experiments.checks.outcomes import Range
    from exactml.formats.request import Request
    from exactml.models import Instance

_HEURISTIC = "file.py:function, module:function, kernighan-lin, or an estimator such as spectral."
_COMMAND = (
    'A program that prints or saves its answer, as in "./solver {input}". Also {n}, {k}, {parts}, {seed}.'
)
_GAP = "The most that an answer may fall short, in the objective's units or as in 2% of the optimum."
_REFERENCE = "For solving each problem that is not frozen, or verifying its proof; inf for none."


@declaring
class _Heuristic:
    heuristic: Annotated[str | None, Option(_HEURISTIC, "NAME")] = None
    command: Annotated[str | None, Option(_COMMAND, "TEXT")] = None
    input_format: Annotated[str, Option("The format of the command's file.", "NAME")] = "json"
    time_limit: Annotated[float, Option("For each answer; inf for none.", "SECONDS")] = 60
    rebalance: Annotated[bool, Option("Move vertices until an answer has the right size.")] = False
    reference_time_limit: Annotated[float, Option(_REFERENCE, "SECONDS")] = 60
    workers: Annotated[int, Option("Instances to run at once.", "N")] = 1
    seed: Annotated[int, Option("Seeds the heuristic.", "N")] = 0


@declaring
class _Gates:
    min_optimal_rate: Annotated[str | None, Option("As in 0.9 or 90%.", "SHARE")] = None
    max_gap: Annotated[str | None, Option(_GAP, "GAP")] = None
    baseline: Annotated[str | None, Option("No answer may be worse than in this report.", "FILE")] = None
    require_proof: Annotated[bool, Option("Verify each FILE.proof, and judge by it alone.")] = False


def _gates(baseline: str | None = None, require_proof: bool = False, **numbers: str) -> Given:
    gates: Given = {"baseline": baseline, "require_proof": require_proof}
    for name, text in numbers.items():
        try:
            value = float(text[:-1] + "e-2" if text.endswith("%") else text)
        except ValueError:
            raise InputError(f"`{name}` must be a number or a percentage, got {text!r}") from None
        gates["max_relative_gap" if name == "max_gap" and text.endswith("%") else name] = value
    return gates


@with_flags
def check(
    suite: Annotated[list[str], typer.Argument(metavar="SUITE", help="Instance files, or folders of them.")],
    *,
    running: Annotated[Given, Flags({"Heuristic": _Heuristic})],
    gates: Annotated[Given, Flags({"Gates": _Gates}, _gates)],
    as_json: AsJson = False,
    output: Annotated[str | None, output_flag("Save it, for --baseline.")] = None,
    junit: Annotated[str | None, flag("Save it as JUnit XML.", "FILE", panel=OUTPUT)] = None,
    request: Annotated["Request", REQUEST],
) -> None:
    """With no gate named, every answer must be optimal."""
    from exactml.base.output import JUNIT, REPORT, check_output
    from exactml.base.wording import naming
    from exactml.experiments import checks
    from exactml.experiments.checks.suites import entries
    from exactml.models.named import in_use

    models: dict[str, None] = {}  # in the order of the files; a default Q depends on n

    def read(path: Path) -> "Instance":
        with naming(path):
            instance = request.contents(path).instance()
        if request.model and instance.model:
            models[f"n = {instance.model.n}: {in_use(instance.model)}"] = None
        return instance

    if output == "-":
        as_json, output = True, None
    keep = [*(name for name, _ in entries(suite)), *filter(None, [gates["baseline"]])]
    for target, kind in ((output, REPORT), (junit, JUNIT)):
        if target:
            check_output(target, keep, over=kind)
            keep.append(target)
    try:
        report = checks.check(suite, read=read, **gates, **running)
    except checks.Interrupted as interrupted:
        report = interrupted.report
        if output and _holds_complete_report(path := Path(output)):
            output = str(path.with_name(f"incomplete-{path.name}"))
            say(f"{path} is kept as it was, and this report goes to {output}.", err=True)
    try:
        for line in models:
            say(line, err=as_json)
        typer.echo(json.dumps(report.to_dict())) if as_json else _show(report)
    finally:  # the reader of the output may have gone, as `head` does
        if junit:
            report.save_junit(junit)
        if output:
            report.save(output)
    if not report.complete:
        raise typer.Exit(Exit.INTERRUPTED)
    raise typer.Exit(
        Exit.PROVEN if report.passed else Exit.STOPPED if report.undecided else Exit.CHECK_FAILED
    )


def _holds_complete_report(path: Path) -> bool:
    """It may be a baseline, which a part of a run must not replace."""
    from exactml.experiments.checks import Report

    try:
        return path.is_file() and path.stat().st_size > 0 and Report.load(path).complete
    except InputError:  # a compressed one, or one of a later version
        return True


def _show(report: "Report") -> None:
    header = "instance status objective optimum gap relative moved blame seconds breaks note"
    rows = [
        [
            *(it.instance, it.status, cell(it.objective, ".10g"), it.optimum_text),
            *(_range(it.gap_range, ".4g"), _range(it.relative_gap_range, ".2%"), cell(it.moved or None)),
            *(
                cell(it.blame),
                f"{it.seconds:.3f}",
                ",".join(it.violations),
                in_flags(cell(it.message or it.proof_failure)),
            ),
        ]
        for it in report.instances
    ]
    if rows:
        say_table([header.split(), *rows], left=["instance", "status", "blame", "breaks", "note"])
    for line in report.conclusions():
        say(line)


def _range(ends: "Range | None", form: str) -> str:
    least, most = ends or (None, None)
    if least == most:
        return cell(least, form)
    return f"{least:{form}} or more" if most is None else f"{least:{form}} to {most:{form}}"
