"""`exactml generate`: sample a model and save the instance."""

from pathlib import Path
from typing import Annotated, Any

import typer

from exactml.cli.model_options import CommunitySize, ModelName, Vertices, with_model_options


@with_model_options
def generate(
    model: ModelName,
    n: Vertices,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write: .json or .npz.")],
    k: CommunitySize = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same instance.")] = 0,
    *,
    model_options: dict[str, Any],
) -> None:
    """Sample a planted model and save the instance, with its planted set."""
    from exactml.formats import write
    from exactml.models import named_model

    built = named_model(model, n, k=k, **model_options)
    write(built.sample(seed), output)
    typer.echo(
        f"Wrote {output}: {model} with n = {n}, k = {built.k}, signal {built.signal:.4g}, seed {seed}."
    )
