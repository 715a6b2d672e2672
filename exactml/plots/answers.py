"""A picture of an answer: the graph itself when it is small or a mesh, and else its matrix, members first."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Floats, Indices, Labels, Mask
from exactml.base.output import PathLike
from exactml.base.wording import counted, printable
from exactml.formats import Contents
from exactml.models import Instance
from exactml.plots.files import save
from exactml.plots.large import block_means, mesh_image, mesh_layout
from exactml.problems import Problem
from exactml.problems.results import Result
from exactml.weights import Weights

_MAX_DRAWN = 120  # vertices that can be told apart
_MAX_NAMED = 60  # and whose labels can be read at full size
_MAX_DEGREE = 10  # above this mean degree, a drawing is a ball of wool
_MAX_CELLS = 500  # along one side; a larger matrix is averaged in blocks
_MAX_TITLE = 64  # characters on a line
_SPARSE_CELLS = 100  # fewer, so that a block holds enough edges to have a shade
_MAX_SHARE = 0.02  # of n², in edges, for a graph to be drawn as sparse
_FEW = 10  # under one vertex in so many, the members would be lost in a picture of the whole graph
_MEMBER, _OTHER, _FAINT, _COUNTED = "#e69f00", "#9ecae1", "#b0b0b0", "#b2182b"
_PARTS = (_MEMBER, _OTHER, "#66c2a5", "#cc9cc9", "#f0e442", "#8c9eff", "#c49c94", "#b5d96a")
SHADES = LinearSegmentedColormap.from_list("membership", [_OTHER, "white", _MEMBER])


class _Marks(NamedTuple):
    """How the vertices are told apart."""

    mask: Mask  # or each one's part
    shades: Floats | None  # from 0 to 1, which then give the colours and the order

    @property
    def is_set(self) -> bool:
        return self.mask.dtype == bool

    @property
    def groups(self) -> Indices:
        """Numbered in the order in which they are drawn."""
        return (~self.mask if self.is_set else self.mask).astype(np.intp)

    @property
    def palette(self) -> list[str]:
        """A colour for each group."""
        if (count := int(self.groups.max()) + 1) <= len(_PARTS):
            return list(_PARTS[: max(count, 2)])
        return list(map(to_hex, mpl.colormaps["rainbow"](np.linspace(0.15, 0.85, count))))

    @property
    def order(self) -> str:
        return "vertices, members first" if self.is_set else "vertices, by part"

    def only(self, kept: Indices) -> "_Marks":
        return _Marks(self.mask[kept], None if self.shades is None else self.shades[kept])


def save_plot(instance: Instance, result: Result, path: PathLike) -> None:
    save(answer_figure(instance, result), path)


def answer_figure(instance: Instance, result: Result) -> Figure:
    problem = instance.problem
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):  # a label's $ is only a $
        axes = (figure := Figure(figsize=(7, 6.4), layout="constrained")).subplots()
        draw_answer(axes, instance, problem.mask(result.members))
        form = ".12g" if problem.integral else ".6g"
        proof = "proven optimal" if result.status == "optimal" else f"not proven, bound {result.bound:{form}}"
        weight = f"weight {result.objective:{form}}, {proof}{' by a randomised test' * result.randomised}"
        gap = " " if len(problem.caption + weight) < _MAX_TITLE else "\n"
        axes.set_title(f"{problem.caption}:{gap}{weight}")
    return figure


def draw_answer(axes: Any, instance: Instance, members: Mask, shades: Floats | None = None) -> None:
    """Draw the data with a solution, given as its mask.

    `shades`, from 0 to 1 for each vertex, colour a graph by `SHADES`, and order each side of a matrix.
    """
    contents, problem, marks = Contents.of(instance), instance.problem, _Marks(members, shades)
    if not _is_large_and_sparse(pairs := contents.pairs):
        _draw_dense(axes, instance.data, problem, problem.labels, marks)
    else:
        _draw_sparse(
            axes,
            pairs.with_values(np.nan_to_num(pairs.values)) if contents.missing else pairs,
            problem,
            marks,
        )


def _is_large_and_sparse(pairs: Weights) -> bool:
    return pairs.n > MAX_DENSE or (pairs.n > _MAX_CELLS and pairs.edge_count < _MAX_SHARE * pairs.n**2)


def _draw_dense(axes: Any, data: Floats, problem: Problem, labels: Labels, marks: _Marks) -> None:
    if len(data) <= _MAX_DRAWN and np.count_nonzero(data) <= _MAX_DEGREE * len(data) and data.min() >= 0:
        _draw_graph(axes, data, problem, labels, marks)
    else:
        _draw_matrix(axes, data, labels, marks)


def _draw_sparse(axes: Any, pairs: Weights, problem: Problem, marks: _Marks) -> None:
    notes = []
    if marks.is_set and 0 < _FEW * (size := int(marks.mask.sum())) < problem.n:
        ties = np.where(marks.mask, np.inf, np.abs(pairs.towards(marks.mask)))
        kept = np.sort(np.argsort(-ties, kind="stable")[: min(2 * size, np.count_nonzero(ties))])
        pairs, marks = pairs.restricted(kept), marks.only(kept)
        notes.append(f"The members, and the {len(kept) - size:,} others most tied to them.")
        if not _is_large_and_sparse(pairs):
            _draw_dense(axes, pairs.dense, problem, problem.labelled(kept), marks)
            axes.figure.supxlabel(notes[0], fontsize="medium")
            return
    if (points := mesh_layout(pairs)) is None:
        _draw_means(
            axes, block_means(pairs, marks.groups, _SPARSE_CELLS), marks, "mean weight of a block", 0.4
        )
        axes.set_xlabel(f"{marks.order}, and then the heaviest first")
    else:
        _draw_mesh(axes, pairs, problem, points, marks)
        if apart := int(np.isnan(points[:, 0]).sum()):
            notes.append(f"Not drawn: {counted(apart, 'vertex', 'vertices')} outside the main component.")
    if notes:
        axes.figure.supxlabel("\n".join(notes), fontsize="medium")


def _draw_mesh(axes: Any, pairs: Weights, problem: Problem, points: Floats, marks: _Marks) -> None:
    (tails, heads, _), groups, palette = pairs.edges(), marks.groups, marks.palette
    later = np.maximum(groups[tails], groups[heads])
    layers = [(np.flatnonzero(later == group), colour, 1) for group, colour in enumerate(palette)][::-1]
    layers.append((np.flatnonzero(problem.counts(marks.mask[tails], marks.mask[heads])), _COUNTED, 3))
    axes.imshow(mesh_image(points, [(tails[at], heads[at], colour, width) for at, colour, width in layers]))
    names = (
        [problem.side.lower(), "the rest"] if marks.is_set else [f"part {at}" for at in range(len(palette))]
    )
    keys = [*zip(palette, names, strict=True)] if len(palette) <= len(_PARTS) else []
    handles = [Patch(color=colour, label=name) for colour, name in [*keys, (_COUNTED, "edges that count")]]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False)
    axes.set_axis_off()


def _short(label: object) -> str:
    return text if len(text := printable(label)) <= 20 else text[:19] + "…"


def _draw_graph(axes: Any, data: Floats, problem: Problem, labels: Labels, marks: _Marks) -> None:
    import networkx as nx

    (tails, heads), members = np.nonzero(np.triu(data, 1)), marks.mask
    # Distances are counted in edges, longer between two sides; with no path, a little past the longest.
    lengths = np.where(np.equal.outer(members, members), 1.0, 1.6) * (data != 0)
    distances = nx.floyd_warshall_numpy(graph := nx.from_numpy_array(lengths))
    distances = np.minimum(distances, distances[np.isfinite(distances)].max() + 1)
    layout = nx.kamada_kawai_layout(
        graph, dist={at: dict(enumerate(row)) for at, row in enumerate(distances)}
    )
    points = np.array([layout[index] for index in range(len(labels))])
    counts = problem.counts(members[tails], members[heads])
    scale = min(1, _MAX_NAMED / len(labels))
    widths = (0.6 + 1.4 * data[tails, heads] / (data.max() or 1)) * scale**2
    segments: Any = np.stack([points[tails], points[heads]], axis=1)
    colours = np.where(counts, _COUNTED, _FAINT).tolist()
    axes.add_collection(LineCollection(segments, colors=colours, linewidths=widths, zorder=1))
    fills = (
        np.take(marks.palette, marks.groups) if marks.shades is None else SHADES(marks.shades.astype(float))
    )
    axes.scatter(
        *points.T, s=260 * scale, c=fills, edgecolors="white" if marks.shades is None else _FAINT, zorder=2
    )
    for label, point in zip(labels, points, strict=True):
        axes.text(*point, _short(label), ha="center", va="center", fontsize=7 * scale**0.5, parse_math=False)
    axes.set_axis_off()


def _draw_matrix(axes: Any, data: Floats, labels: Labels, marks: _Marks) -> None:
    n, order = (
        len(labels),
        np.lexsort([marks.groups] if marks.shades is None else [-marks.shades, marks.groups]),
    )
    starts = np.arange(0, n, -(-n // _MAX_CELLS))
    blocks = np.split(order, starts[1:])
    sums = np.array([np.add.reduceat(np.nansum(data[rows], axis=0)[order], starts) for rows in blocks])
    seen = np.array([np.add.reduceat((~np.isnan(data[rows])).sum(axis=0)[order], starts) for rows in blocks])
    image = np.ma.masked_array(sums / np.maximum(seen, 1), seen == 0)
    _draw_means(axes, image, marks, "weight" if len(starts) == n else "mean weight of a block")
    if n <= _MAX_NAMED:
        names = [_short(labels[index]) for index in order]
        axes.set_xticks(np.arange(n) + 0.5, names, rotation=90, fontsize=6, parse_math=False)
        axes.set_yticks(np.arange(n) + 0.5, names, fontsize=6, parse_math=False)
    axes.set_xlabel(marks.order)


def _draw_means(axes: Any, image: Floats, marks: _Marks, legend: str, power: float = 1) -> None:
    """A `power` below 1 brings out the faint blocks beside those of a network's hubs."""
    n, means = len(marks.mask), np.ma.filled(image, 0)
    sizes = np.abs(means[means != 0])
    reach = np.quantile(sizes, 0.99) if sizes.size else 1  # so that an outlier does not wash out the rest
    signed = (means < 0).any()
    palette = mpl.colormaps["RdBu_r" if signed else "Blues"].with_extremes(bad=_FAINT)
    shades = Normalize(-reach, reach) if signed else PowerNorm(power, 0, reach)
    shown = axes.imshow(image, palette, shades, extent=(0, n, n, 0), interpolation="none")
    axes.figure.colorbar(shown, shrink=0.8, label=legend)
    for border in np.cumsum(np.bincount(marks.groups, minlength=2))[:-1]:
        for line in (axes.axhline, axes.axvline):
            line(border, color=_MEMBER, linewidth=1.2)
