"""Curves with intervals, and phase diagrams, from plain numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exactml.base.arrays import Floats
from exactml.base.wording import counted
from exactml.errors import InputError

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # an estimator's $ is only a $
    "text.usetex": False,
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
_MARKERS = "os^Dv<>"
_APART = 0.008  # of a panel's width, between the error bars of two curves
RATE = "rate of exact recovery"
Interval = tuple[float, float, float]  # a value, and its lower and upper end


class Frame(NamedTuple):
    """What a figure's panels share."""

    y: str
    x: str = ""
    heading: str = ""
    y_range: tuple[float, float] | None = None
    logarithmic: bool = False  # in x
    threshold: str = "asymptotic threshold"  # its name
    level_threshold: bool = False  # whether that is a value of y


class Curve(NamedTuple):
    label: str
    xs: list[float]
    values: list[Interval]
    threshold: float | None
    predicted: Mapping[float, tuple[float, float]] = {}  # at any x: with no ties won, and with all
    tight: Sequence[Interval] = ()  # how often a relaxation was tight, if there was one


class Phase(NamedTuple):
    """One panel of a phase diagram."""

    ks: list[int]
    ys: list[float]
    rates: Floats  # a row for each y, and NaN where nothing was measured
    unresolved: list[tuple[int, float]]
    exact: Mapping[int, float | None] = {}  # the thresholds, at any k
    weak: Mapping[int, float | None] = {}
    fast_k: float | None = None


@mpl.rc_context(_STYLE)
def draw_curves(panels: Mapping[str, Sequence[Curve]], frame: Frame, given: Any = None) -> Figure:
    """A panel for each title, on the `given` axes or in a new figure. Curves of one label look alike."""
    labels = list(dict.fromkeys(curve.label for curves in panels.values() for curve in curves))
    many = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(labels)))
    figure, grid = _grid(list(panels), frame, given)
    legend: dict[str, Any] = {}
    notes: dict[str, Any] = {}
    for axes, curves in zip(grid, panels.values(), strict=True):
        if frame.logarithmic:
            axes.set_xscale("log")
        shared = len({round(curve.threshold, 6) for curve in curves if curve.threshold is not None}) == 1
        for curve, xs in zip(curves, _apart(curves, frame.logarithmic), strict=True):
            index = labels.index(curve.label)
            colour = _COLOURS[index] if len(labels) <= len(_COLOURS) else tuple(many[index])
            legend |= _draw_values(axes, curve._replace(xs=xs), colour, _MARKERS[index % len(_MARKERS)])
            if curve.predicted:
                _draw_prediction(axes, curve.predicted, colour, frame.logarithmic)
                notes["one-swap prediction"] = Line2D([], [], color="0.3", linestyle="--", linewidth=0.8)
            if curve.threshold is not None:
                line = axes.axhline if frame.level_threshold else axes.axvline
                line(curve.threshold, color="0.3" if shared else colour, linestyle=":", linewidth=1.1)
                notes[frame.threshold] = Line2D([], [], color="0.3", linestyle=":")
        if frame.y_range:
            axes.set_ylim(frame.y_range[0] - 0.03, frame.y_range[1] + 0.03)
        axes.grid(axis="y", color="0.92")
    _legend(figure, legend | notes, None if given is None else grid[0])
    return figure


@mpl.rc_context(_STYLE)
def draw_phases(panels: Mapping[str, Phase], frame: Frame, given: Any = None) -> Figure:
    figure, grid = _grid(list(panels), frame, given)
    legend = {}
    for axes, phase in zip(grid, panels.values(), strict=True):
        for place in phase.unresolved:
            (legend["has unresolved trials"],) = axes.plot(*place, "x", color="0.5", ms=4)
        mesh = axes.pcolormesh(
            phase.ks, phase.ys, phase.rates, shading="nearest", cmap="Blues", vmin=0, vmax=1
        )
        left, right = axes.get_xlim()
        axes.set(xlim=(left, right), ylim=axes.get_ylim())
        axes.xaxis.get_major_locator().set_params(integer=True)
        for name, line, dashes in (("exact", phase.exact, "-"), ("weak", phase.weak, "--")):
            if line:
                drawn = axes.plot(list(line), list(line.values()), color=_COLOURS[1], linestyle=dashes)
                legend[f"{name}-recovery threshold"] = drawn[0]
        if phase.fast_k is not None and left < phase.fast_k < right:
            legend["K = n / (8e log n)"] = axes.axvline(phase.fast_k, color="0.2", linestyle=":")
    figure.colorbar(mesh, ax=grid, label=RATE, shrink=0.9)
    _legend(figure, legend, None if given is None else grid[0])
    return figure


