"""What only a range of sizes brings: splitting, weights that cannot be shifted, and maximum cuts."""

import math
import pickle
from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.solver.api import reaching
from exactml.solver.core.claims import Bounded, Narrowed, Split
from exactml.solver.prove import monotone
from exactml.solver.prove.ellipsoid import enclose, spin_form
from exactml.solver.scaling import Scaled
from exactml.solver.search import choice
from exactml.solver.search.sizes import Splitting
from exactml.solver.settings import Tactics
from exactml.weights import Dense
from tests.cases import KINDS, Oracle, as_sparse, random_problem, shuffled
from tests.solver.means import TACTICS, collecting, enumerated, world


def symmetric(values):
    return np.triu(values, 1) + np.triu(values, 1).T


def claims_of(problem, kind, **options):
    claims = []
    result = exactml.solve(problem, threads=1, on_claim=claims.append, **options)
    return result, [claim for claim in claims if isinstance(claim, kind)]


@pytest.mark.parametrize("seed", range(12))
def test_one_size_of_a_range_keeps_its_values_and_sheds_its_offsets(seed):
    _, selection, *_ = world(seed, m=9, ranged=True)
    offset = Dense(selection.pair + 1e12 * (1 - np.eye(9)))
    selection = replace(selection, pairs=offset, vertex=selection.vertex - 1e11)
    chosen, values = enumerated(selection)
    for size in selection.sizes:
        single = selection.sized(range(size, size + 1))
        assert np.array_equal(enumerated(single)[1], values[chosen.sum(axis=1) == size])
        assert max(np.abs(single.pair).max(), np.abs(single.vertex).max()) < 1e10


@pytest.mark.parametrize("tactics", ["splitting", "peeling"])
@pytest.mark.parametrize("seed", range(5))
def test_the_open_spans_hold_all_that_has_not_been_offered_and_bound_it(seed, tactics):
    _, selection, chosen, values, _ = world(seed, m=10, ranged=True)
    state = collecting(10, np.sort(values)[-8], tactics=TACTICS[tactics], threads=1)
    splitting, most = Splitting(selection, state, partial(choice._attempt, 1)), 0
    for _ in splitting.search():
        spans = pickle.loads(pickle.dumps(splitting.frontier.records()))
        most = max(most, len(spans))
        for row in state.best.missed(chosen, values):
            (span,) = [each for each in spans if row.sum() in each.sizes]
            assert ((2 * row - 1) * span.fixings >= 0).all()
            assert selection.value(row) <= min(span.bound, state.bound)
    assert most > 1
    assert not state.best.missed(chosen, values)


@pytest.mark.parametrize("kind", KINDS)
def test_past_brute_force_a_range_equals_the_best_of_its_sizes(kind):
    problem = random_problem(kind, 22, np.random.default_rng(300 + list(KINDS).index(kind)), ranged=True)
    known = {"include": problem.include, "exclude": problem.exclude}
    sizes = [k for k in problem.sizes if len(problem.include) <= k <= 22 - len(problem.exclude)]
    singles = [problem.of(problem.weights, k, problem.vertex_weights, **known) for k in sizes]
    singles = [exactml.solve(single, threads=1) for single in singles]
    for splitting in (None, True):
        result = exactml.solve(problem, local_search=False, threads=1, tactics=Tactics(splitting=splitting))
        assert result.status == "optimal"
        for found, proofs in [([result], singles), (singles, [result])]:
            best = max(problem.sense * each.objective for each in found)
            assert best <= max(problem.sense * each.bound for each in proofs) + 1e-14 * abs(best)


@pytest.mark.parametrize("kind", ["integers", "decimals", "normal", "thirds", "large offset"])
def test_a_range_is_ranked_alike_when_sparse_and_on_several_threads(kind):
    rng = np.random.default_rng(7)
    tactics = replace(TACTICS["splitting"], work_alone=0, first_turn=0)
    for _ in range(3):
        oracle = Oracle(random_problem(kind, 8, rng, density=0.4, ranged=True), kind)
        options = {"engine": "bnb", "local_search": False, "threads": 3, "tactics": tactics}
        merits = [
            oracle.merit(each.members) for each in exactml.ranked(as_sparse(oracle.problem), 7, **options)
        ]
        assert all(abs(a - b) <= oracle.tolerance for a, b in zip(merits, oracle.merits[:7], strict=True))


