"""No false claim is accepted, as judged by enumeration."""

from collections import Counter
from functools import cache

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.proofs import spectral
from exactml.proofs.grid import Weighed
from exactml.solver.parts import tree as parts_tree
from exactml.solver.prove import doll, greedy, peeling
from exactml.solver.prove.ellipsoid import Ellipsoid
from exactml.solver.prove.margins import Margins
from exactml.solver.search import planted
from tests.cases import ALL_KINDS, GRAPH_KINDS, KINDS, Oracle, random_graph_problem, random_problem
from tests.proofs import forging
from tests.solver import test_contract as dense
from tests.solver import test_sparse_bounds as sparse
from tests.solver.means import TACTICS
from tests.solver.parts.partitions import MEANS, PartsOracle, random_partition
from tests.solver.planted_cases import FORCED, planted_problem


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.proof"


def flipping(owner, name):
    """The first of each call's fixings goes the wrong way."""

    def patch(monkeypatch):
        honest = getattr(owner, name)

        def flipped(*arguments):
            outcome = honest(*arguments)
            fixings = outcome[1] if isinstance(outcome, tuple) else outcome
            fixings[np.flatnonzero(fixings)[:1]] *= -1
            return outcome

        monkeypatch.setattr(owner, name, flipped)

    return patch


def wrong_answers(runs, path):
    """Check each run's proof, until the sabotage has made three answers wrong. Return how many it did."""
    wrong = 0
    for oracle, options in runs:
        result = exactml.solve(oracle.problem, threads=1, local_search=False, proof=path, **options)
        verdict = exactml.verify(oracle.problem, path)
        assert not verdict.valid or not oracle.faults(verdict, stopped=True)
        if "not optimal" in oracle.faults(result):
            wrong += 1
            assert not verdict.valid
        if wrong == 3:
            break
    return wrong


@pytest.mark.parametrize(
    ("means", "sabotage"),
    [
        ("branching", dense.tighten_ellipsoids),
        ("cuts", dense.tighten_ellipsoids),
        ("products", dense.tighten_ellipsoids),
        ("sphere", dense.tighten_sphere),
        ("doll", dense.tighten_argument(doll, 4)),
        ("peeling", dense.tighten_argument(peeling, 1)),
        ("greedy", dense.tighten_greedy),
        ("greedy", flipping(greedy, "bound_and_fixings")),
        ("fixing", flipping(Ellipsoid, "fixings")),
        ("flow", sparse.tighten_flow),
        ("contraction", sparse.tighten_ceilings),
        ("cores", sparse.tighten_cores),
        ("cores", flipping(sparse.cores, "bound_and_fixings")),
        ("flow", sparse.overlook_unions),
        ("sparse", flipping(sparse.Flow, "bound_and_fixings")),
    ],
)
def test_a_solver_with_a_bound_too_tight_or_a_fixing_flipped(means, sabotage, path, monkeypatch):
    sabotage(monkeypatch)
    module, kinds = (sparse, GRAPH_KINDS) if TACTICS[means].sparse_only else (dense, KINDS)
    cases = (case for kind in kinds for ranged in (False, True) for case in module.cases(kind, ranged)[-3:])
    assert wrong_answers(((it, {"tactics": TACTICS[means], "start": start}) for it, start in cases), path)