def _grid(titles: list[str], frame: Frame, given: Any) -> tuple[Figure, list[Any]]:
    if given is None:
        columns = 2 if len(titles) == 4 else min(len(titles), 3)
        rows = math.ceil(len(titles) / columns)
        size = (5.4, 3.9) if len(titles) == 1 else (3.3 * columns + 0.5, 2.5 * rows + 1.1)
        figure = Figure(figsize=size, layout="constrained")
        grid = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    else:
        columns, grid = 1, list(np.ravel(given))
        if len(grid) != len(titles) or not all(isinstance(axes, Axes) for axes in grid):
            raise InputError(f"the figure has {counted(len(titles), 'panel')}; give matplotlib axes for each")
        figure = cast(Figure, grid[0].figure)
    above = given is None and len(titles) > 1
    if above and frame.heading:
        figure.suptitle(frame.heading, fontsize=10)
    for index, (axes, title) in enumerate(zip(grid, titles, strict=True)):
        axes.set_title(", ".join(filter(None, ["" if above else frame.heading, title])))
        lowest = given is not None or index + columns >= len(titles)
        axes.set(xlabel=frame.x if lowest else "", ylabel="" if index % columns else frame.y)
    return figure, grid


def _apart(curves: Sequence[Curve], logarithmic: bool) -> list[list[float]]:
    """The curves' xs, shifted so that bars do not hide each other, by under a quarter of the step in x."""
    places = [np.log(curve.xs) if logarithmic else np.array(curve.xs, dtype=float) for curve in curves]
    step = min((np.diff(xs).min() for xs in places if len(xs) > 1), default=0)
    gap = min(_APART * np.ptp(np.concatenate(places)), step / (2 * len(curves)))
    shifted = [xs + gap * (index - (len(curves) - 1) / 2) for index, xs in enumerate(places)]
    return [(np.exp(xs) if logarithmic else xs).tolist() for xs in shifted]


def _legend(figure: Figure, entries: dict[str, Any], within: Any) -> None:
    """Below the panels, in as few rows as fit; or, in a figure of the user's, `within` those axes."""
    if within is not None:
        within.legend(entries.values(), entries, fontsize=8)
        return
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        legend = figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=8
        )
        if columns == 1 or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            return
        legend.remove()


def _draw_values(axes: Any, curve: Curve, colour: Any, marker: str) -> dict[str, Any]:
    drawn = {}
    for suffix, values, face in (("", curve.values, colour), (", tight", curve.tight, "white")):
        if values:
            rate, low, high = np.array(values).T
            errors = np.maximum([rate - low, high - rate], 0)
            style = {"color": colour, "marker": marker, "markerfacecolor": face, "markersize": 3.5}
            bars = axes.errorbar(curve.xs, rate, errors, linewidth=1, elinewidth=0.7, capsize=1.5, **style)
            drawn[curve.label + suffix] = bars
    return drawn


def _draw_prediction(
    axes: Any, known: Mapping[float, tuple[float, float]], colour: Any, logarithmic: bool
) -> None:
    """A smooth line or, where ties matter, a band."""
    from scipy.interpolate import PchipInterpolator

    scaled: Any = np.log if logarithmic else np.asarray
    xs = (np.geomspace if logarithmic else np.linspace)(min(known), max(known), 200)
    smooth = PchipInterpolator(scaled(sorted(known)), [known[x] for x in sorted(known)])
    strict, with_ties = smooth(scaled(xs)).T
    axes.fill_between(xs, strict, with_ties, color=colour, alpha=0.12, linewidth=0)
    axes.plot(xs, np.c_[strict, with_ties], color=colour, linestyle="--", linewidth=0.8, alpha=0.7)
