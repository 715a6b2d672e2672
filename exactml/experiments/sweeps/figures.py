"""A sweep's figures: which curves and thresholds go in which panel. `exactml.plots` draws them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from exactml.base.wording import printable
from exactml.errors import InputError
from exactml.experiments.sweeps import names
from exactml.experiments.sweeps.plan import STRENGTHS
from exactml.experiments.sweeps.results import Line, Row, Sweep
from exactml.experiments.sweeps.theory import strength_at
from exactml.models import model_from_dict
from exactml.plots.files import PLOT, save
from exactml.plots.recovery import RATE, Curve, Frame, Phase, draw_curves, draw_phases

__all__ = [
    "crossing_figure",
    "hamming_figure",
    "overlap_figure",
    "phase_figure",
    "recovery_figure",
    "save",
    "write_figures",
]

Sweeps = Sweep | Mapping[str, Sweep]
_CROWD, _MAX_PANELS = 5, 24  # more curves than that get a panel each, if there is room
_BOUNDARY_POINTS = 60
_WEAK = "weak-recovery threshold"


def write_figures(sweep: Sweep, folder: Path) -> None:
    lines = sweep.curves
    drawings = {
        "recovery": (recovery_figure, True),
        "phase": (phase_figure, len({(it.n, it.k) for it in lines}) > len({it.n for it in lines})),
        "overlap": (overlap_figure, any(row.mean_overlap is not None for row in sweep.summary)),
        "hamming": (hamming_figure, any(row.mean_hamming is not None for row in sweep.summary)),
        "crossings": (crossing_figure, len({it.n for it in sweep.crossings if it.crossing is not None}) > 1),
    }
    for name, (draw, applies) in drawings.items():
        if applies and (name != "phase" or sweep.plan.settings.axis != "n"):
            # A folder keeps the first two names for itself. The others may be files of the user's.
            over = None if name in ("recovery", "phase") else PLOT
            try:
                save(draw(sweep), folder / f"{name}.png", folder / f"{name}.pdf", over=over)
            except InputError as error:
                logging.getLogger(__name__).warning("The figure %s is not saved: %s", name, error)


def recovery_figure(sweeps: Sweeps, *, title: str | None = None, axes: Any = None) -> Figure:
    """The rate of exact recovery along the axis. Several sweeps, by label, share a panel for each n.

    `title` replaces the model's name. `axes` is a matplotlib `Axes` to draw on, or one for each panel.
    """
    return _figure(sweeps, _recovery, Frame(y=RATE, y_range=(0, 1)), title, axes)


def overlap_figure(sweeps: Sweeps, *, title: str | None = None, axes: Any = None) -> Figure:
    """The mean overlap with the planted set, and the weak threshold. It takes what `recovery_figure` does."""
    frame = Frame(y="mean overlap", y_range=(0, 1), threshold=_WEAK)
    return _figure(sweeps, partial(_mean, "overlap"), frame, title, axes)


def hamming_figure(sweeps: Sweeps, *, title: str | None = None, axes: Any = None) -> Figure:
    """The same for the mean number of misplaced vertices."""
    frame = Frame(y="mean Hamming error", threshold=_WEAK)
    return _figure(sweeps, partial(_mean, "hamming"), frame, title, axes)


def crossing_figure(sweeps: Sweeps, *, title: str | None = None, axes: Any = None) -> Figure:
    """Where recovery reaches 50%, against n, with the prediction's own crossing. It has one panel."""
    labelled, curves = _labelled(sweeps), []
    for label, sweep in labelled.items():
        settings, groups = sweep.plan.settings, defaultdict(list)
        for (line, rows), crossing in zip(sweep.curves.items(), sweep.crossings, strict=True):
            if line.n is not None and crossing.crossing is not None:
                words = _words(sweep, line) | {"n": ""}
                if settings.fraction and line.k:  # K grows with n
                    share = settings.fraction[
                        np.abs(np.subtract(settings.fraction, line.k / line.n)).argmin()
                    ]
                    words["k"] = f"K/n = {share:g}"
                groups[_joined(label, *words.values())].append((crossing, rows))
        curves += [_crossings(sweep, name, found) for name, found in groups.items()]
    if not curves:
        raise InputError("no curve crosses 50% in the range that was swept")
    y = f"{names.parameter(sweep.plan.settings.axis)} of 50% recovery"
    frame = Frame(y=y, x="n", heading=_title(labelled, title), logarithmic=True, level_threshold=True)
    return draw_curves({"": curves}, frame, axes)


