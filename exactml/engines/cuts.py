"""Triangle and pentagon inequalities.

Write a solution as signs s = 2x - 1, with a reference s_0 = 1 in front. A sum of an odd number q of signs
cannot be zero, so (Σ_p b_p s_{i_p})² ≥ 1 for any signs b and any positions i, repeated or not. Expanded:

    (q - 1)/2 + Σ_{p<r} b_p b_r s_{i_p} s_{i_r} ≥ 0.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactml.engines.jit import kernel
from exactml.engines.selection import Fixings
from exactml.engines.tune import T
from exactml.matrices import Floats

Singles = NDArray[np.float32]

_WIDTH = 5
_LEAST_VIOLATION = 0.02
_MOST_CORNERS = 300  # looking at every triangle is cubic, so only this many vertices are considered
_SIDES = np.array([side for r in range(_WIDTH) for p in range(r) for side in ((p, r), (r, p))]).T


class Cuts(NamedTuple):
    positions: NDArray[np.uint16]  # (count, 5)
    signs: NDArray[np.int8]  # (count, 5); a triangle ends in two zeros
    multipliers: Floats  # (count,)

    @classmethod
    def blank(cls, count: int = 0) -> Self:
        return cls(np.zeros((count, _WIDTH), np.uint16), np.zeros((count, _WIDTH), np.int8), np.zeros(count))

    def only(self, wanted: NDArray[np.bool_] | NDArray[np.intp]) -> "Cuts":
        return Cuts(self.positions[wanted], self.signs[wanted], self.multipliers[wanted])

    def joined(self, other: "Cuts") -> "Cuts":
        return Cuts(*(np.concatenate(both) for both in zip(self, other, strict=True)))

    def constant(self) -> float:
        """Σ γ (q - 1)/2."""
        return float(self.multipliers @ (1.0 + (self.signs[:, 3] != 0)))

    def terms(self, size: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Singles]:
        """The cuts as sparse rows over a flattened (size, size) matrix: starts, entries and signs."""
        positions = self.positions.astype(np.uint32)
        entries = positions[:, _SIDES[0]] * np.uint32(size) + positions[:, _SIDES[1]]
        signs = self.signs[:, _SIDES[0]] * self.signs[:, _SIDES[1]]
        starts = np.append(0, np.cumsum(np.where(self.signs[:, 3] == 0, 6, 20))).astype(np.uint32)
        return starts, entries[signs != 0], signs[signs != 0].astype(np.float32)

    def fix(self, fixings: Fixings) -> "Cuts":
        """A fixed vertex is plus or minus the reference."""
        free = fixings == 0
        position = np.append(0, np.cumsum(free) * free).astype(np.uint16)
        sign = np.append(1, fixings + free).astype(np.int8)
        return Cuts(position[self.positions], self.signs * sign[self.positions], self.multipliers.copy())


@kernel(fastmath=False)
def add_weighted(cuts: Cuts, matrix: Floats) -> tuple[float, float]:
    """Add Σ γ × (a cut's left side), which is not negative, to the form sᵀ matrix s.

    Returns its constant term and Σγ. Multipliers that are not positive count as zero.
    """
    constant = 0.0
    total = 0.0
    for cut in range(len(cuts.multipliers)):
        multiplier = cuts.multipliers[cut]
        if multiplier > 0:
            size = 3 if cuts.signs[cut, 3] == 0 else 5
            constant += multiplier * (size - 1) / 2
            total += multiplier
            for p in range(size):
                for r in range(p):
                    half = multiplier * cuts.signs[cut, p] * cuts.signs[cut, r] / 2
                    matrix[cuts.positions[cut, p], cuts.positions[cut, r]] += half
                    matrix[cuts.positions[cut, r], cuts.positions[cut, p]] += half
    return constant, total


def violated(vectors: Singles, triangles: int, pentagons: int, active: Cuts) -> tuple[Cuts, float]:
    """The cuts that X = VᵀV violates most, and the work. Pentagons grow out of the `active` cuts."""
    gram = vectors.T @ vectors
    corners = np.arange(len(gram))
    if len(gram) > _MOST_CORNERS:
        corners = np.append(0, 1 + np.argsort(np.abs(gram[0, 1:]))[: _MOST_CORNERS - 1])
    found = Cuts.blank(len(corners) * (len(corners) - 1) // 2)
    found = _worst(found, _worst_triangles(gram[corners].take(corners, axis=1), found), triangles)
    found.positions[:] = corners[found.positions]
    if pentagons and len(active.multipliers):
        grown = active.only(np.argsort(-active.multipliers)[: int(T.grow * pentagons)])
        found = found.joined(_worst(grown, _grow_pentagons(gram, grown), pentagons))
    return found, 300 + len(corners) ** 3 / 2000 + pentagons * len(gram) / 20


def _worst(cuts: Cuts, violation: Floats, count: int) -> Cuts:
    candidates = np.flatnonzero(violation > _LEAST_VIOLATION)
    if len(candidates) > 2 * count:
        candidates = candidates[np.argpartition(-violation[candidates], 2 * count)[: 2 * count]]
    # One cut found twice has the same violation both times, but for rounding.
    keys = np.sort(cuts.positions[candidates], axis=1) @ (10_007 ** np.arange(_WIDTH))
    candidates = candidates[np.unique(keys, return_index=True)[1]]
    worst = cuts.only(candidates[np.argsort(-violation[candidates])[:count]])
    worst.multipliers[:] = 0
    return worst


@kernel(fastmath=True)
def _worst_triangles(gram: Singles, cuts: Cuts) -> Floats:
    """For each pair, fill in the most violated triangle with a lower third corner; return the violations."""
    size = len(gram)
    violation = np.zeros(len(cuts.multipliers))
    cut = 0
    for i in range(size):
        for j in range(i):
            edge = gram[i, j]
            worst = np.float32(1 + _LEAST_VIOLATION)
            hits = 0
            for third in range(j):
                together = abs(gram[i, third] + gram[j, third]) - edge
                apart = abs(gram[i, third] - gram[j, third]) + edge
                hits += (together > worst) | (apart > worst)
            for third in range(j if hits else 0):
                for sign in (1, -1):
                    pull = gram[i, third] + sign * gram[j, third]
                    if abs(pull) - sign * edge > worst:
                        worst = abs(pull) - sign * edge
                        violation[cut] = worst - 1
                        cuts.positions[cut, 0] = i
                        cuts.positions[cut, 1] = j
                        cuts.positions[cut, 2] = third
                        cuts.signs[cut, 0] = 1
                        cuts.signs[cut, 1] = sign
                        cuts.signs[cut, 2] = -1 if pull > 0 else 1
            cut += 1
    return violation


@kernel(fastmath=True)
def _grow_pentagons(gram: Singles, cuts: Cuts) -> Floats:
    """Turn each cut into a pentagon by moving one corner at a time to its best place; return violations."""
    size = len(gram)
    violation = np.zeros(len(cuts.multipliers))
    pull = np.empty(size, dtype=np.float32)  # the inner product of each vector with the signed sum
    for cut in range(len(violation)):
        positions, signs = cuts.positions[cut], cuts.signs[cut]
        pull[:] = 0
        for corner in range(_WIDTH):
            for other in range(size):
                pull[other] += np.float32(signs[corner]) * gram[positions[corner], other]
        settled = 0
        corner = 2
        while settled < _WIDTH:
            corner = (corner + 1) % _WIDTH
            old, old_sign = positions[corner], np.float32(signs[corner])
            for other in range(size):
                pull[other] -= old_sign * gram[old, other]
            strongest = -old_sign * pull[old] + np.float32(1e-3) if old_sign else np.float32(-1)
            settled += 1
            for other in range(size):
                if abs(pull[other]) > strongest:
                    taken = False
                    for rest in range(_WIDTH):
                        taken |= signs[rest] != 0 and positions[rest] == other and rest != corner
                    if not taken:
                        strongest = abs(pull[other])
                        positions[corner] = other
                        signs[corner] = -1 if pull[other] > 0 else 1
                        settled = 1
            for other in range(size):
                pull[other] += np.float32(signs[corner]) * gram[positions[corner], other]
        squared_norm = 0.0
        for corner in range(_WIDTH):
            squared_norm += signs[corner] * pull[positions[corner]]
        violation[cut] = (1 - squared_norm) / 2 if signs[3] and signs[4] else 0.0
    return violation
