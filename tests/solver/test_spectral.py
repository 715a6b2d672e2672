"""The proof for large planted graphs: its inequality, its randomised test, and the two together."""

import itertools

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import exactml
from exactml.models import named_model
from exactml.solver.core.graph import stored_sparse
from exactml.solver.core.schedule import finish
from exactml.solver.prove import spectral
from exactml.solver.prove.margins import Ball, Margins, Stiffening, Weakened, bonds
from exactml.solver.prove.spectral import Form, positive_definite
from exactml.solver.run import Run
from exactml.solver.scaling import Scaled
from exactml.solver.search import choice, planted
from exactml.solver.settings import Settings, Tactics
from tests.solver.means import enumerated, random_selection
from tests.solver.planted_cases import FORCED, compared, planted_problem


def written_out(form):
    rank_two = np.outer(form.left, form.right)
    matrix = np.diag(form.diagonal) - np.outer(form.firmness, form.firmness) * form.rows.toarray() / 2
    return matrix + form.level + (rank_two + rank_two.T) / 2


def form_with_least_eigenvalue(least, where, seed, m=300):
    """One eigenvalue lies well below the rest, at this share of the diagonal."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.choice([-1.0, 0, 1], (m, m), p=[0.02, 0.96, 0.02]), 1)
    left, right = np.zeros(m), rng.choice([-1.0, 1], m)
    if where == "low rank":
        left = -right * 12 / m
    else:
        size = {"pair": 2, "group": 30, "everywhere": m}[where]
        upper[:size, :size] += np.triu(np.ones((size, size)), 1) * 24 / (size - 1)
    unit = 2.0 ** rng.integers(45)
    form = Form(
        scipy.sparse.csr_array(unit * (upper + upper.T)), np.ones(m), np.zeros(m), 0.0, unit * left, right
    )
    edge = -np.linalg.eigvalsh(written_out(form))[0]
    return form._replace(diagonal=np.full(m, edge / (1 - least)))


@pytest.mark.parametrize("where", ["pair", "group", "everywhere", "low rank"])
def test_an_eigenvalue_just_past_the_limit_is_never_accepted(where):
    for seed, least in enumerate([-1e-2, -1e-5, -1e-9, -1e-13] * 3):
        assert not finish(positive_definite(form_with_least_eigenvalue(least, where, seed)))
    assert finish(positive_definite(form_with_least_eigenvalue(1e-3, where, 0)))


def test_a_lax_test_would_be_noticed(monkeypatch):
    monkeypatch.setattr(spectral, "RADIUS", 1.0)
    assert any(finish(positive_definite(form_with_least_eigenvalue(-1e-5, "pair", 0))) for _ in range(5))


def test_the_chance_of_a_false_proof_is_as_stated():
    tests = 2 * planted._MOST_REFERENCES * len(planted._STRAINS)
    assert tests <= 2**11
    assert 2**11 * (2 * 2**0.5 * spectral.RADIUS) ** spectral.TRIALS <= 2.0**-100 * (1 + 1e-12)


def test_threads_give_the_same_verdicts(monkeypatch):
    monkeypatch.setattr(spectral, "_THREADS_FROM", 0)
    for least, threads in itertools.product([-1e-9, 1e-2], [2, 4]):
        form = form_with_least_eigenvalue(least, "group", 1)
        assert finish(positive_definite(form, threads)) == (least > 0)


def excesses(seed):
    """By how much each value exceeds what the inequality allows, under arbitrary multipliers."""
    rng, m = np.random.default_rng(seed), 10
    low = int(rng.integers(2, 7))
    selection = stored_sparse(random_selection(rng, m, range(low, low + rng.choice([1, 1, 3]))))
    chosen, values = enumerated(selection)
    reference = chosen[values.argmax()] if seed % 2 else rng.random(m) < 0.5
    firmness = rng.choice([0, 0, 0.4, 1, 1, 1.5], m)
    tails, heads, sizes = bonds(selection, reference, np.flatnonzero(firmness == 0))
    shares = rng.uniform(-0.5, 1.5) * sizes[(firmness[heads] == 0) & (tails < heads)]
    scale, ball = np.abs(selection.pair).max(), Ball(reference, int(rng.integers(3, m + 1)))
    margins = Margins(selection, Weakened(ball, firmness, rng.normal() * scale, shares))
    stiffening = Stiffening(rng.normal() * scale / m, rng.normal(size=m) * scale / m * (seed % 3 > 0))
    matrix = written_out(margins.form(stiffening, margins.ceiling))
    moved = chosen != reference
    v = moved * np.where(reference, 1, -1) * ~margins.weak
    regret = (moved != (margins.margins < 0)) @ (np.abs(margins.margins) * margins.weak)
    allowed = margins.ceiling - regret - ((v @ matrix) * v).sum(axis=1)
    for target in np.sort(values)[[-1, -5, -30]]:
        fixings = margins.fixings(target)
        assert not np.any((chosen != (fixings > 0))[(values >= target) & ~v.any(axis=1)] & (fixings != 0))
    return ((values - allowed) / (1 + scale))[moved.sum(axis=1) <= ball.radius]


def test_the_inequality_holds_for_any_multipliers_and_has_no_room_to_spare():
    worst = np.array([excesses(seed).max(initial=-1) for seed in range(300)])
    assert worst.max() <= 1e-9
    assert np.count_nonzero(worst > -1e-9) > 30


def test_optima_ties_and_rankings_are_those_of_the_dense_searches():
    outcomes = [compared(seed) for seed in range(60)]
    assert [own for _, own, _ in outcomes] == [dense for *_, dense in outcomes]
    assert sum(served for served, *_ in outcomes) >= 25
    assert any(served and own[1] > 1 for served, own, _ in outcomes)


def test_a_relaxation_that_sticks_at_the_mirror_image_is_begun_again():
    problem, slices = planted_problem(2682), itertools.count()
    options = {"tactics": FORCED, "local_search": False, "threads": 1}
    assert exactml.optima(problem, 30, stop=lambda: next(slices) > 3000, **options).status == "optimal"


def rival_groups(seed, size=30):
    """Four blocks, and two pairings of nearly the same cut. No few swaps lead from one to the other."""
    chances = np.array([[0.9, 0.2, 0.2, 0], [0.2, 0.9, 0, 0.2], [0.2, 0, 0.9, 0.2], [0, 0.2, 0.2, 0.9]])
    problem = exactml.Bisection(nx.stochastic_block_model([size] * 4, chances, seed=seed))
    block = np.arange(4 * size) // size
    return problem, *sorted((block < 2, block % 2 == 0), key=problem.score)


def refuted(monkeypatch, seed):
    problem, better, worse = rival_groups(seed)
    assert problem.advantage(better, worse) > 0

    def stuck(*_):
        yield 0.0
        return worse

    monkeypatch.setattr(planted, "reference_set", stuck)
    return exactml.solve(problem, tactics=FORCED, threads=1).objective == problem.score(better)


@pytest.mark.parametrize("seed", range(4))
def test_a_large_hidden_group_that_beats_the_incumbent_is_found(monkeypatch, seed):
    assert refuted(monkeypatch, seed)


def test_a_form_that_is_too_kind_would_be_noticed(monkeypatch):
    form = Margins.form
    monkeypatch.setattr(
        Margins, "form", lambda *given: (it := form(*given))._replace(diagonal=1.25 * it.diagonal)
    )
    assert not all(refuted(monkeypatch, seed) for seed in range(4))


@pytest.mark.parametrize(
    ("name", "n", "k"),
    [
        ("bernoulli-sbm", 12_000, None),
        ("bernoulli-sbm", 3001, None),
        ("bernoulli-sbm", 3000, 1200),
        ("poisson-sbm", 3000, None),
        ("bernoulli-subgraph", 12_000, 3000),
    ],
)
def test_large_planted_graphs_are_proven_and_say_how(name, n, k):
    density = {"rate_out" if "poisson" in name else "q": np.log(n) / n}
    instance = named_model(name, n, k=k, signal=0.8, **density).sample(1)
    result = exactml.solve(instance.problem)
    assert (result.status, result.randomised, result.gap) == ("optimal", True, 0)
    ties = exactml.optima(instance.problem, 5)
    assert (ties.result.objective, ties.result.randomised) == (result.objective, True)
    verdict = exactml.challenge(instance.problem, instance.planted)
    assert verdict.optimal == (instance.problem.objective(instance.planted) == result.objective)


def test_a_ball_may_hold_no_solution_that_moves_only_weak_vertices():
    problem = named_model("bernoulli-sbm", 2001, signal=2).sample(0).problem
    ties = exactml.optima(problem)
    assert (ties.unique, ties.result.randomised) == (True, True)


def test_a_ranking_is_proven_from_a_start_that_is_optimal():
    problem = named_model("bernoulli-sbm", 12_000, signal=0.6).sample(1).problem
    start, slices = exactml.solve(problem).members, itertools.count()
    top = exactml.ranked(problem, 3, start=start, stop=lambda: next(slices) > 5000)
    assert (top.status, top.result.randomised) == ("optimal", True)


@pytest.mark.parametrize("weight", [15, 1000])
def test_one_heavy_edge_leaves_the_proof_standing(weight):
    rows = named_model("bernoulli-sbm", 3000, signal=1).sample(1).problem.pairs.rows.tolil()
    rows[0, rows.rows[0][0]] = rows[rows.rows[0][0], 0] = weight
    slices = itertools.count()
    assert exactml.solve(exactml.Bisection(rows), threads=1, stop=lambda: next(slices) > 500).randomised


def test_a_small_world_is_given_up_in_few_steps():
    problem = exactml.Bisection(nx.watts_strogatz_graph(10_000, 20, 0.1, seed=0))
    run = Run(problem, Settings(threads=1))
    steps = planted.search(Scaled(problem).whole, run._state, choice.search)
    assert sum(1 for _ in steps) < 500


def test_where_the_test_fails_the_bound_is_true_and_takes_no_chance():
    problem = exactml.Bisection(nx.gnm_random_graph(700, 4000, seed=0))
    slices = itertools.count()
    result = exactml.solve(problem, threads=1, stop=lambda: next(slices) > 300)
    assert (result.status, result.randomised) == ("interrupted", False)
    assert 0 < result.bound < result.objective


@pytest.mark.parametrize("options", [{"presolve": False}, {"tactics": Tactics(spectral=False)}])
def test_it_can_be_done_without(options):
    problem = named_model("bernoulli-sbm", 700, signal=1.2).sample(0).problem
    quick, plain = exactml.solve(problem), exactml.solve(problem, **options)
    assert (quick.randomised, plain.randomised, plain.objective) == (True, False, quick.objective)
