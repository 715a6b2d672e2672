"""Whatever a solve shows, its proof shows too."""

import itertools
import math
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import exactml
from bench.differential import trial
from exactml.models import named_model
from exactml.proofs import checking
from exactml.solver.settings import Tactics
from tests.cases import ALL_KINDS, GRAPH_KINDS, KINDS, Oracle, as_sparse, random_graph_problem, random_problem
from tests.proofs import forging
from tests.solver.means import TACTICS, both_ways
from tests.solver.parts.partitions import EVERY_KIND, MEANS, PartsOracle, random_partition
from tests.solver.planted_cases import FORCED, planted_problem

SAMPLES = Path(__file__).parent / "samples"
OWN_RULES = {
    "branching": {"branch", "ellipsoid"},
    "doll": {"doll"},
    "peeling": {"peeling"},
    "greedy": {"greedy"},
    "sphere": {"sphere"},
    "flow": {"flow", "branch"},
    "contraction": {"groups"},
    "cores": {"core"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.proof"


def checked(problem, path, **options):
    result = exactml.solve(problem, proof=path, **{"threads": 1, "local_search": False} | options)
    verdict = exactml.verify(problem, path)
    assert verdict.valid, (verdict.failure, problem)
    assert (verdict.members, verdict.objective) == (result.members, result.objective)
    assert result.status != "optimal" or verdict.status == "optimal"
    assert problem.sense * (verdict.bound - result.bound) <= 1e-12 * abs(result.bound)
    return verdict


def rules(path):
    return {step["rule"] for step in forging.read(path)}


def stop_after(slices):
    count = itertools.count()
    return lambda: next(count) >= slices


@both_ways
@pytest.mark.parametrize("means", TACTICS)
def test_every_means_alone(means, ranged, path):
    rng, seen = np.random.default_rng(list(TACTICS).index(means)), set()
    sparse = TACTICS[means].sparse_only
    for kind in [*GRAPH_KINDS] * 3 if sparse else KINDS:
        problem = (random_graph_problem if sparse else random_problem)(kind, 9 - ranged, rng, ranged=ranged)
        oracle = Oracle(problem, kind)
        verdict = checked(problem, path, tactics=TACTICS[means], start=oracle.runner_up())
        assert not oracle.faults(verdict)
        seen |= rules(path)
    assert seen >= OWN_RULES.get(means, set())


@both_ways
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_every_kind_of_weight_at_every_stop(kind, ranged, path):
    rng = np.random.default_rng(list(ALL_KINDS).index(kind))
    for n, engine in [(2, "auto"), (4, "auto"), (6, "brute"), (8, "bnb")]:
        oracle = Oracle(problem := random_problem(kind, n, rng, ranged=ranged), kind)
        verdict = checked(problem, path, engine=engine)
        assert not oracle.faults(verdict)
        assert verdict.tolerance <= oracle.tolerance
    for slices in (0, 3, 9, 27):
        verdict = checked(problem, path, tactics=TACTICS["fixing"], stop=stop_after(slices))
        assert not oracle.faults(verdict, stopped=True)


@pytest.mark.parametrize("means", [*MEANS, "brute"])
def test_partitions(means, path):
    rng, seen = np.random.default_rng(len(means)), set()
    options = {"engine": "brute"} if means == "brute" else {"tactics": MEANS[means]}
    for shape in [(7, 2, None), (8, 3, None), (7, 3, 0.4), (8, 4, None)] * 2:
        kind = str(rng.choice(EVERY_KIND))
        oracle = PartsOracle(problem := random_partition(kind, *shape, rng), kind)
        assert not oracle.faults(checked(problem, path, **options))
        seen |= rules(path)
        stopped = checked(problem, path, stop=stop_after(rng.integers(60)), **options)
        assert not oracle.faults(stopped, stopped=True)
    assert seen >= {"tiles"} if means in ("tiling", "brute") else seen >= {"halves"}


def test_the_spectral_test_is_run_again_and_reported(path):
    verdicts = [checked(planted_problem(seed), path, tactics=FORCED) for seed in range(25)]
    assert {verdict.status for verdict in verdicts} == {"optimal"}
    assert 5 < sum(verdict.randomised for verdict in verdicts) < 25
    problem = named_model("bernoulli-sbm", 12_000, signal=0.8).sample(1).problem
    assert "randomised" in str(checked(problem, path, local_search=True))


@pytest.mark.parametrize(
    ("problem", "means", "expected"),
    [
        (exactml.Bisection(nx.grid_2d_graph(5, 7)), "sparse", {"widen", "mirror", "groups", "flow"}),
        (exactml.Bisection(nx.disjoint_union_all([nx.path_graph(3)] * 7)), "flow", {"components"}),
        (exactml.Subset(nx.karate_club_graph(), (3, 7)), "everything", {"monotone"}),
        (exactml.Subset(nx.gnp_random_graph(150, 0.05, 1), 6), "sparse", {"peeling"}),
        (exactml.MaxCut(nx.gnp_random_graph(30, 0.5, 1)), "cuts", {"mirror", "ellipsoid"}),
    ],
)
def test_rules_that_need_a_structure(problem, means, expected, path):
    assert checked(problem, path, tactics=TACTICS[means], local_search=True).status == "optimal"
    assert rules(path) >= expected


def test_real_weights_on_a_mesh_are_proven_by_the_flows_fixings(path):
    graph, rng = nx.grid_2d_graph(15, 49), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.8, 1.2) for edge in graph.edges}, "weight")
    verdict = checked(exactml.Bisection(graph), path, local_search=True, tactics=Tactics(sparse_only=True))
    assert verdict.status == "optimal" and verdict.steps < len(graph)
    assert any(step["rule"] == "flow" and "shares" in step["arrays"] for step in forging.read(path))


