"""A picture of a fit: the score against the size and, given the data, the community beside it."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from exactml.base.arrays import Floats
from exactml.base.wording import counted
from exactml.estimators.fitting import Fit
from exactml.models import Instance
from exactml.plots.answers import draw_answer

_FOUND, _BOUND, _OPEN, _BEST = "#2166ac", "#808080", "#b2182b", "#e69f00"
_MOST_MARKED = 300  # sizes: with more, dots merge, and only make a vector file large


def fit_figure(found: Fit, instance: Instance | None = None, probabilities: Floats | None = None) -> Figure:
    """`probabilities` shade the instance's vertices, in the order of its labels."""
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):  # a label's $ is only a $
        panels = 1 if instance is None else 2
        figure = Figure(figsize=(6.4 * panels, 5.6), layout="constrained")
        _draw_scores(figure.add_subplot(1, panels, 1), found)
        if instance is not None:
            axes = figure.add_subplot(1, panels, 2)
            draw_answer(axes, instance, instance.problem.mask(found.members), probabilities)
            axes.set_title(instance.problem.caption)
        if found.p_value is None:
            test = "no p-value"
        else:
            test = f"{'' if found.significant else 'no '}evidence of a community, p = {found.p_value:.2g}"
        figure.suptitle(f"{found.name}: {test}")
    return figure


def _draw_scores(axes: Any, found: Fit) -> None:
    sizes, seen, bounds, states = map(np.array, zip(*found.sizes, strict=True))
    seen, few = seen.astype(float), len(sizes) <= _MOST_MARKED
    axes.plot(sizes, seen, ".-" if few else "-", color=_FOUND, markersize=4, label="best set found")
    marks = (
        ("bounded", "v", _BOUND, "proven bound: this size cannot win"),
        ("open", "x", _OPEN, "proven bound: this size is open"),
        ("solved", "o", _FOUND, "solved exactly"),
    )
    for state, marker, colour, label in marks:
        if (at := states == state).any():
            style = {"color": colour, "markersize": 4, "rasterized": not few}
            axes.plot(sizes[at], bounds[at], marker, label=label, **style)
    axes.axhline(found.score, color=_BEST, linewidth=1, zorder=1)
    axes.plot(found.k, found.score, "*", color=_BEST, markersize=15, label=f"the fit, of size {found.k:,}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    proof = f"Not proven: {counted(found.open, 'size')} open" if found.open else "Proven the best fit"
    axes.set(xlabel="size", ylabel="score: log-likelihood ratio less log C(n, size)", title=proof)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.11), ncols=2, frameon=False)