@pytest.mark.parametrize("kind", ["integers", "negative", "binary"])
def test_a_range_is_closed_just_above_its_optimum_and_not_at_it(kind):
    rng = np.random.default_rng(8)
    for _ in range(6):
        oracle = Oracle(problem := random_problem(kind, 9, rng, ranged=True), kind)
        best = problem.sense * int(oracle.merits[0])
        assert reaching(problem, best, local_search=False).objective == best
        assert reaching(problem, best + problem.sense, local_search=False).bound == best


@pytest.mark.parametrize("engine", ["brute", "cpsat", "bnb"])
def test_the_empty_and_the_full_set_are_solutions(engine):
    weights = symmetric(np.random.default_rng(0).integers(1, 9, (7, 7)))
    options = {"engine": engine, "local_search": False}
    for sign, members in ((1, list(range(7))), (-1, [])):
        problem = exactml.Subset(sign * weights, (0, 7), vertex_weights=np.full(7, sign))
        assert exactml.solve(problem, **options).members == members
        assert exactml.ranked(problem, 2, **options)[0].members == members
    assert exactml.optima(exactml.Bisection(weights, (0, 7)), **options).ties == 1
    assert len(exactml.ranked(exactml.MaxCut(weights[:4, :4]), 20, **options)) == 8
    assert len(exactml.optima(exactml.Subset(np.zeros((1, 1)), (0, 1)), **options)) == 2


@pytest.mark.parametrize(
    ("levels", "own", "size"),
    [
        ((math.pi, math.pi), 0, 6),
        ((-math.pi, -math.pi), 0, 2),
        ((-math.pi, -math.e), 0, 2),
        ((0, math.pi), -10, 2),
        ((-math.e, -math.e), 8.5, 4),
    ],
)
def test_weights_that_are_all_alike_still_tell_sizes_apart(levels, own, size):
    weights = symmetric(np.random.default_rng(0).choice(levels, (8, 8)))
    problem = exactml.Subset(weights, (2, 6), vertex_weights=np.full(8, own))
    assert {len(each.members) for each in exactml.optima(problem)} == {size}


@pytest.mark.parametrize("seed", range(10))
def test_an_offset_that_dwarfs_the_rest_keeps_the_order_and_the_grid(seed):
    rng = np.random.default_rng(seed)
    values = 2.0**50 * rng.choice([-1, 0, 1, 1], (9, 9)) + rng.integers(-3, 4, (9, 9))
    own = {"vertex_weights": values.diagonal()} if seed % 2 else {}
    problem = (exactml.MaxCut, exactml.Subset)[seed % 2](symmetric(values), (2, 7), **own)
    oracle = Oracle(problem, "integers")
    assert Scaled(problem).precision.error == 0
    ranking = exactml.ranked(problem, 40, local_search=False)
    assert [oracle.merit(each.members) for each in ranking] == oracle.merits[:40]
    assert not oracle.faults(exactml.solve(problem, local_search=False, time_limit=0), stopped=True)


@pytest.mark.parametrize(("offset", "unit"), [(1e14, 1), (1, 2.0**-40)])
def test_a_huge_offset_makes_the_heaviest_cut_an_even_one(offset, unit):
    weights = symmetric(np.random.default_rng(0).integers(0, 4, (40, 40)))
    result = exactml.solve(exactml.MaxCut(offset + unit * weights), threads=1, time_limit=60)
    even = exactml.MaxCut(weights, 20)
    assert result.status == "optimal"
    assert even.objective(result.members) == exactml.solve(even).objective


def test_one_weight_beside_zero_is_a_grid_for_any_sizes():
    result = exactml.solve(exactml.MaxCut(math.pi * nx.to_numpy_array(nx.petersen_graph())))
    assert (result.objective, result.gap) == (12 * math.pi, 0)


def test_the_multiplier_of_a_range_allows_for_its_whole_width():
    """With equal weights the best sets lie at both ends, and the inequality is tight for each."""
    selection = world(0, m=10)[1]
    selection = replace(
        selection, pairs=Dense(2 - 2 * np.eye(10)), vertex=np.full(10, -9.0), sizes=range(3, 8)
    )
    ellipsoid = enclose(spin_form(selection)._replace(size_multiplier=0.25), np.full(10, -0.25 + 1e-6))
    assert -21 <= ellipsoid.bound < -20.99
    assert enumerated(selection)[1].max() == -21