def test_a_solver_that_lists_too_few_parts(path, monkeypatch):
    need = parts_tree._Priced.need.fget
    too_high = property(lambda priced: need(priced) + abs(priced.goal.target) // 100)
    monkeypatch.setattr(parts_tree._Priced, "need", too_high)
    rng = np.random.default_rng(0)
    oracles = [PartsOracle(random_partition("negative", 9, 3, None, rng), "negative") for _ in range(25)]
    assert wrong_answers(
        ((it, {"tactics": MEANS["prices"], "start": it.runner_up()}) for it in oracles), path
    )


def test_a_solver_whose_spectral_test_passes_anything(path, monkeypatch):
    def passing(*_):
        yield 0.0
        return True

    def misled(selection, start, rng):
        yield 0.0
        return start

    monkeypatch.setattr(planted, "positive_definite", passing)
    monkeypatch.setattr(planted, "reference_set", misled)
    monkeypatch.setattr(Margins, "fixings", lambda margins, _: margins._signs.astype(np.int8))
    wrong = 0
    for problem in map(planted_problem, range(20)):
        best, second = exactml.ranked(problem, 2, threads=1, tactics=TACTICS["relaxations"])
        result = exactml.solve(problem, tactics=FORCED, local_search=False, start=second.members, proof=path)
        if problem.advantage(problem.mask(best.members), problem.mask(result.members)) > 0:
            wrong += 1
            assert not exactml.verify(problem, path).valid
    assert wrong


@pytest.mark.parametrize(("least", "passes"), [(0.05, True), (1e-3, True), (0, False), (-1e-6, False)])
def test_the_randomised_test_tells_the_sign_of_the_least_eigenvalue(least, passes):
    class Counting:
        tick = int

    rows, ones = nx.to_scipy_sparse_array(nx.random_regular_graph(6, 200, 1)), np.ones(200)
    nothing = np.zeros((3, 200))
    assert spectral._definite(3 * (1 + least) * ones, rows, ones, nothing, nothing, Counting()) == passes


@cache
def honest(number):
    """An oracle with a runner-up, and the options that make one means prove it."""
    rng = np.random.default_rng(number)
    while True:
        if number % 5 == 4:
            oracle = PartsOracle(
                random_partition("integers", 8, int(rng.integers(3, 5)), None, rng), "integers"
            )
            tactics = MEANS[rng.choice(["everything", "prices", "tiling"])]
        else:
            tactics = FORCED if number % 20 == 3 else list(TACTICS.values())[number % len(TACTICS)]
            make, kinds = (
                (random_graph_problem, GRAPH_KINDS) if tactics.sparse_only else (random_problem, KINDS)
            )
            kind = str(rng.choice(list(kinds)))
            oracle = Oracle(make(kind, 10, rng, ranged=rng.random() < 0.3), kind)
        if (second := oracle.runner_up()) is not None and oracle.merits[0] - oracle.merit(
            second
        ) > oracle.tolerance:
            return oracle, second, tactics


def test_a_lowered_optimum(path):
    reasons = Counter()
    for oracle, second, tactics in map(honest, range(60)):
        steps = forging.proven(oracle.problem, path, tactics=tactics)
        verdict = forging.judged(oracle.problem, forging.lowered(oracle.problem, steps, second), path)
        assert not verdict.valid
        reasons[verdict.failure.split(": ")[1]] += 1
        steps[0]["arrays"]["solution"] = oracle.problem.mask(second).astype("u1")
        assert not forging.judged(oracle.problem, steps, path).valid
    assert {"its bound is too high", "it leads to a better solution than the claim's"} <= set(reasons)
    assert reasons["its goal leaves room for a better solution"] < 6


def test_a_dropped_branch(path):
    problem = exactml.Bisection(random_problem("integers", 18, np.random.default_rng(0)).weights)
    steps = forging.proven(problem, path, tactics=TACTICS["branching"])
    forks = [place for place, step in enumerate(steps) if step["rule"] == "branch"]
    assert len(forks) > 2 and forging.judged(problem, steps, path).valid
    for fork in forks:
        end, open_cases = fork + 1, 1
        while open_cases:
            open_cases += 1 if steps[end]["rule"] == "branch" else -1
            end += 1
        one_sided = steps[fork] | {"rule": "mirror", "side": 0}
        for forged in (steps[: fork + 1] + steps[end:], [*steps[:fork], one_sided, *steps[end:]]):
            assert not forging.judged(problem, forged, path).valid
    assert "still open" in forging.judged(problem, steps[:-1], path).failure


def test_changed_weights_with_the_hash_recomputed(path):
    false = 0
    for number in range(50):
        rng, tactics = np.random.default_rng(number), list(TACTICS.values())[number % len(TACTICS)]
        problem = random_graph_problem("counts", 10, rng, ranged=number % 3 == 0)
        steps = forging.proven(problem, path, tactics=tactics)
        weights, (first, second) = problem.weights.copy(), rng.permutation(10)[:2]
        weights[first, second] = weights[second, first] = weights[first, second] + rng.choice([-9, -2, 2, 9])
        known = {"include": problem.include, "exclude": problem.exclude}
        other = type(problem).of(weights, problem.k, problem.vertex_weights, **known)
        assert "other weights" in exactml.verify(other, path).failure
        steps[0]["problem"] = Weighed(other).digest()
        oracle, verdict = Oracle(other, "counts"), forging.judged(other, steps, path)
        assert not verdict.valid or not oracle.faults(verdict)
        false += oracle.merit(np.flatnonzero(steps[0]["arrays"]["solution"])) < oracle.merits[0]
    assert false > 5


def test_mutations_never_get_a_false_claim_accepted(path):
    accepted = Counter()
    for number in range(60):
        (oracle, second, tactics), rng = honest(number), np.random.default_rng(number)
        steps = forging.proven(oracle.problem, path, tactics=tactics)
        for start in [steps] * 12 + [forging.lowered(oracle.problem, steps, second)] * 18:
            verdict = forging.judged(oracle.problem, forging.mutated(start, rng), path)
            assert not verdict.valid or not oracle.faults(verdict, stopped=True), number
            accepted[verdict.valid] += 1
    assert min(accepted[True], accepted[False]) > 100


def two_edges(heavy, light, other=0.0):
    """The best pair is 0 and 1, and the next 2 and 3."""
    weights = np.full((5, 5), other)
    weights[0, 1], weights[2, 3] = heavy, light
    weights = np.triu(weights, 1)
    return weights + weights.T


@pytest.mark.parametrize(
    ("weights", "k", "fields", "failure"),
    [
        (two_edges(10**12 + 1, 10**12), 2, {"tolerance": 2}, "tolerance"),
        (two_edges(0.5 + 1e-12, 0.5), 2, {"tolerance": 1e-10, "step": 1e-14}, "tolerance"),
        (two_edges(np.pi + 1e-8, np.pi, np.e), 2, {"tolerance": 2e-8, "step": 1e-12}, "tolerance"),
        (two_edges(np.pi, np.e, -1e30), 2, {"tolerance": 1, "step": 1e20}, "tolerance"),
        (two_edges(1.4, 1.1), 2, {"goal": 2}, "a better solution"),
        (two_edges(5, 4), 2, {"step": 10, "goal": 2}, "leaves room"),
        (two_edges(5, 4), 2, {"step": 0}, "more than two values"),
        (two_edges(5, 4), 2, {"step": 1e-300}, "too fine"),
        (two_edges(1.44, 1.41), 2, {"step": 1e11, "goal": 15}, "a better solution"),
        (two_edges(np.pi, np.pi), 2, {"tolerance": 1e-12}, "tolerance"),
        (two_edges(np.pi, np.pi, np.e), 2, {"tolerance": 1e-12}, "tolerance"),
        (two_edges(np.pi, np.e, np.pi * 1e-11), (2, 5), {"tolerance": 1e-15}, "tolerance"),
        (two_edges(1e6 * np.pi + np.e, 1e6 * np.pi), (2, 5), {"tolerance": 1e-7}, "tolerance"),
        (two_edges(5, 4), (2, 4), {"offset": 4}, "offset"),
        (two_edges(9, 4), 2, {"arrays": {"tiers": np.r_[9.0], "shrunk": np.r_[3.0]}}, "no priority"),
        (two_edges(9, 4), 2, {"arrays": {"tiers": np.r_[4.0], "shrunk": np.r_[4.0]}}, "round"),
    ],
)
def test_the_file_cannot_choose_a_scale_that_hides_a_better_solution(weights, k, fields, failure, path):
    problem = exactml.Subset(weights, k)
    claim = forging.claim_of(problem, [2, 3], **{"goal": 0} | fields)
    assert failure in forging.judged(problem, [claim, {"rule": "doll"}], path).failure


@pytest.mark.parametrize("members", [[0, 1, 2], [0], [1, 2], [0, 4]])
def test_the_solution_has_to_be_feasible(members, path):
    problem = exactml.Subset(two_edges(5, 4), 2, include=[0], exclude=[4])
    steps = [forging.claim_of(problem, members, goal=100, optimal=0), {"rule": "doll"}]
    assert "not one of this problem" in forging.judged(problem, steps, path).failure


@pytest.mark.parametrize(("heavy", "own"), [(1e10, 1e6), (1e9, 1000.0)])
def test_shrinking_cannot_pass_a_rest_off_as_a_decimal(heavy, own, path):
    """As a float, the rest of heavy + 0.3 is just under the 0.3 that stands for a far heavier weight."""
    problem = exactml.Subset(two_edges(heavy + 0.3, heavy), 2, vertex_weights=[0, 0, own, 0, 0])
    arrays = {"tiers": np.r_[own, heavy], "shrunk": np.r_[0.3, heavy]}
    for places in (0, 1, 2, 3):
        goal = round((heavy + 0.3) * 10**places) + 1
        claim = forging.claim_of(problem, [0, 1], goal=goal, places=places, arrays=arrays)
        assert not forging.judged(problem, [claim, {"rule": "doll"}], path).valid


def test_shrinking_cannot_turn_floats_into_decimals(path):
    offset, weights = 2.0**39, np.zeros((4, 4))
    weights[:2, 2:] = weights[2:, :2] = -0.5
    problem = exactml.Subset(weights, 2, vertex_weights=offset + np.r_[0, 0.4, 0.2, 0.2] + 2.0**-13)
    arrays = {"tiers": np.r_[offset + 2.0**-13], "shrunk": np.r_[offset]}
    claim = forging.claim_of(problem, [2, 3], goal=round(20 * offset) + 5, places=1, arrays=arrays)
    assert not forging.judged(problem, [claim, {"rule": "doll"}], path).valid


def test_the_limit_on_the_tolerance_is_near_the_solvers_own():
    rng = np.random.default_rng(0)
    for kind in [*ALL_KINDS] * 8:
        problem = random_problem(kind, 9, rng, rng.choice([0.3, 1]), ranged=rng.random() < 0.5)
        assert Weighed(problem).most_tolerance() <= 2 * problem.resolution.tolerance, (kind, problem)


def test_outliers_do_not_widen_the_limit_on_the_tolerance():
    """Without the two heaviest weights, the median is one that many pairs share."""
    weights = np.full((8, 8), np.pi)
    weights[0, 1:5] += 1e-10 * np.arange(1, 5)
    weights[:6, 6] += 1 + np.arange(6) / 7
    weights[:3, 7] += 2 + np.arange(3) / 7
    weights[3:5, 7] = 1e4
    upper = np.triu(weights, 1)
    assert Weighed(exactml.Subset(upper + upper.T, 2)).most_tolerance() < 1e-18


def test_a_tier_cannot_turn_decimals_into_floats(path):
    problem = exactml.Subset(two_edges(9e9 + 0.003, 9e9 + 0.001), 2)
    arrays = {"tiers": np.r_[9e9 + 0.001], "shrunk": np.r_[4096.0]}
    claim = forging.claim_of(problem, [0, 1], step=2.0**-19, goal=2**33, arrays=arrays)
    assert (
        "takes decimals for binary floats" in forging.judged(problem, [claim, {"rule": "doll"}], path).failure
    )
