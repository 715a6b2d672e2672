"""Multipliers for `blocks`, in closed form from a good solution. Poor ones merge less, and never too much.

A vertex's *margin* is its weight to its own part, less its greatest weight to another. If each y_i is just
under that, v and B can make S vanish on the solution's parts, and the bound is its value. But S is positive
definite only if y_i also exceeds the *reaction* of the noise, G = Σ_j σ² / (y_j - G). The few vertices whose
margins are too small get a larger y_i all the same, and the bound pays for it.
"""

import numpy as np
from scipy.linalg import lapack

from exactml.base.arrays import Floats
from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Steps
from exactml.solver.parts.blocks import Factor, Multipliers, factored
from exactml.solver.parts.division import Division
from exactml.solver.suggest.certifier import factoring_work

_CLEARANCES = (0.5, 1.0)  # of the least y_i above the reaction, as shares of it; the second is for a retry
_SPARE = 0.01  # of the median margin, kept back from each y_i so that B is never without weight
_LIFT = 1.1  # times the least that makes S positive definite along the parts themselves
_MOST_GAP = 0.8  # of the median margin over the reaction: past it, too few vertices would be merged
_ITERATIONS = 30


def certified(division: Division, centre: Numbered, slack: float) -> Steps[tuple[Multipliers, Factor] | None]:
    """None where the margins look too small. `slack` is how far the target is below the solution's value."""
    m, pairs = division.m, division.pairs
    members = np.eye(division.parts)[centre]
    gain, counts = pairs @ members, members.sum(axis=0)
    margins = gain[np.arange(m), centre] - gain.max(axis=1, where=members == 0, initial=-np.inf)
    noise = (
        np.vdot(pairs.values, pairs.values) - ((members.T @ gain) ** 2 / np.outer(counts, counts)).sum()
    ) / m**2
    typical = float(np.median(margins))
    yield 100 + m**2 / 300
    for clearance in _CLEARANCES if typical > 0 else ():
        diagonal, reaction = _diagonal(margins - _SPARE * typical, max(noise, 0.0), clearance)
        expected = ((diagonal - margins).clip(min=0) ** 2 / (4 * (diagonal - reaction))).sum()
        if not slack + expected < _MOST_GAP * (typical - reaction):
            return None
        plain = _balanced(centre, members, gain, diagonal)
        ample = np.diag(typical / counts)
        factor = factored(division, _lifted(plain, ample))
        yield factoring_work(m) + m**2 / 100
        if factor is None:
            continue
        # By the Woodbury identity, this much of the lift can be taken back.
        unneeded = np.linalg.inv(members.T @ lapack.dpotrs(factor.lower, members, lower=True)[0])
        del factor
        needs, directions = np.linalg.eigh(ample - unneeded)
        needs = _LIFT * needs.clip(min=0) + _SPARE * typical / (counts @ counts)
        lifted = _lifted(plain, directions * needs @ directions.T)
        factor = factored(division, lifted)
        yield factoring_work(m) + m**2 / 100
        return factor and (lifted, factor)
    return None


def _diagonal(margins: Floats, noise: float, clearance: float) -> tuple[Floats, float]:
    """y and the reaction, which depend on each other."""
    reaction = float(np.median(margins)) * _SPARE
    for _ in range(_ITERATIONS):
        room = np.maximum(np.abs(margins - reaction), clearance * reaction)
        reaction = max(reaction, noise * float((1 / room).sum()))
    return reaction + room, reaction


def _balanced(centre: Numbered, members: Floats, gain: Floats, diagonal: Floats) -> Multipliers:
    """v and B, such that S vanishes on the parts but for what the weak vertices lack."""
    counts, own = members.sum(axis=0), (gain * members).sum(axis=1)
    kept = np.zeros(len(centre))  # of what a vertex lacks: its entry in S times its own part
    for _ in range(2):
        pull = own - diagonal + kept - (kept @ members / counts)[centre]
        totals = pull @ members / (2 * counts)  # of v, over each part
        linear = (pull - totals[centre]) / counts[centre]
        rows = (np.outer(linear, counts) + totals - gain) * (1 - members)  # of B, by parts
        kept = (kept - rows.min(axis=1, where=members == 0, initial=np.inf)).clip(min=0) / 2
    rows = rows.clip(min=0)
    sums = members.T @ rows
    shares = rows / np.sqrt((sums + sums.T) / 2).clip(min=1e-9)[centre]
    return Multipliers(centre, diagonal, linear, shares, np.zeros_like(sums))


def _lifted(multipliers: Multipliers, lift: Floats) -> Multipliers:
    """Add lift[p(i), p(j)] to each S_ij. B grows, since the lift is positive semidefinite."""
    halves = lift.diagonal() / 2
    linear = multipliers.linear + halves[multipliers.centre]
    return multipliers._replace(linear=linear, apart=halves[:, None] + halves - lift)
