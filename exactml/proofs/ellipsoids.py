"""The semidefinite rules. In signs s = 2x - 1, add to the value any of these, which are never negative:

    y_i(1 - s_i²),   (1 + s)ᵀH(1 + s) for H ≥ 0,   γ((b_0 + bᵀs)² - 1)/2 for γ ≥ 0 and whole b of odd sum,
    2(t - 1ᵀs)(wᵀs - κ) for one size,   μ(d² - (1ᵀs - t)²) for μ ≥ 0,   t = low + high - m, d = high - low.

The sum is C + 2hᵀs - sᵀSs. For *any* A and z that is at most C + zᵀz + Σ|S - AᵀA| + 2Σ|h - Aᵀz| - ‖As - z‖²,
so the factorisation is not trusted. The one fact about rounding is that a sum of products, in any order, with
N roundings on each term, is off by at most Nu / (1 - Nu) times the sum of the terms' sizes, for u = 2^-53.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from exactml.base.arrays import EPSILON, Floats, Mask
from exactml.base.jit import kernel
from exactml.proofs.cases import Function, restricted
from exactml.proofs.file import Steps, require

_WIDTH = 8  # entries of b that a cut may have
_MOST_CUTS = 1 << 19
_UP = 1.01  # covers the rounding in a margin itself, and the denominator above
_PAUSE = 1 << 18  # nodes


class Ellipsoid:
    """Each set that reaches the goal has ‖As - z‖² ≤ `room`, with its vertices in `order`.

    No term goes through more than m + 12 roundings, but for the cuts', so the error is under γ × `size`: the
    sum of the sizes of all terms, at any signs. h counts twice, as in 2hᵀs. H counts 4 times and y twice, as
    their formulas expand. The term in w and κ is at most 2(|t| + m)(Σ|w| + |κ|). AᵀA, Aᵀz and zᵀz
    give ‖|A|1 + |z|‖², and 1 covers underflow. The cuts' terms add up to at most `total`, and count twice as
    they also join y; one entry may have 64 from each cut, for which a constant allows.
    """

    def __init__(self, f: Function, need: int, steps: Steps) -> None:
        m, t = f.m, f.low + f.high - f.m
        self.order = order = steps.array("order", "u2", m) if steps.has("order") else np.arange(m)
        require(np.array_equal(np.sort(order), np.arange(m)), "the order is not one of the free vertices")
        self._gamma = gamma = _UP * (m + 12) * EPSILON / 2
        pair, y = restricted(f.dense, order) / 8, steps.array("diagonal", "f8", m)
        linear, stiffness = (f.degree + 2 * f.vertex)[order] / 8, 4 * np.abs(y).mean()
        constants = [int(f.degree.sum() + 4 * f.vertex.sum()) / 8, -need]
        size = 1 + np.abs(pair).sum() + 2 * np.abs(linear).sum()
        if steps.has("products"):
            products = np.zeros((m, m))
            products[np.tri(m, dtype=bool)] = steps.array("products", "f4", m * (m + 1) // 2, least=0)
            products += np.tril(products, -1).T
            sums = products.sum(axis=1)
            pair, linear, size = pair + products, linear + sums, size + 4 * sums.sum()
            constants.append(math.fsum(sums))
        if len(halves := steps.array("cuts", "f8", range(_MOST_CUTS), least=0) / 2):
            places = steps.array("positions", "u2", _WIDTH * len(halves), most=m)
            b = steps.array("coefficients", "i1", len(places)).reshape(-1, _WIDTH)
            require((b.sum(axis=1) % 2).all(), "a cut has an even sum")
            layout = places, np.arange(len(halves) + 1) * _WIDTH
            left, right = (
                csr_array((it.ravel(), *layout), (len(b), m + 1)) for it in (b, b * halves[:, None])
            )
            added, total = (left.T @ right).toarray(), halves @ np.abs(b).sum(axis=1) ** 2
            squares = np.bincount(places, (b * b * halves[:, None]).ravel(), m + 1)  # these join y
            pair, linear, y = pair + added[1:, 1:], linear + added[0, 1:], y + squares[1:]
            constants += [added[0, 0], -halves.sum(), (_WIDTH**2 * len(b) / 2 + 2) * _UP * EPSILON * total]
            size += 2 * total
        if f.low < f.high:
            mu = steps.real("sizes", least=0)
            w, kappa = np.full(m, mu / 2), mu * t / 2
            constants.append(mu * (f.high - f.low) ** 2)
        else:  # any would do: these centre the rows of S, stiffen it along 1, and put the centre on 1ᵀs = t
            means = (y - pair.sum(axis=1)) / m
            w = (means.mean() + stiffness) / 2 - means
            kappa = stiffness * t - (linear + t * w).mean()
        form, linear = np.subtract(w, pair, out=pair), linear + t * w + kappa
        form += w[:, None]
        form.flat[:: m + 1] += y
        size += 2 * np.abs(y).sum() + 2 * (m + abs(t)) * (np.abs(w).sum() + abs(kappa))

        steps.tick()
        a, failed = lapack.dpotrf(form[::-1, ::-1])
        require(not failed, "its matrix is not positive definite")
        self._z = z = lapack.dtrtrs(a, linear[::-1], trans=1)[0][::-1]
        self._a = a = np.ascontiguousarray(a[::-1, ::-1])  # lower triangular
        steps.tick()
        form -= a.T @ a
        residual = np.abs(form).sum() + 2 * np.abs(linear - z @ a).sum()
        constants += [y.sum(), -2 * kappa * t, z @ z, _UP * residual]
        size += ((np.abs(a).sum(axis=1) + np.abs(z)) ** 2).sum() + sum(map(abs, constants))
        self.room = float(sum(constants) + gamma * size)

    def axes(self) -> tuple[Floats, Floats, float]:
        """c, a lower triangular B, and a limit on ‖r‖ for each such set, where s = c + Br + δ.

        δ is what solving for r by substitution leaves: at most γ(1 + |c| + |B||r|). Then As - z is
        r + (AB - I)r + (Ac - z) + Aδ, and Frobenius norms limit the last three.
        """
        a, z, gamma, norm = self._a, self._z, self._gamma, np.linalg.norm
        b = np.tril(lapack.dtrtri(a, lower=True)[0])
        centre = b @ z
        share = _UP * (norm(a @ b - np.eye(len(z))) + 2 * gamma * norm(a) * norm(b))
        drift = _UP * (norm(a @ centre - z) + gamma * norm(a) * (2 * norm(centre) + math.sqrt(len(z))))
        require(share < 0.5 and 0 <= self.room + drift < math.inf, "its matrix is too nearly singular")
        return centre, b, float((math.sqrt(self.room) + drift) / (1 - share) * (1 + 4 * gamma))

    def excludes(self, signs: Any) -> Mask:
        """By Cauchy-Schwarz, |s_i - c_i| ≤ ‖B_i‖·‖r‖."""
        centre, b, radius = self.axes()
        return np.abs(signs - centre) > np.linalg.norm(b, axis=1) * radius

    def points(self, signs: Floats, low: int, high: int) -> Iterator[bool]:
        """The signs so far give the first r_j. The same inequality holds for each later vertex, in the rest.

        Its mean is off by at most `slip`, which `pad` adds to the squared inequality.
        """
        (centre, b, radius), gamma = self.axes(), self._gamma
        variance = np.cumsum(b.T[::-1] ** 2, axis=0)[::-1] * (1 + 4 * gamma)
        reach = math.sqrt(variance.max()) * radius
        slip = 2 * gamma * (1 + np.abs(centre).max() + reach)
        pad = _UP * slip * (2 * reach + slip)
        return _points(centre, b.T.copy(), variance, radius * radius, pad, (low, high), signs)


def ellipsoid(f: Function, need: int, fixings: Any, steps: Steps) -> bool:
    around = Ellipsoid(f, need, steps)
    if around.room < 0 or fixings is None:
        return around.room < 0
    return bool((around.excludes(-(signs := fixings[around.order])) | (signs == 0)).all())


def sphere(f: Function, need: int, steps: Steps) -> Iterator[Mask]:
    around, signs = Ellipsoid(f, need, steps), np.zeros(f.m)
    for complete in () if around.room < 0 else around.points(signs, f.low, f.high):
        steps.tick()
        if complete and f.value(chosen := signs[np.argsort(around.order)] > 0) >= f.base + need:
            yield chosen


@kernel(fastmath=False)
def _points(
    centre: Floats,
    slope: Floats,
    variance: Floats,
    room: float,
    pad: float,
    sizes: tuple[int, int],
    signs: Floats,
) -> Iterator[bool]:
    """Yield True when `signs` is a point of an allowed size, and now and then False."""
    m, depth, nodes = len(centre), 0, 0
    mean, cost = np.zeros((m + 1, m)), np.zeros(m + 1)
    mean[0], signs[0] = centre, -3
    while depth >= 0:
        signs[depth] += 2
        if signs[depth] > 1:
            depth -= 1
            continue
        r = (signs[depth] - mean[depth, depth]) / slope[depth, depth]
        total = cost[depth + 1] = cost[depth] + r * r
        if total > room:
            continue
        nodes += 1
        if (complete := depth == m - 1 and sizes[0] <= (signs > 0).sum() <= sizes[1]) or not nodes % _PAUSE:
            yield complete
        if depth < m - 1:
            before, after = mean[depth, depth + 1 :], mean[depth + 1, depth + 1 :]
            slopes, spreads, stranded = slope[depth, depth + 1 :], variance[depth + 1, depth + 1 :], 0
            for later in range(len(after)):
                after[later] = value = before[later] + slopes[later] * r
                stranded += (1 - abs(value)) ** 2 > (room - total) * spreads[later] + pad
            if not stranded:
                depth += 1
                signs[depth] = -3
