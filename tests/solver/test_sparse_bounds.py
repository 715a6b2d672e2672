"""The flow bound, the contraction and each reduction against enumeration, with local search off."""

from dataclasses import replace
from functools import cache, partial

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.solver.core.claims import Bounded, Covered, Fixed
from exactml.solver.core.graph import NO_GROUP, Part, stored_sparse
from exactml.solver.core.schedule import finish
from exactml.solver.prove import components, cores, sparse_peeling
from exactml.solver.prove.flow import Flow
from exactml.solver.scaling import Scaled
from exactml.solver.search import choice, flow_search
from exactml.solver.search.batched import Batched
from exactml.solver.suggest.levelling import Leveller
from tests.cases import GRAPH_KINDS, Oracle, random_graph_problem, shuffled
from tests.solver.means import TACTICS, both_ways, collecting, enumerated, world


@cache
def cases(kind, ranged=False):
    rng = np.random.default_rng(list(GRAPH_KINDS).index(kind))
    sizes = (4, 6, 7, 8, 9, 10) if ranged else (4, 7, 9, 10, 11, 12, 12, 13)
    problems = [random_graph_problem(kind, n, rng, ranged) for n in sizes]
    for n in (10, 11, 11) if ranged else ():  # few of the others are cuts that contraction suits
        problems.append(exactml.Bisection(random_graph_problem(kind, n, rng).weights, imbalance=0.2))
    oracles = [Oracle(problem, kind) for problem in problems]
    return [(oracle, oracle.runner_up()) for oracle in oracles]


def alone(tactics, problem, **options):
    return exactml.solve(problem, local_search=False, threads=1, tactics=TACTICS[tactics], **options)


def edge_groups(flow, rng, count):
    groups = rng.integers(count + 1, size=len(flow.graph.heads)).astype(np.int16)
    return np.minimum(groups, groups[Leveller(flow, None).twins])


def cut_groups(flow, groups, chosen):
    """For each solution, whether it cuts each group."""
    cut = chosen[:, flow.graph.tails(np.arange(len(groups)))] != chosen[:, flow.graph.heads]
    return np.array([cut[:, groups == group].any(axis=1) for group in range(groups.max() + 1)]).T


