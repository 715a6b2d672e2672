"""`exactml thresholds`: where a model stands against the limits of recovery."""

from typing import Any

import typer

from exactml.cli.model_options import CommunitySize, ModelName, Vertices, with_model_options


@with_model_options
def thresholds(
    model: ModelName, n: Vertices, k: CommunitySize = None, *, model_options: dict[str, Any]
) -> None:
    """Say whether a model's planted set can be recovered, and how far it is from the threshold."""
    from exactml.models import named_model

    typer.echo(f"signal {named_model(model, n, k=k, **model_options).signal:.4g}")
