"""Each bound, fixing and search on its own, against enumeration."""

import numpy as np
import pytest

from exactml.solver.core.schedule import finish
from exactml.solver.prove import doll, greedy
from exactml.solver.prove.cuts import WIDTH, Cuts, add_weighted
from exactml.solver.prove.ellipsoid import enclose, with_inequalities
from exactml.solver.prove.peeling import Peeling
from exactml.solver.prove.sphere import Sphere
from exactml.solver.search.batched import Batched
from exactml.solver.suggest.lowrank import LowRank, first_iterate
from tests.solver.means import both_ways, collecting, enumerated, world

SEEDS = range(25)


def random_cuts(rng, m, count):
    """Any coefficients at any positions, with multipliers of either sign."""
    positions = rng.integers(1, m + 1, (count, WIDTH)).astype(np.uint16)
    positions[:, 0] = 0
    return Cuts(positions, rng.integers(-1, 2, (count, WIDTH)).astype(np.int8), rng.normal(size=count))


def relaxed_ellipsoid(selection, rng, products, rounds):
    relaxation = LowRank(selection, first_iterate(selection, 8, rng, products))
    finish(relaxation.improve(3, 20))
    for _ in range(rounds):
        relaxation.separate(rng)
        finish(relaxation.improve(1, 20))
    shift = 1e-3 * relaxation.unit
    while (ellipsoid := enclose(relaxation.quadratic(), relaxation.diagonal + shift)) is None:
        shift *= 2
    return ellipsoid


def assert_encloses(ellipsoid, chosen, values):
    distance = np.linalg.solve(ellipsoid.root, (2.0 * chosen - 1 - ellipsoid.centre).T)
    assert (values <= ellipsoid.bound - (distance**2).sum(axis=0) * (1 - 1e-9)).all()


def assert_keeps(fixings, good):
    assert good[:, fixings > 0].all()
    assert not good[:, fixings < 0].any()


@pytest.mark.parametrize("seed", SEEDS)
def test_fixing_vertices_keeps_every_value(seed):
    rng, selection, chosen, values, _ = world(seed, m=12, ranged=seed % 2)
    fixings = ((2 * chosen[rng.integers(len(chosen))] - 1) * (rng.random(selection.m) < 0.4)).astype(np.int8)
    part = selection.fix(fixings).complement()
    agreeing = ((2 * chosen - 1) * fixings >= 0).all(axis=1)
    lifted = {part.lift(row).tobytes(): value for row, value in zip(*enumerated(part), strict=True)}
    assert lifted == {
        row.tobytes(): value for row, value in zip(chosen[agreeing], values[agreeing], strict=True)
    }
    assert (selection.fixings_of(selection.fix(fixings)) == fixings).all()


@both_ways
def test_the_greedy_bound_and_its_fixings_hold(ranged):
    fixed = 0
    for seed in range(200):
        _, selection, chosen, values, target = world(seed, m=10, least_k=1, ranged=ranged)
        bound, fixings = greedy.bound_and_fixings(selection, target)
        assert bound >= values.max()
        assert_keeps(fixings, chosen[values >= target])
        fixed += np.count_nonzero(fixings)
    assert fixed > 100


@both_ways
@pytest.mark.parametrize("seed", SEEDS)
def test_an_ellipsoid_holds_for_any_multipliers(seed, ranged):
    rng, selection, chosen, values, _ = world(seed, ranged=ranged)
    m, size = selection.m, np.abs(selection.pair).max()
    cuts = random_cuts(rng, m, 30)
    products = (size * rng.normal(size=(m, m))).astype(np.float32)
    quadratic = with_inequalities(selection, cuts._replace(multipliers=size * cuts.multipliers), products)
    quadratic = quadratic._replace(size_multiplier=size * rng.normal() * 10.0 ** rng.integers(-1, 3))
    diagonal = size * rng.normal(size=m)
    while (ellipsoid := enclose(quadratic, diagonal)) is None:
        diagonal += size
    assert_encloses(ellipsoid, chosen, values)


@both_ways
@pytest.mark.parametrize(("products", "rounds"), [(False, 0), (True, 0), (False, 6), (True, 6)])
def test_relaxations_bound_fix_and_list_truly(products, rounds, ranged):
    fixed, excess = 0, []
    for seed in SEEDS:
        rng, selection, chosen, values, target = world(seed, ranged=ranged)
        ellipsoid = relaxed_ellipsoid(selection, rng, products, rounds)
        most = ellipsoid.most_fixings(target)
        assert_encloses(ellipsoid, chosen, values)
        assert_keeps(fixings := ellipsoid.fixings(target), chosen[values >= target])
        assert np.count_nonzero(fixings) <= most
        state = collecting(selection.m, target)
        finish(Sphere(ellipsoid).search(state, slice_nodes=7))
        assert not state.best.missed(chosen, values)
        fixed += np.count_nonzero(fixings)
        excess.append((ellipsoid.bound - values.max()) / (values.max() - values.mean()))
    # A bound that is merely huge would pass all of the above.
    assert fixed > 25
    assert np.median(excess) < (0.02 if rounds else 0.15)


@pytest.mark.parametrize("seed", SEEDS)
def test_cuts_keep_their_slack_when_vertices_are_fixed(seed):
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], 12).astype(np.int8)
    fixings = signs * (rng.random(12) < 0.4)
    cuts = random_cuts(rng, 12, 40)

    def slack(cuts, signs):
        matrix = np.zeros((len(signs) + 1,) * 2)
        return add_weighted(cuts, matrix)[0] + np.append(1, signs) @ matrix @ np.append(1, signs)

    assert slack(cuts, signs) > 0
    assert slack(cuts.fix(fixings), signs[fixings == 0]) == pytest.approx(slack(cuts, signs))


def peel(selection, state):
    return Batched(selection, state, Peeling(selection, state).search).search()


@pytest.mark.parametrize("search", [doll.search, peel])
def test_the_small_k_searches_list_just_what_reaches_the_target(search):
    for seed in range(150):
        _, selection, chosen, values, target = world(seed)
        state = collecting(selection.m, target)
        finish(search(selection, state))
        assert state.best.offers == {row.tobytes() for row in chosen[values >= target]}
