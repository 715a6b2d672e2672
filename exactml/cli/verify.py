"""`exactml verify`: check a proof against a file's own weights."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from exactml.cli.flags import REQUEST, AsJson, with_flags
from exactml.cli.terminal import Exit, in_flags, live_progress, say, shown

if TYPE_CHECKING:
    from exactml.formats.request import Request

_FILE = "The instance, graph or matrix that was solved; - is standard input."


@with_flags
def verify(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    proof: Annotated[str, typer.Argument(metavar="PROOF", help="What solve --proof wrote.")],
    *,
    as_json: AsJson = False,
    request: Annotated["Request", REQUEST],
) -> None:
    """Give the flags that read the file and posed the problem. Exit status 1 means that it is rejected."""
    import numpy as np

    from exactml.base.wording import naming
    from exactml.proofs.checking import verify as check

    with naming(shown(file)):
        contents = request.contents(file)
        problem = contents.instance().problem
    if text := in_flags("; ".join(contents.notes) if as_json else contents.summary()):
        say(f"{shown(file)}: {text}", err=as_json)
    with live_progress(
        lambda at: f"Checked {at.share:.0%} of the proof in {at.seconds:.0f} s"
    ) as on_progress:
        verdict = check(problem, proof, on_progress)
    if as_json:
        about = {"file": file, "problem": problem.family, "n": problem.n, **problem.shape}
        typer.echo(json.dumps(about | {"valid": verdict.valid} | vars(verdict), default=np.generic.item))
    else:
        say(f"  For {problem.goal}, {proof} is {verdict}.")
    raise typer.Exit(Exit.PROVEN if verdict.valid else Exit.CHECK_FAILED)