@both_ways
@pytest.mark.parametrize("seed", range(40))
def test_the_flow_bound_and_its_fixings_hold_for_any_shares(seed, ranged):
    rng, selection, chosen, values, _ = world(seed, m=11, least_k=3, ranged=ranged)
    flow = Flow(stored_sparse(selection))
    groups = edge_groups(flow, rng, 6)
    fixings = ((2 * chosen[rng.integers(len(chosen))] - 1) * (rng.permutation(11) < 2)).astype(np.int8)
    inside = ((2 * chosen - 1) * fixings >= 0).all(axis=1) & ~cut_groups(flow, groups, chosen)[:, -1]
    part, target = Part(fixings, groups, int(groups.max())), values[inside].max(initial=values.min())
    wild = (
        rng.choice([0.1, 1, 5, 1e30, np.nan], len(groups)) * rng.normal(size=len(groups)) * flow.graph.weights
    )
    for shares in (None, wild, finish(Leveller(flow, None).level(part, target)).shares):
        bound, decided = flow.bound_and_fixings(part, shares, target)
        assert (values[inside] <= bound).all()
        assert ((2 * chosen[inside & (values >= target)] - 1) * decided >= 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_cutting_groups_costs_what_their_ceilings_say(seed):
    rng, selection, chosen, values, _ = world(seed, m=11, ranged=seed % 2)
    flow = Flow(stored_sparse(selection))
    groups = edge_groups(flow, rng, 4)
    cuts_all_before = np.cumprod(
        cut_groups(flow, groups, chosen) | (np.arange(groups.max() + 1) == 0), axis=1
    )
    for ceiling, cutting in zip(flow.ceilings(groups), cuts_all_before.T > 0, strict=True):
        assert (values[cutting] <= ceiling).all()


@both_ways
def test_a_core_keeps_every_set_that_reaches_the_target(ranged):
    fixed = 0
    for kind in GRAPH_KINDS:
        for oracle, _ in cases(kind, ranged):
            whole = stored_sparse(Scaled(oracle.problem).whole)
            masks = np.array([oracle.problem.mask(members) for members in oracle.feasible()])
            values = np.array([whole.value(mask) for mask in masks])
            if whole.minority:
                bound, fixings = cores.bound_and_fixings(whole, values.max())
                assert bound >= values.max()
                assert ((2 * masks[values == values.max()] - 1) * fixings >= 0).all()
                fixed += np.count_nonzero(fixings)
    assert fixed > 40


@both_ways
@pytest.mark.parametrize("tactics", ["flow", "contraction", "cores", "sparse", "sparse splitting"])
@pytest.mark.parametrize("kind", GRAPH_KINDS)
def test_each_means_alone_equals_enumeration(kind, tactics, ranged):
    for oracle, runner_up in cases(kind, ranged):
        for start in (None, runner_up):
            assert not oracle.faults(alone(tactics, oracle.problem, start=start)), oracle.problem
        for slices in (1, 4, 12, 40):
            answers = iter([False] * slices)
            stopped = alone(tactics, oracle.problem, start=runner_up, stop=lambda a=answers: next(a, True))
            assert not oracle.faults(stopped, stopped=True)


@pytest.mark.parametrize("local_search", [False, True])
@pytest.mark.parametrize("kind", GRAPH_KINDS)
def test_rankings_equal_enumeration_on_several_threads(kind, local_search):
    options = {
        "local_search": local_search,
        "threads": 3,
        "tactics": replace(TACTICS["sparse"], first_turn=0),
    }
    for oracle, _ in cases(kind)[:6] + cases(kind, True)[:4]:
        merits = [oracle.merit(each.members) for each in exactml.ranked(oracle.problem, 5, **options)]
        assert all(abs(a - b) <= oracle.tolerance for a, b in zip(merits, oracle.merits[:5], strict=True))
        ties = sum(oracle.merits[0] - merit <= oracle.tolerance for merit in oracle.merits)
        assert len(exactml.optima(oracle.problem, 9, **options)) == min(ties, 9)


def peeled(seed):
    """What sparse peeling offers, and the sets that reach the target."""
    rng, selection, *_ = world(seed, m=12)
    selection = stored_sparse(replace(selection.smaller_side(), vertex=np.zeros(12)))
    if seed % 2:
        selection = replace(selection, pairs=selection.pairs.with_values(np.abs(selection.pairs.values)))
    chosen, values = enumerated(selection)
    target = np.sort(values)[-rng.choice([1, 2, 10])]
    state = collecting(12, target)
    finish(Batched(selection, state, partial(sparse_peeling.search, selection, state)).search())
    return state.best.offers, {selection.lift(row).tobytes() for row in chosen[values >= target]}


def test_sparse_peeling_lists_just_what_reaches_the_target():
    for seed in range(200):
        offers, wanted = peeled(seed)
        assert offers == wanted


def test_sparse_peeling_that_asks_one_percent_too_much_is_noticed(monkeypatch):
    exact = sparse_peeling.least_weights
    monkeypatch.setattr(sparse_peeling, "least_weights", lambda *given: exact(*given) * 101 // 100)
    assert any(offers < wanted for offers, wanted in map(peeled, range(20)))


@pytest.mark.parametrize("seed", range(10))
def test_each_claim_about_a_part_is_true(seed):
    _, selection, _, _, target = world(seed, m=10, ranged=seed % 2)
    claims = []
    tactics = replace(TACTICS["contraction"], fixing=True)
    state = collecting(10, target, threads=1, tactics=tactics, on_claim=claims.append)
    finish(choice.search(selection, state))
    about_parts = [claim for claim in claims if getattr(claim, "part", None)]
    assert about_parts
    for claim in about_parts:
        chosen, values = enumerated(claim.selection)
        signs, (fixings, groups, group) = 2 * chosen - 1, claim.part
        inside = (signs * fixings >= 0).all(axis=1)
        if group != NO_GROUP:
            inside &= ~cut_groups(Flow(claim.selection), groups, chosen)[:, group]
        if isinstance(claim, Bounded):
            assert (values[inside] <= claim.bound).all()
        if isinstance(claim, Fixed):
            assert (signs[inside & (values >= claim.target)] * claim.fixings >= 0).all()


def test_those_cases_are_contracted():
    claims = []
    for oracle, runner_up in cases("unweighted"):
        alone("contraction", oracle.problem, start=runner_up, on_claim=claims.append)
    assert sum(isinstance(claim, Covered) and claim.last > 1 for claim in claims) > 3


def tighten_flow(monkeypatch):
    exact = Flow.bound_and_fixings

    def too_tight(*arguments):
        bound, fixings = exact(*arguments)
        return bound - 0.01 * abs(bound), fixings

    monkeypatch.setattr(Flow, "bound_and_fixings", too_tight)


def tighten_ceilings(monkeypatch):
    exact = Flow.ceilings
    monkeypatch.setattr(Flow, "ceilings", lambda *given: (each := exact(*given)) - 0.01 * np.abs(each))


def tighten_cores(monkeypatch):
    exact = cores.bound_and_fixings

    def too_tight(selection, target):
        return exact(selection, target)[0], exact(selection, target + 0.01 * abs(target))[1]

    monkeypatch.setattr(cores, "bound_and_fixings", too_tight)


def overlook_unions(monkeypatch):
    monkeypatch.setattr(flow_search, "union_of_components", lambda _: None)


@both_ways
@pytest.mark.parametrize(
    ("tactics", "sabotage"),
    [
        ("flow", tighten_flow),
        ("contraction", tighten_ceilings),
        ("cores", tighten_cores),
        ("flow", overlook_unions),
    ],
)
def test_these_tests_notice_a_bound_that_is_one_percent_too_tight(tactics, sabotage, ranged, monkeypatch):
    sabotage(monkeypatch)
    results = (
        (oracle, alone(tactics, oracle.problem, start=start))
        for kind in GRAPH_KINDS
        for oracle, start in cases(kind, ranged)
    )
    assert any("not optimal" in oracle.faults(result) for oracle, result in results)


@pytest.mark.parametrize("seed", range(10))
def test_a_union_of_components_is_found_if_there_is_one(seed):
    sizes = np.random.default_rng(seed).choice([2, 4, 7, 12], 7).tolist()
    graph = shuffled(nx.disjoint_union_all(map(nx.path_graph, sizes)))
    sums = {0}
    for size in sizes:
        sums |= {total + size for total in sums}
    for k in range(1, sum(sizes)):
        problem = exactml.Bisection(graph, k)
        union = components.union_of_components(stored_sparse(Scaled(problem).whole))
        assert (union is not None) == (k in sums)
        assert union is None or (union.sum(), problem.score(union)) == (k, 0)
        ranged = stored_sparse(Scaled(problem).whole).sized(range(k - 1, k + 1))
        assert (components.union_of_components(ranged) is not None) == bool({k - 1, k} & sums)
