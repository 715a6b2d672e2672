"""`exactml thresholds`: where a model stands against the limits of recovery."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from exactml.cli.flags import MODEL, AsJson, Flags, Given, ModelName, Vertices, with_flags
from exactml.cli.generate import CommunitySize, Parts

if TYPE_CHECKING:
    from exactml.models import Thresholds

_FIGURES = {
    "signal": "signal",
    "snr": "SNR",
    "weak_ratio": "weak ratio",
    "exact_ratio": "exact ratio",
    "kl": "D(P||Q)",
    "reverse_kl": "D(Q||P)",
    "chernoff": "Chernoff index",
}


@with_flags
def thresholds(
    model: ModelName,
    n: Vertices,
    k: CommunitySize = None,
    parts: Parts = None,
    as_json: AsJson = False,
    *,
    parameters: Annotated[Given, Flags(MODEL)],
) -> None:
    """A P or k left out is set at the threshold."""
    from exactml import models
    from exactml.models.named import sized

    report = models.thresholds(models.named_model(model, n, default_signal=1, k=k, parts=parts, **parameters))
    if as_json:
        typer.echo(json.dumps(report.to_dict()))
        return
    typer.echo(sized(model, report.model))
    typer.echo(report.verdict)
    for name, text in _rows(report):
        typer.echo(f"  {name:<21}{text}")


def _rows(report: "Thresholds") -> Iterator[tuple[str, str]]:
    from exactml.models.named import described

    model = report.model
    yield "P, inside", described(model.inside)
    yield "Q, outside", described(model.outside)
    for field, name in _FIGURES.items():
        if (value := getattr(report, field)) is not None:
            yield name, f"{value:.5g}"
    moved = [("critical", "signal", report.critical)]
    moved += [("weak critical", "weak ratio", report.weak_critical)] * (report.weak_ratio is not None)
    for name, ratio, critical in moved:
        if critical is None:
            yield f"{name} P", f"none: moving P does not reach {ratio} 1"
        elif critical.outside != model.outside:
            yield f"{name} Q", described(critical.outside)
        else:
            yield (
                f"{name} P",
                described(critical.inside) + (f"; SNR {critical.snr:.5g}" if critical.snr else ""),
            )
    if report.exponent_ratio is not None:
        yield "critical k", f"{report.critical_k:,}" if report.critical_k else "none: no k reaches signal 1"
    if report.one_swap is None:
        yield "one-swap prediction", "not computed at this size"
    else:
        strict, with_ties = (f"{chance:.1%}" for chance in report.one_swap)
        ties = "" if with_ties == strict else f", {with_ties} counting ties"
        yield "one-swap prediction", f"{strict} exact recovery at this n{ties} (an approximation)"