def phase_figure(sweep: Sweep, *, title: str | None = None, axes: Any = None) -> Figure:
    """The rate of exact recovery over K and the axis, for each n and estimator, with the thresholds."""
    if not sweep.plan.has_k:
        raise InputError("a phase diagram does not apply to a model without k")
    panels: dict[str, list[Row]] = defaultdict(list)
    for line, rows in sweep.curves.items():
        panels[_joined(*(text for key, text in _words(sweep, line).items() if key != "k"))] += rows
    frame = Frame(y=names.parameter(sweep.plan.settings.axis), x="K", heading=_title({"": sweep}, title))
    return draw_phases({name: _phase(sweep, rows) for name, rows in panels.items()}, frame, axes)


def _labelled(sweeps: Sweeps) -> Mapping[str, Sweep]:
    labelled = {"": sweeps} if isinstance(sweeps, Sweep) else sweeps
    if len({sweep.plan.settings.axis for sweep in labelled.values()}) != 1:
        raise InputError("sweeps in one figure must all run along the same parameter")
    if not any(sweep.summary for sweep in labelled.values()):
        raise InputError("the sweep has no trials yet")
    return labelled


def _figure(
    sweeps: Sweeps, curve: Callable[..., Curve], frame: Frame, title: str | None, axes: Any
) -> Figure:
    labelled, panels = _labelled(sweeps), defaultdict(list)
    for label, sweep in labelled.items():
        for (panel, name), rows in zip(_layout(sweep, label), sweep.curves.values(), strict=True):
            if (drawn := curve(sweep, rows, name)).xs:
                panels[panel].append(drawn)
    if not panels:
        raise InputError(
            f"no trial has a {frame.y.removeprefix('mean ')}, which planted-only does not measure"
        )
    axis = sweep.plan.settings.axis
    frame = frame._replace(x=names.parameter(axis), heading=_title(labelled, title), logarithmic=axis == "n")
    return draw_curves(panels, frame, axes)


def _layout(sweep: Sweep, label: str) -> list[tuple[str, str]]:
    """The panel and the label of each curve.

    Within a panel compare sweeps, or else K and the other parameters, or else estimators, or else n.
    """
    words = [_words(sweep, line) for line in sweep.curves]
    sizes, estimators = ({it.get(key) for it in words} for key in ("n", "estimator"))
    variants = {line._replace(estimator="") for line in sweep.curves}
    varied = {key for it in words for key in it} - {"n", "estimator"}
    if len({(line.n, line.k) for line in variants}) == len(sizes):
        varied -= {"k"}
    if label:
        compared = varied | ({"estimator"} if len(estimators) > 1 else set())
        return [(it.get("n", ""), _joined(label, _picked(it, compared))) for it in words]
    if varied and (len(variants) <= _CROWD * len(sizes) or len(variants) > _MAX_PANELS):
        compared = varied
    else:
        compared = {"estimator"} if varied or len(estimators) > 1 or sizes == {None} else {"n", "k"}
    rest = {key for it in words for key in it} - compared
    return [(_picked(it, rest), _picked(it, compared)) for it in words]


def _picked(words: Mapping[str, str], keys: Container[str]) -> str:
    return _joined(*(text for key, text in words.items() if key in keys))


