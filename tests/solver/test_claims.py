"""Every step that a search announces is true, and together the steps account for every solution."""

import numpy as np
import pytest

from exactml.solver.core.claims import Bounded, Branched, Exhausted, Fixed, Split
from exactml.solver.core.schedule import finish
from exactml.solver.search import choice
from tests.solver.means import TACTICS, both_ways, collecting, enumerated, world


def ruled_out(claim, target, offers):
    """The solutions that a claim disposes of, once it has been checked against all of them."""
    chosen, values = enumerated(claim.selection)
    keys = np.array([claim.selection.lift(row).tobytes() for row in chosen], dtype=object)
    match claim:
        case Bounded(bound=bound):
            assert (values <= bound).all()
            return keys if bound < target else []
        case Fixed(fixings=fixings):
            against = ((2 * chosen - 1) * fixings < 0).any(axis=1)
            assert (values[against] < claim.target).all()
            return keys[against]
        case Exhausted():
            assert set(keys[values >= claim.target]) <= offers
            return keys
        case Branched() | Split():
            return []


@pytest.mark.parametrize(
    ("engine", "tactics", "rules"),
    [
        ("brute", "everything", {"brute"}),
        ("cpsat", "branching", {"cpsat"}),
        ("bnb", "branching", {"ellipsoid", "trivial"}),
        ("bnb", "doll", {"doll"}),
        ("bnb", "peeling", {"peeling"}),
        ("bnb", "greedy", {"greedy"}),
        ("bnb", "sphere", {"sphere"}),
        ("bnb", "products", {"ellipsoid"}),
    ],
)
@both_ways
def test_claims_are_true_and_complete(engine, tactics, rules, ranged):
    used = set()
    for seed in range(8):
        _, selection, chosen, _, target = world(seed, m=10, ranged=ranged)
        claims = []
        state = collecting(
            10, target, engine=engine, tactics=TACTICS[tactics], on_claim=claims.append, threads=1
        )
        finish(choice.search(selection, state))
        covered = {key for claim in claims for key in ruled_out(claim, target, state.best.offers)}
        assert covered == {row.tobytes() for row in chosen}
        used |= {claim.reason.rule for claim in claims if not isinstance(claim, Branched | Split)}
    assert used >= rules
