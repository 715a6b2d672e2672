"""Ranges of sizes, the maximum cut and partitions, as problems. The solver's tests solve them."""

from itertools import combinations, permutations

import numpy as np
import pytest
import scipy.sparse

from exactml import Bisection, InputError, MaxCut, Partition, Subset
from exactml.problems import FAMILIES
from exactml.problems.membership import Membership


def noise(n, seed=0):
    upper = np.triu(np.random.default_rng(seed).integers(-4, 9, (n, n)), 1)
    return upper + upper.T


@pytest.mark.parametrize(
    ("n", "imbalance", "k"),
    [(200, 0.03, (97, 103)), (201, 0.03, (97, 104)), (200, 0.15, (85, 115)), (10, 0, 5), (11, 0, (5, 6))],
)
def test_an_imbalance_counts_at_its_decimal_value(n, imbalance, k):
    assert Bisection(np.zeros((n, n)), imbalance=imbalance).k == k


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda w: Subset(w, (5, 2)), "its least, 5, is above its most, 2"),
        (lambda w: Subset(w, (1, 9)), "between 0 and 8, got 9"),
        (lambda w: Subset(w, (1, 2, 3)), "the least and the most"),
        (lambda w: Subset(w, (1, 2), include=[0, 1, 2]), "more than k = 1 to 2"),
        (lambda w: Bisection(w, 3, imbalance=0.1), "not both"),
        (lambda w: Bisection(w, imbalance=float("nan")), "imbalance must be"),
        (lambda w: Partition(w, 3, imbalance=3), "such as 0.03 for 3%"),
        (lambda w: Partition(w, 9), "parts must be between 2 and 8"),
        (lambda w: Partition.of(w, parts=3, include=[0]), "do not apply to a partition"),
        (lambda w: Partition(w, 3).objective([0, 1, 2]), "a list of 3 parts"),
        (lambda w: Partition(w, 3).objective([[0, 1, 2], [3, 4, 5], [6]]), "puts 7 in no part"),
        (lambda w: Partition(w, 3).objective([[0, 1, 2], [3, 4, 5], [6, 7, 0]]), "0 more than once"),
        (lambda w: Partition(w, 3).objective([[0, 1, 2, 3], [4, 5], [6, 7]]), "a part of 4 vertices"),
    ],
)
def test_bad_sizes_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build(noise(8))


@pytest.mark.parametrize("n", [6, 7])
def test_each_cut_in_a_range_has_one_name_that_fits_it(n):
    for low, high in [*combinations(range(n + 1), 2), (3, 3)]:
        problem = Bisection(noise(n), (low, high))
        masks = [np.array([bits >> i & 1 for i in range(n)], dtype=bool) for bits in range(2**n)]
        asked = [mask for mask in masks if low <= mask.sum() <= high]
        searched = [mask for mask in masks if mask.sum() in problem.sizes]
        named = {problem.oriented(mask).tobytes() for mask in searched}
        assert named <= {mask.tobytes() for mask in asked}
        assert len(named) == len({(mask ^ mask[0]).tobytes() for mask in asked})
        assert len(searched) == len(named) * (1 + problem.mirrored)
        pairs = {int(mask.sum() * (~mask).sum()) for mask in searched}
        assert (problem.terms, problem.fixed_terms) == (max(pairs), len(pairs) == 1)


def test_a_maximum_cut_is_the_opposite_of_a_bisection():
    heaviest, lightest = MaxCut(noise(7)), Bisection(-noise(7), (0, 7))
    one, other = heaviest.mask([0, 2]), heaviest.mask([])
    assert heaviest.score(one) == -lightest.score(one) == noise(7)[one][:, ~one].sum()
    assert heaviest.advantage(one, other) == lightest.advantage(one, other) != 0
    for own, its in zip(*(p.reduced(p.pairs, p.vertex_weights) for p in (heaviest, lightest)), strict=True):
        assert np.array_equal(getattr(own, "dense", own), getattr(its, "dense", its))


@pytest.mark.parametrize("store", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("parts", [2, 3, 4])
def test_partitions_are_scored_and_compared_up_to_renaming(parts, store):
    weights, rng = noise(11), np.random.default_rng(parts)
    problem = Partition(store(weights), parts)
    for _ in range(20):
        one, other = problem.any_solution(rng), problem.any_solution(rng)
        cuts = [weights[it[:, None] != it].sum() // 2 for it in (one, other)]
        assert problem.objective(problem.members(one)[::-1]) == cuts[0]
        assert list(problem.scores([one, other])) == cuts
        assert problem.advantage(one, other) == cuts[1] - cuts[0]
        moves = min(np.count_nonzero(np.take(names, one) != other) for names in permutations(range(parts)))
        assert problem.distance(one, other) == moves
        assert np.array_equal(problem.oriented(parts - 1 - one), one)
        assert problem.overlap(one, parts - 1 - one) == 1
        assert problem.terms == np.count_nonzero(one[:, None] != one) // 2


@pytest.mark.parametrize(
    ("n", "parts", "imbalance", "k"),
    [(9, 3, None, 3), (9, 4, None, (2, 3)), (9, 4, 0, (1, 3)), (300, 3, 0.03, (94, 103)), (6, 3, 1, (1, 4))],
)
def test_the_sizes_of_parts(n, parts, imbalance, k):
    assert Partition(np.zeros((n, n)), parts, imbalance=imbalance).k == k


def test_a_shape_rebuilds_its_problem():
    w = noise(9)
    for problem in Subset(w, (2, 4)), Bisection(w, imbalance=0.2), MaxCut(w), Partition(w, 3, imbalance=0.4):
        again = FAMILIES[problem.family].of(w, **problem.shape)
        assert (type(again), again.sizes) == (type(problem), problem.sizes)


@pytest.mark.parametrize(
    "answer",
    [
        [2, 0, 0, 1, 2, 1],
        (7, ["x", "y", "y", "z", "x", "z"]),
        [{"d", "f"}, ["a", "e"], ["c", "b"]],
        dict(zip("fedcba", [5, 9, 5, 1, 1, 9], strict=True)),
    ],
)
def test_the_forms_of_a_partition(answer):
    problem = Partition(noise(6), 3, labels="abcdef")
    assert problem.oriented(Membership(problem).mask(answer)).tolist() == [0, 1, 1, 2, 0, 2]


@pytest.mark.parametrize("answer", [["a", "b"], [0, 1, 2, 3, 0, 1], [["a"], ["b"], ["c"]]])
def test_what_is_no_partition_is_refused(answer):
    with pytest.raises(InputError, match="the answer"):
        Membership(Partition(noise(6), 3, labels="abcdef")).mask(answer)
