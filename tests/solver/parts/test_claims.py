"""Each step of a partition's proof, against enumeration."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest

import exactml
from exactml.solver.core.schedule import finish
from exactml.solver.parts import blocks, claims, multipliers
from tests.solver.parts.partitions import MEANS, every_partition, planted, random_partition


@cache
def numberings(m, parts):
    partitions = every_partition(tuple(range(m)), parts, 1, m)
    numbered = np.zeros((len(partitions), m), np.int8)
    for row, partition in zip(numbered, partitions, strict=True):
        for number, part in enumerate(partition):
            row[list(part)] = number
    return numbered


def solutions(division):
    """Each as its parts' indicators, (count, parts, m), with its value."""
    parts = numberings(division.m, division.parts)[:, None] == np.arange(division.parts)[:, None]
    parts = parts[possible(division, parts).all(axis=1)]
    return parts, division.base + inside(division, parts).sum(axis=1)


def possible(division, sets):
    fits = np.isin(sets @ division.bulk, division.sizes)
    return fits & (sets[..., : division.blocks].sum(axis=-1) == division.blocked)


def inside(division, sets):
    return (sets @ division.pairs.dense * sets).sum(axis=-1) / 2


def agree(sets, fixings):
    return (
        np.ones(len(sets), bool)
        if fixings is None
        else (sets[:, fixings != 0] == (fixings[fixings != 0] > 0)).all(axis=1)
    )


def among(sets, columns):
    return {row.tobytes() for row in sets} <= {row.tobytes() for row in columns}


def holds(claim):
    match claim:
        case claims.Listed(division, prices, fixings, floor, _, columns, worths):
            sets = np.array(list(product([False, True], repeat=division.m)))
            sets = sets[possible(division, sets) & agree(sets, fixings)]
            sets = sets[np.isin(sets @ division.bulk, division.part_sizes)]
            true_worths = np.array_equal(worths, inside(division, columns) + columns @ prices)
            return true_worths and among(sets[inside(division, sets) + sets @ prices >= floor], columns)
        case claims.Heaviest(listed, target, count):
            parts, values = solutions(listed.division)
            parts = parts[values >= target]
            worths = inside(listed.division, parts) + parts @ listed.prices
            worthiest = parts[worths == worths.max(axis=1, keepdims=True)]
            return among(worthiest[agree(worthiest, listed.fixings)], listed.columns[:count])
        case claims.Tiled(listed, target):
            parts, values = solutions(listed.division)
            return among(parts[values >= target].reshape(-1, listed.division.m), listed.columns)
        case claims.Split(_, _, fixings, vertex):
            return fixings is None or fixings[vertex] == 0
        case claims.Halved(division, _, selection):
            parts, values = solutions(division)
            chosen = parts[parts[:, :, 0]][:, selection.free]
            return all(row.sum() in selection.sizes for row in chosen) and [
                *map(selection.value, chosen)
            ] == [*values]
        case claims.Merged(division, _, bound, target, block, core):
            parts, values = solutions(division)
            good = parts[values >= target]
            pieces = [good[:, :, block == number].any(axis=2).sum(axis=1) for number in range(division.parts)]
            kept = solutions(core)[1]
            same = sorted(kept[kept >= target]) == sorted(values[values >= target])
            return values.max() <= bound and (np.array(pieces) == 1).all() and same


def claims_of(problem, count, **options):
    heard = []
    exactml.ranked(problem, count, threads=1, on_claim=heard.append, **options)
    own = [claim for claim in heard if type(claim).__module__ == claims.__name__]
    return [claim for claim in own if not isinstance(claim, claims.Within)]


def test_every_claim_is_true():
    rng, seen = np.random.default_rng(0), Counter()
    for kind, means, shape in product(
        ["integers", "binary", "planted integers"],
        ["everything", "prices", "split blocks"],
        [(9, 3, None), (8, 3, None), (8, 4, None), (7, 3, 0.4)],
    ):
        problem = random_partition(kind, *shape, rng)
        for claim in claims_of(problem, int(rng.choice([1, 3])), tactics=MEANS[means]):
            assert holds(claim), (kind, means, shape, type(claim))
            seen[type(claim).__name__] += 1
    assert set(seen) >= {"Listed", "Heaviest", "Tiled", "Split", "Halved"}


def merges():
    """Of clear partitions with a few vertices that are drawn to a second part."""
    rng = np.random.default_rng(1)
    for trial in range(40):
        weights = planted(9 + trial % 2, 3, rng.uniform(3, 12), rng)
        for vertex in rng.permutation(9)[: trial % 3]:
            weights[vertex] = weights[:, vertex] = weights[vertex] * rng.uniform(0, 0.5)
        problem = exactml.Partition(np.rint(10 * weights), 3, imbalance=0.4 if trial % 5 == 0 else None)
        heard = claims_of(problem, 1 + trial % 4 // 3)
        yield from (claim for claim in heard if isinstance(claim, claims.Merged))
        yield from (claim for claim in heard if isinstance(claim, claims.Listed) and claim.division.blocked)


def test_blocks_keep_every_good_solution():
    heard = list(merges())
    assert all(map(holds, heard))
    cores = {claim.core.m for claim in heard if isinstance(claim, claims.Merged) and claim.core.blocked}
    assert min(cores) == 3 < max(cores)


def test_that_notices_a_semidefinite_bound_that_is_one_percent_too_tight(monkeypatch):
    def too_tight(*arguments):
        factor = blocks.factored(*arguments)
        return factor and factor._replace(bound=factor.bound - abs(factor.bound) // 100)

    monkeypatch.setattr(multipliers, "factored", too_tight)
    assert not all(map(holds, merges()))


@pytest.mark.parametrize("seed", range(6))
def test_any_multipliers_give_a_true_bound_and_true_blocks(seed):
    merged = next(claim for claim in merges() if isinstance(claim, claims.Merged))
    rng, (centre, *numbers) = np.random.default_rng(seed), merged.multipliers
    diagonal, linear, shares, apart = (each * rng.normal(1, 0.02, each.shape) for each in numbers)
    factor = blocks.factored(
        merged.division, blocks.Multipliers(centre, 1.1 * abs(diagonal), linear, shares, -apart)
    )
    parts, values = solutions(merged.division)
    assert (values <= factor.bound - ((parts @ factor.lower) ** 2).sum(axis=(1, 2)) / 2).all()
    for target in np.sort(values)[[-1, -2, -10, -100]]:
        together = finish(blocks.staying_together(factor, np.arange(merged.division.m), target))
        assert (parts[values >= target][:, :, together].any(axis=2).sum(axis=1) == 1).all()