def test_a_claim_holds_the_multiplier_that_its_bound_rests_on():
    weights = symmetric(np.random.default_rng(0).integers(0, 2, (30, 30)))
    _, claims = claims_of(exactml.Bisection(weights, imbalance=0.2), Bounded, tactics=TACTICS["branching"])
    selection, (_, multipliers), bound, _ = claims[0]
    quadratic = spin_form(selection)._replace(size_multiplier=multipliers.sizes)
    assert multipliers.sizes > 0
    assert selection.base + math.floor(enclose(quadratic, multipliers.diagonal).bound) == bound


@pytest.mark.parametrize("seed", range(30))
def test_weights_of_one_sign_have_a_best_size(seed):
    rng, selection, *_ = world(seed, m=8, ranged=True)
    pair_sign, own_sign = rng.choice([-1, 1], 2)
    pairs, vertex = Dense(pair_sign * np.abs(selection.pair)), own_sign * np.abs(selection.vertex)
    chosen, values = enumerated(selection := replace(selection, pairs=pairs, vertex=vertex))
    if (size := monotone.best_size(selection)) is None:
        assert pair_sign != own_sign
    else:
        assert values[chosen.sum(axis=1) == size].max() == values.max()


def test_only_a_single_answer_is_narrowed_to_one_size():
    problem = exactml.Subset(nx.disjoint_union(nx.complete_graph(4), nx.empty_graph(3)), (2, 5))
    assert [claim.size for claim in claims_of(problem, Narrowed)[1]] == [5]
    assert sorted(len(each.members) for each in exactml.optima(problem)) == [4, 5, 5, 5]


@pytest.mark.parametrize("local_search", [False, True])
@pytest.mark.parametrize(
    ("graph", "cut"),
    [
        (nx.complete_graph(25), 156),
        (nx.cycle_graph(31), 30),
        (nx.dodecahedral_graph(), 24),
        (nx.grid_2d_graph(11, 12), 241),
        (nx.star_graph(120), 120),
        (nx.disjoint_union_all([nx.complete_graph(3)] * 8), 16),
    ],
)
def test_known_maximum_cuts_are_proven(graph, cut, local_search):
    result = exactml.solve(exactml.MaxCut(shuffled(graph)), threads=1, local_search=local_search)
    assert (result.status, result.objective) == ("optimal", cut)


def test_a_maximum_cut_is_searched_as_one_range_and_equals_the_padded_bisection():
    weights = symmetric(np.random.default_rng(0).integers(0, 2, (40, 40)))
    result, splits = claims_of(exactml.MaxCut(weights), Split)
    assert not splits
    assert result.objective == -exactml.solve(exactml.Bisection(np.pad(-weights, (0, 40)))).objective


def test_most_sizes_around_a_planted_set_are_never_searched_alone():
    weights = np.random.default_rng(0).normal(size=(120, 120)) - 0.8
    weights[:15, :15] += 1.8
    result, splits = claims_of(exactml.Subset(symmetric(weights), (3, 60)), Split)
    assert (result.status, result.members) == ("optimal", list(range(15)))
    assert len(splits) < 12


@pytest.mark.parametrize("local_search", [False, True])
def test_an_imbalance_lets_a_mesh_be_cut_straight(local_search):
    mesh = shuffled(nx.grid_2d_graph(15, 15))
    for imbalance, cut in ((0.03, 16), (0.07, 15)):
        result = exactml.solve(
            exactml.Bisection(mesh, imbalance=imbalance), threads=1, local_search=local_search
        )
        assert (result.status, result.objective) == ("optimal", cut)


def test_priced_vertices_of_a_large_sparse_graph_leave_its_near_clique():
    graph = nx.fast_gnp_random_graph(12_000, 0.0003, seed=1)
    graph.add_edges_from(nx.complete_graph(range(500, 510)).edges - {(500, 501), (502, 503)})
    result = exactml.solve(exactml.Subset(graph, (5, 14), vertex_weights=np.full(12_000, -3)), threads=1)
    assert (result.status, result.objective, result.members) == ("optimal", 13, list(range(500, 510)))
