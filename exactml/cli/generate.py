"""`exactml generate`: sample a model and save the instance, or a suite of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from exactml.base.wording import RANDOMISED
from exactml.cli.flags import (
    MODEL,
    OUTPUT,
    Flags,
    Given,
    ModelName,
    Vertices,
    flag,
    output_flag,
    switch,
    with_flags,
)
from exactml.cli.terminal import Exit, say
from exactml.errors import InputError

if TYPE_CHECKING:
    from exactml.problems.results import Result

_OUTPUT = "The file to write, .json or .npz; with --count, a folder."
_SOLVE = "Prove each optimum and store it, so that check has nothing to solve."
_PROOF = "With --solve: keep each proof as FILE.proof, for verify and check --require-proof."
_K = "Size of the hidden community, or of one of two unequal communities."
CommunitySize = Annotated[int | None, flag(_K, "K", "--k")]
Parts = Annotated[int | None, flag("For an -sbm model: the number of equal communities.", "R", "--parts")]


@with_flags
def generate(
    model: ModelName,
    n: Vertices,
    output: Annotated[Path, output_flag(_OUTPUT, "PATH")],
    k: CommunitySize = None,
    parts: Parts = None,
    seed: Annotated[int, flag("The same seed gives the same instance.", "N")] = 0,
    count: Annotated[int | None, flag("Write N files, from --seed on.", "N", panel=OUTPUT)] = None,
    form: Annotated[
        Literal["json", "npz"] | None, flag("json by default.", None, "--format", panel=OUTPUT)
    ] = None,
    solve: Annotated[bool, switch("--solve", _SOLVE)] = False,
    proof: Annotated[bool, switch("--proof", _PROOF)] = False,
    time_limit: Annotated[float | None, flag("For each proof.", "SECONDS", min=0)] = None,
    force: Annotated[bool, switch("--force", "Replace the file whatever it holds.", OUTPUT)] = False,
    *,
    parameters: Annotated[Given, Flags(MODEL)],
) -> None:
    """The file holds the planted set too."""
    from exactml.base.output import check_output
    from exactml.base.wording import counted
    from exactml.experiments.checks.suites import freeze, solved
    from exactml.formats import SAMPLE, Contents, earlier_copy, write
    from exactml.models import named_model
    from exactml.models.named import file_stem, in_use, sized

    built = named_model(model, n, k=k, parts=parts, **parameters)
    about = f"{sized(model, built)}, signal {built.signal:.4g}, {in_use(built)}"
    if (proof or time_limit is not None) and not solve:
        raise InputError(f"{'--proof' if proof else '--time-limit'} is for --solve")
    randomised = []
    if count is None:
        instance = built.sample(seed)
        copy = earlier_copy(Contents.of(instance), output, form)
        over = None if force else SAMPLE if SAMPLE.holds(output) else copy._replace(name=SAMPLE.name)
        check_output(output, over=over)
        if solve:
            instance, result = solved(instance, output, form, proof, time_limit)
            randomised.append(_by_chance(result))
        lost = write(instance, output, format=form, over=over)
        say(f"Wrote {output}: {about}, seed {seed}.")
        if lost:
            say(f"That format has no place for the {', '.join(lost)}.")
        proven = [instance.optimum is not None]
    else:
        if force:
            raise InputError("--force is for one file; with --count, files already there are kept")
        if output.suffix.lower() in (".json", ".npz", ".gz"):
            raise InputError(f"with --count, -o names a folder, not a file such as {output}")
        name = file_stem(model, built)
        how: dict[str, Any] = {"seed": seed, "name": name, "format": form or "json", "time_limit": time_limit}
        how["on_result"] = lambda result: randomised.append(_by_chance(result))
        proven = list(freeze(built, output, count, solve=solve, proof=proof, **how).values())
        say(f"Wrote {counted(count, 'instance')} to {output}: {about}, seeds {seed} to {seed + count - 1}.")
    if any(randomised):
        say(f"For {sum(randomised):,} of the optima just stored, the proof rests on {RANDOMISED}.")
    if solve and not all(proven):
        reasons = ["it was not proven within the time limit"] * (time_limit is not None)
        reasons += ["the file has been edited, and is kept as it is"] * (count is not None)
        what = "optimum with its proof" if proof else "optimum"
        say(f"No {what} is stored for {proven.count(False):,}: {', or '.join(reasons)}.")
        raise typer.Exit(Exit.STOPPED)


def _by_chance(result: "Result") -> bool:
    return result.status == "optimal" and result.randomised
