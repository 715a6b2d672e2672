"""Pictures of large sparse graphs."""

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

from exactml import Bisection, Instance, Partition, Subset
from exactml.plots.answers import SHADES, answer_figure, draw_answer
from exactml.plots.large import block_means, mesh_layout
from exactml.problems.results import Result


def figure(problem, members):
    score = problem.objective(members)
    result = Result(
        objective=score, bound=score, engine="", nodes=0, seconds=0, status="optimal", members=members
    )
    return answer_figure(Instance.of(problem), result)


def test_a_mesh_is_laid_out_in_its_own_shape():
    graph = nx.grid_2d_graph(200, 60)
    graph.add_edge("far", "off")
    problem = Bisection(graph, 6000)
    points = mesh_layout(problem.pairs)
    assert np.isnan(points[-2:]).all()
    assert abs(np.corrcoef(points[:-2, 0], [x for x, _ in problem.labels[:-2]])[0, 1]) > 0.95
    drawn = figure(problem, list(graph)[:6000])
    assert drawn.get_supxlabel() == "Not drawn: 2 vertices outside the main component."
    image = drawn.axes[0].images[0].get_array()
    _, across = np.nonzero(image[..., 1] < 0.2)  # the red of the cut
    assert 0.4 < across.mean() / image.shape[1] < 0.6


def test_a_network_is_drawn_as_blocks_that_hold_all_its_weight():
    problem = Bisection(nx.disjoint_union(*(nx.gnm_random_graph(6000, m, seed=0) for m in (30_000, 9000))))
    assert mesh_layout(problem.pairs) is None
    means = block_means(problem.pairs, np.repeat([1, 0], 6000), 2)
    assert means * 6000**2 / 2 == pytest.approx(np.diag([9000, 30_000]))
    assert figure(problem, list(range(6000))).axes[0].images[0].get_array().shape == (100, 100)


def test_a_few_members_are_drawn_with_their_neighbours():
    drawn = figure(Subset(nx.path_graph(12_000), 3), [70, 71, 72])
    assert [text.get_text() for text in drawn.axes[0].texts] == ["69", "70", "71", "72", "73"]


@pytest.mark.parametrize("k", [0, 1, 600, 6000, 12_000])
def test_a_graph_without_edges_is_drawn(k):
    drawn = figure(Subset(nx.empty_graph(12_000), k), list(range(k)))
    assert drawn.axes[0].get_title() == f"{k} of 12000 vertices: weight 0, proven optimal"


def test_a_mesh_in_several_parts_has_a_key_for_each():
    graph = nx.grid_2d_graph(60, 30)
    drawn = figure(Partition(graph, 3), [list(graph)[start : start + 600] for start in (0, 600, 1200)])
    names = [text.get_text() for text in drawn.axes[0].get_legend().get_texts()]
    assert names == ["part 0", "part 1", "part 2", "edges that count"]


def test_shades_colour_a_graph_and_order_each_side_of_a_matrix():
    shades = np.linspace(0, 1, 20)
    weights = np.add.outer(shades, shades)
    graph, matrix = Figure().subplots(2)
    draw_answer(graph, Instance.of(Subset(nx.path_graph(20), 5)), shades > 0.75, shades)
    assert np.array_equal(graph.collections[-1].get_facecolors(), SHADES(shades))
    draw_answer(matrix, Instance.of(Subset(weights, 5)), shades > 0.75, shades)
    assert np.array_equal(matrix.images[0].get_array()[0, 1:], weights[-1, -2::-1])