@pytest.mark.parametrize("means", ["branching", "peeling", "cuts", "sparse", "parts"])
def test_threads(means, path):
    rng = np.random.default_rng(3)
    problem = exactml.Subset(random_problem("normal", 26, rng).weights, 8)
    if means == "sparse":
        problem = exactml.Bisection(nx.grid_2d_graph(8, 9))
    elif means == "parts":
        problem = random_partition("integers", 15, 3, None, rng)
    tactics = Tactics(**vars(TACTICS.get(means, Tactics())) | {"work_alone": 0, "first_turn": 0})
    assert checked(problem, path, threads=3, tactics=tactics).status == "optimal"


def test_a_stopped_run_proves_its_bound_and_says_so(path):
    problem = exactml.Bisection(random_problem("integers", 50, np.random.default_rng(0)).weights)
    verdicts = [
        checked(problem, path, tactics=TACTICS["branching"], stop=stop_after(it)) for it in (0, 40, 1500)
    ]
    assert [verdict.status for verdict in verdicts] == ["bounded"] * 3
    assert verdicts[0].bound < verdicts[1].bound < verdicts[2].bound <= exactml.solve(problem).objective
    last = verdicts[-1]
    assert str(last) == f"valid: a solution has {last.objective}, and none is better than {last.bound}"


def test_a_tolerance_is_reported_only_off_a_grid(path):
    weights = random_problem("normal", 12, np.random.default_rng(0)).weights
    verdict = checked(exactml.Subset(weights, 4), path)
    assert 0 < verdict.tolerance < 1e-9 and "to within" in str(verdict)
    assert math.isclose(verdict.bound - verdict.objective, verdict.tolerance, rel_tol=1e-4)
    assert float(str(verdict).split()[-1]) >= verdict.tolerance and not verdict.decimal
    for exact, decimal in [(weights.round(3), True), (np.pi * (weights > 0), False)]:
        verdict = checked(exactml.Subset(exact, 4), path)
        assert verdict.decimal == decimal
        assert (verdict.bound, str(verdict)) == (
            verdict.objective,
            f"valid: the optimum is {verdict.objective}",
        )


def test_storage_and_labels_do_not_matter(path):
    problem = exactml.Bisection(1.0 * nx.to_numpy_array(nx.gnp_random_graph(16, 0.7, 1)))
    verdict = checked(problem, path)
    assert exactml.verify(as_sparse(problem), path) == verdict
    named = exactml.verify(exactml.Bisection(problem.weights, labels="abcdefghijklmnop"), path)
    assert named.members == ["abcdefghijklmnop"[vertex] for vertex in verdict.members]


def test_progress_is_reported_and_can_end_a_check(path, monkeypatch):
    monkeypatch.setattr(checking, "_PROGRESS_SECONDS", 0)
    problem, heard = exactml.Subset(random_problem("normal", 90, np.random.default_rng(0)).weights, 30), []
    endless = [
        forging.claim_of(problem, range(30), step=2.0**-20, optimal=0, goal=2**20 * 130),
        {"rule": "doll"},
    ]
    path.write_bytes(forging.sealed(forging.gzip.compress(forging.encoded(endless))))

    def impatient(progress):
        heard.append(progress.share)
        if len(heard) == 6:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        exactml.verify(problem, path, impatient)
    assert heard == sorted(heard) and 0 < heard[-1] <= 1


def test_kept_proofs_of_version_1_still_verify():
    seen = Counter()
    for proof in SAMPLES.glob("v1-*.proof"):
        instance = exactml.read(proof.with_suffix(".npz"))
        verdict = exactml.verify(instance.problem, proof)
        assert verdict.status == "optimal", (proof, verdict.failure)
        seen.update(rules(proof))
    assert set(seen) == {"claim", *forging.RULES}


@pytest.mark.parametrize(
    "seed",
    [(7, 294), (7, 1981), (11, 3244)],
    ids=["a shifted part", "a fixing that a rounding decides", "an ellipsoid with cuts that barely fixes"],
)
def test_the_checker_meets_the_solver_on_its_own_terms(seed):
    assert not trial(list(seed), Counter())
