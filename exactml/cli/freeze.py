"""`exactml freeze`: save a problem with its optimum, or with its best answer and a bound."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exactml.base.wording import RANDOMISED
from exactml.cli.flags import OUTPUT, REQUEST, Flags, Given, output_flag, switch, with_flags
from exactml.cli.terminal import Exit, in_flags, live_progress, say, shown, stop_on_interrupt
from exactml.errors import InputError
from exactml.solver.settings import Settings

if TYPE_CHECKING:
    from exactml.formats.request import Request
    from exactml.models import Instance
    from exactml.problems.results import Result

_PROOF = "Keep the proof beside the output, with .proof added to its name, for check --require-proof."


@with_flags
def freeze(
    source: Annotated[str, typer.Argument(metavar="FILE", help="Any file that solve reads.")],
    output: Annotated[Path, output_flag("The instance file to write, .json or .npz.")],
    force: Annotated[bool, switch("--force", "Replace the file whatever it holds.", OUTPUT)] = False,
    proof: Annotated[bool, switch("--proof", _PROOF, OUTPUT)] = False,
    *,
    solving: Annotated[Given, Flags({"Solving": Settings})],
    request: Annotated["Request", REQUEST],
) -> None:
    """Then check has nothing to solve."""
    from exactml.base.output import check_output
    from exactml.base.wording import naming
    from exactml.cli.report import number, progress_line
    from exactml.experiments.checks.proofs import proof_of, prove, verified
    from exactml.formats import Contents, earlier_copy, format_to_write, write

    if format_to_write(output, None)[0].holds != "everything":
        raise InputError(f"only an instance file holds an optimum; end {output} in .json or .npz")
    check_output(output, keep=[source])
    with naming(shown(source)):
        contents = request.contents(source)
        instance, summary = contents.instance(), contents.summary()
    del contents
    say(f"{shown(source)}: {in_flags(summary)}")
    earlier = _with_seal_of(output, instance)
    over = None if force else earlier_copy(Contents.of(earlier), output)
    check_output(output, over=over)
    instance, interrupted, result = _merged(instance, earlier), False, None
    solve: Callable[..., Result] = instance.solve
    done = bool(instance.seal and instance.optimum)
    if proof:
        verdict = verified(instance.problem, output)
        solve, done = partial(prove, instance, output, verdict), done and verdict.status == "optimal"
    if not done:
        known = (instance.optimum or instance.best_known) if instance.seal else None
        with stop_on_interrupt() as stop, live_progress(partial(progress_line, instance.problem)) as show:
            result = solve(start=known and known.members, stop=stop, on_progress=show, **solving)
        instance, interrupted = instance.with_result(result), stop.is_set()
        done = result.status == "optimal" if proof else instance.optimum is not None
    write(instance, output, over=over)
    goal = instance.problem.goal
    if instance.optimum:
        say(f"Wrote {output} with a proven optimum: {goal} weighs {number(instance.optimum.objective)}.")
    elif best := instance.best_known:
        ends = " to ".join(map(number, sorted([best.objective, best.bound])))
        say(f"Wrote {output} with the best answer and a bound. Not proven: {goal} weighs {ends}.")
    if result and result.randomised:
        say(f"That rests on {RANDOMISED}.")
    if proof:
        say(f"{proof_of(output)} proves {'it' if done else 'only a bound'}.")
    raise typer.Exit(Exit.INTERRUPTED if interrupted else Exit.PROVEN if done else Exit.STOPPED)


def _with_seal_of(path: Path, instance: "Instance") -> "Instance":
    """The instance, with what an earlier run has sealed in that file if it fits this problem."""
    from exactml.formats import read

    with suppress(InputError):
        if path.is_file() and (old := read(path)).seal:
            taken = replace(instance, optimum=old.optimum, best_known=old.best_known, seal=old.seal)
            if taken.optimum or taken.best_known:
                return taken
    return instance


def _merged(instance: "Instance", earlier: "Instance") -> "Instance":
    """No proof, answer or bound of either is lost."""
    if instance.seal and instance.optimum:
        return instance
    return (
        earlier.with_result(instance.best_known) if instance.best_known and not earlier.optimum else earlier
    )
