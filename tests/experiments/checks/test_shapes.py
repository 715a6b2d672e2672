"""Ranges of sizes, maximum cuts and partitions."""

import json
import shlex
import shutil
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml import Bernoulli, Bisection, Communities, MaxCut, Partition, Subset, TwoCommunities
from exactml.experiments.checks import Report, freeze
from exactml.experiments.checks.balance import rebalanced
from exactml.testing import assert_optimal

PATH, CLIQUES = nx.path_graph("abcdef"), nx.ring_of_cliques(3, 4)
THIRDS = Partition(CLIQUES, 3)
BASELINES = Path(__file__).parents[1] / "samples" / "baselines"


def outcome(problem, script, *words, **options):
    command = shlex.join(["sh", "-c", script, *words])
    return exactml.check(problem, command=command, input_format="metis", **options).instances[0]


@pytest.mark.parametrize(
    ("problem", "printed", "expected"),
    [
        (Subset(PATH, (2, 4)), "2 3 4 5", "optimal"),
        (Subset(PATH, (2, 4)), "2 3", "scores 1, but the optimum is 3"),
        (Subset(PATH, (2, 4)), "2", "1 vertices, but k is 2 to 4"),
        (Bisection(PATH, imbalance=0.34), "0 0 1 1 1 1", "optimal"),
        (Bisection(PATH, imbalance=0.34), "0 1 1 1 1 1", "but k is 2 to 4"),
        (MaxCut(PATH), "0 1 0 1 0 1", "optimal"),
        (MaxCut(PATH), "2", "scores 2, but the optimum is 5"),
        (Partition(PATH, 2), "1 1 1 0 0 0", "optimal"),
        (Partition(PATH, 3), "2 2 0 0 1 1", "optimal"),
        (Partition(PATH, 3), "'{\"members\": [[1, 2], [5, 6], [3, 4]]}'", "optimal"),
        (Partition(PATH, 3), "0 1 1 0 2 2", "scores 3, but the optimum is 2"),
        (Partition(PATH, 3), "0 0 0 1 1 1", "a part of 3 vertices, but each must have 2; see `rebalance"),
        (Partition(PATH, 3, imbalance=0.5), "0 0 0 1 1 2", "optimal"),
    ],
)
def test_an_answer_is_judged_by_the_sizes_allowed(problem, printed, expected):
    found = outcome(problem, f"echo {printed}")
    assert expected in found.finding and found.is_optimal == (expected == "optimal")


def test_a_printed_weight_is_not_taken_for_a_side_of_one_vertex():
    assert (
        "perhaps its weight" in outcome(MaxCut(PATH), "echo 0 1 0 1 0 1 > $0.part; echo 5", "{input}").message
    )


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (Bisection(PATH), "failed: 3 2"),
        (Bisection(PATH, (2, 4)), "failed: 2:4 2"),
        (THIRDS, "failed: 4 3"),
        (Subset(PATH, 2), "{parts}, which does not apply"),
    ],
)
def test_a_command_is_told_the_sizes(problem, expected):
    assert expected in outcome(problem, "echo failed: {k} {parts} >&2; exit 1").message


@pytest.mark.parametrize(
    ("problem", "applies"),
    [
        (Subset(CLIQUES, (2, 4)), []),
        (Bisection(CLIQUES, imbalance=0.4), ["kernighan-lin"]),
        (MaxCut(nx.path_graph(4)), ["kernighan-lin"]),
        (THIRDS, ["spectral"]),
        (Partition(CLIQUES, 3, imbalance=0.3), []),
    ],
    ids=repr,
)
def test_a_built_in_heuristic_answers_or_says_that_it_does_not_apply(problem, applies):
    for name in ("kernighan-lin", "spectral"):
        found = exactml.check(problem, name).instances[0]
        assert found.objective is not None if name in applies else "does not apply" in found.message
        if name in applies and problem.sense > 0:
            assert found.is_optimal


def test_a_suite_of_partitions_is_frozen_and_guarded_by_a_baseline(tmp_path):
    assert all(freeze(Communities(12, 3, Bernoulli(0.9), Bernoulli(0.1)), tmp_path, 2).values())
    assert_optimal(tmp_path, "mle").save(baseline := tmp_path / "baseline.json")
    assert json.loads(baseline.read_text())["version"] == 4
    assert {it.optimum_source for it in Report.load(baseline).instances} == {"stored"}
    with pytest.raises(AssertionError, match="FAILED baseline: 0 of 2"):
        assert_optimal(tmp_path, lambda problem: np.arange(12) % problem.parts, baseline=baseline)


def test_a_baseline_of_version_4_opens():
    renamed, worse = [2] * 4 + [0] * 4 + [1] * 4, [0, 1, 2] * 4
    report = exactml.check(THIRDS, lambda _: renamed, baseline=BASELINES / "v4.json")
    assert report.passed and report.instances[0].over_baseline == 0
    assert not exactml.check(THIRDS, lambda _: worse, baseline=BASELINES / "v4.json")


def test_a_suite_may_be_past_the_dense_limit(tmp_path):
    model = TwoCommunities(10_002, Bernoulli(4e-3), Bernoulli(1e-4))
    freeze(model, tmp_path, 1, format="npz")
    assert exactml.check(tmp_path, "spectral", max_relative_gap=0.1).instances[0].hamming < 10


@pytest.mark.parametrize("imbalance", [None, 0.25])
@pytest.mark.parametrize("sizes", [(9, 2, 2, 1), (6, 6, 2, 0), (5, 5, 4, 0), (6, 3, 3, 2)])
def test_rebalancing_parts_makes_the_fewest_moves_and_the_best_each_time(sizes, imbalance):
    weights = np.random.default_rng(sizes).normal(size=(14, 14))
    problem = Partition(weights + weights.T, 4, imbalance=imbalance)

    def strays(parts):
        counts = np.bincount(parts, minlength=4)
        return np.array(
            [(counts - problem.sizes[-1]).clip(0).sum(), (problem.sizes[0] - counts).clip(0).sum()]
        )

    expected = start = np.repeat(np.arange(4), sizes)
    while strays(expected).any():
        moves = (np.where(np.arange(14) == it, part, expected) for it, part in product(range(14), range(4)))
        wanted = (strays(expected) - 1).clip(0)
        expected = min((it for it in moves if (strays(it) == wanted).all()), key=problem.score)
    mask, moved = rebalanced(problem, start)
    assert (mask.tolist(), moved) == (expected.tolist(), strays(start).max())


def test_rebalancing_stops_at_the_nearest_size_of_a_range():
    problem = Bisection(nx.path_graph(10), imbalance=0.2)
    for size, moves in ((1, 3), (4, 0), (8, 2)):
        mask, moved = rebalanced(problem, np.arange(10) < size)
        assert (moved, problem.misfit(mask), problem.score(mask)) == (moves, None, 1)


@pytest.mark.skipif(not shutil.which("gpmetis"), reason="needs gpmetis")
def test_metis_is_gated_as_people_run_it():
    graph = nx.ring_of_cliques(6, 12)
    suite = [Bisection(graph, imbalance=0.03), Partition(graph, 3, imbalance=0.03)]
    assert_optimal(suite, command="gpmetis {input} {parts}", input_format="metis", rebalance=True, max_gap=30)