def _words(sweep: Sweep, line: Line) -> dict[str, str]:
    """What tells a curve from others. A parameter that has one value throughout is left out."""
    dimensions = sweep.plan.settings.dimensions
    numbers = {"n": line.n, "k": line.k} | {name: it for name, it in line.parameters if dimensions[name][1:]}
    words = {name: names.setting(name, value) for name, value in numbers.items() if value is not None}
    return words | {"estimator": names.estimator(sweep.plan, line.estimator)}


def _joined(*words: str | None) -> str:
    return printable(", ".join(filter(None, words)))


def _title(sweeps: Mapping[str, Sweep], given: str | None) -> str:
    models = {names.model(sweep.plan) for sweep in sweeps.values()}
    return given if given is not None else models.pop() if len(models) == 1 else ""


def _recovery(sweep: Sweep, rows: list[Row], label: str) -> Curve:
    rates = [(row.exact_rate, row.ci_low, row.ci_high) for row in rows]
    tight: Any = [(it.tight_rate, it.tight_low, it.tight_high) for it in rows if it.tight_rate is not None]
    xs = list(map(sweep.position, rows))
    return Curve(label, xs, rates, sweep.threshold(rows, "signal"), sweep.prediction(rows), tight)


def _mean(name: str, sweep: Sweep, rows: list[Row], label: str) -> Curve:
    known = [row for row in rows if getattr(row, f"mean_{name}") is not None]
    means: Any = [
        [getattr(row, key) for key in (f"mean_{name}", f"{name}_low", f"{name}_high")] for row in known
    ]
    return Curve(label, list(map(sweep.position, known)), means, sweep.threshold(rows, "weak_ratio"))


def _crossings(sweep: Sweep, label: str, found: list[tuple[Any, list[Row]]]) -> Curve:
    """An end of an interval that the data leave open is drawn at the end of the range that was swept."""
    values, predicted = [], {}
    for it, rows in found:
        low = sweep.position(rows[0]) if it.ci_low is None else it.ci_low
        high = sweep.position(rows[-1]) if it.ci_high is None else it.ci_high
        values.append((it.crossing, low, high))
        if None not in (band := (it.predicted, it.predicted_with_ties)):
            predicted[it.n] = band
    limit = sweep.threshold(rows, "signal") if sweep.plan.settings.axis == "signal" else None
    return Curve(label, [it.n for it, _ in found], values, limit, predicted if len(predicted) > 1 else {})


def _phase(sweep: Sweep, rows: list[Row]) -> Phase:
    axis = sweep.plan.settings.axis
    ks = sorted({row.k or 0 for row in rows})
    ys = sweep.plan.settings.dimensions.get(axis) or sorted(set(map(sweep.position, rows)))
    phase = Phase(ks, ys, np.full((len(ys), len(ks)), np.nan), [])
    for row in rows:
        cell, k = np.abs(np.subtract(ys, sweep.position(row))).argmin(), row.k or 0
        phase.rates[cell, ks.index(k)] = row.exact_rate
        if row.unresolved:
            phase.unresolved.append((k, ys[cell]))
    if sweep.plan.own:
        return phase
    if axis not in STRENGTHS:
        limits = {k: sweep.threshold([row for row in rows if row.k == k], "signal") for k in ks}
        return phase._replace(exact={k: limit for k, limit in limits.items() if limit is not None})
    model, sized = model_from_dict(sweep.point(rows[-1]).model), []
    # The outer cells reach half a step past their own k.
    before, after = np.diff(ks)[[0, -1]] / 2 if ks[1:] else (0, 0)
    for k in np.unique(np.linspace(ks[0] - before, ks[-1] + after, _BOUNDARY_POINTS).round()).tolist():
        with suppress(InputError):
            sized.append(model.changed(k=int(k)))
    phase = phase._replace(exact={it.k: strength_at(it, "signal", axis) for it in sized})
    if (fast_k := model.ratios.get("fast_k")) is None:
        return phase
    return phase._replace(weak={it.k: strength_at(it, "weak_ratio", axis) for it in sized}, fast_k=fast_k)
