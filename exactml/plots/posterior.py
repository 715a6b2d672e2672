"""A picture of a posterior: the data shaded by each vertex's probability, and the probabilities in order."""

import textwrap

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from exactml.base.output import PathLike
from exactml.base.wording import printable
from exactml.estimators import Posterior
from exactml.models import Instance
from exactml.plots.answers import SHADES, draw_answer
from exactml.plots.files import save

_MAX_DOTS = 2000  # more are thinned: they would only hide each other, and swell the file
_MAX_NAMED = 70  # vertices whose labels fit along the axis
_LINE = 70  # characters of the title


def save_plot(instance: Instance, posterior: Posterior, path: PathLike) -> None:
    save(posterior_figure(instance, posterior), path)


def posterior_figure(instance: Instance, posterior: Posterior) -> Figure:
    labels = instance.problem.labels
    chances = np.array([posterior.marginals[label] for label in labels])
    order = np.argsort(-chances, kind="stable")
    members = np.zeros(len(labels), dtype=bool)
    # Where no vertex is likelier in than out, the picture of the data is still ordered by a set.
    members[order[: np.count_nonzero(chances > 0.5) or instance.problem.sizes[0]]] = True
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):  # a label's $ is only a $
        figure = Figure(figsize=(7, 9), layout="constrained")
        above, below = figure.subplots(2, height_ratios=(3, 1))
        draw_answer(above, instance, members, chances)
        figure.suptitle(textwrap.fill(posterior.summary, _LINE), fontsize="medium")

        ranks = np.unique(np.linspace(0, len(order) - 1, _MAX_DOTS).round().astype(int))
        shown = chances[order[ranks]]
        below.plot(ranks + 1, shown, color="grey", linewidth=0.8, zorder=1)
        rim = 0.4 if len(order) <= _MAX_NAMED else 0
        below.scatter(ranks + 1, shown, 24, SHADES(shown), edgecolors="grey", linewidths=rim, zorder=2)
        below.set(ylim=(-0.05, 1.05), ylabel="probability")
        below.set_title(
            textwrap.shorten(printable(f"Probability of {posterior.event}"), _LINE), fontsize="medium"
        )
        if len(order) <= _MAX_NAMED:
            names = [printable(labels[index])[:20] for index in order]
            below.set_xticks(ranks + 1, names, rotation=90, fontsize=6, parse_math=False)
        else:
            below.set_xlabel("vertices, the likeliest first")
    return figure
