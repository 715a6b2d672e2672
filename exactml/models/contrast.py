"""P against Q: the log-likelihood ratio L = log dP/dQ, its divergences and its large deviations.

`Contrast` works numerically for any pair. Its subclasses replace that with closed forms.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactml.base.arrays import Floats
from exactml.errors import InputError
from exactml.models.distributions import Categorical, Distribution, Finite, real_number
from exactml.models.subclasses import overrides

_NODES = 16  # Gauss-Legendre nodes between two landmarks
_NEGLIGIBLE = -100.0  # the log of a mass that changes no sum
_MODERATE = 30.0  # exponents that are summed as they are, without a shift
_FAR = 1e6  # a supremum over λ that still grows here is infinite, or as good as reached


class Table(NamedTuple):
    """Outcomes, or quadrature nodes, with the log of their mass under P and under Q."""

    values: Floats
    log_p: Floats
    log_q: Floats


class Statistic(NamedTuple):
    """Values s with L = b·(s - neutral) for some b > 0."""

    values: Floats
    neutral: float


@dataclass(frozen=True)
class Contrast:
    inside: Distribution
    outside: Distribution

    def log_ratio(self, values: Floats) -> Floats:
        """L of each observation: +inf where only P gives it, -inf where only Q does, NaN where neither."""
        with np.errstate(invalid="ignore"):
            return self.inside.log_density(values) - self.outside.log_density(values)

    def statistic(self, values: Floats) -> Statistic | None:
        """A stand-in for L that is free of rounding error, where the family has one."""
        return None

    @cached_property
    def table(self) -> Table:
        values = np.union1d(self.inside.landmarks(), self.outside.landmarks())
        log_width = np.zeros(len(values))
        if not self.inside.discrete:
            nodes, weights = np.polynomial.legendre.leggauss(_NODES)
            half = np.diff(values)[:, None] / 2
            with np.errstate(divide="ignore"):
                values, log_width = (
                    (values[:-1, None] + half * (1 + nodes)).ravel(),
                    np.log(half * weights).ravel(),
                )
        log_p = self.inside.log_density(values) + log_width
        log_q = self.outside.log_density(values) + log_width
        larger = np.maximum(log_p, log_q)
        # Leave out a node that rounds onto a pole, and one so far out that a density merely underflows.
        keep = np.isfinite(larger) & (np.isfinite(np.minimum(log_p, log_q)) | (larger > _NEGLIGIBLE))
        return Table(values[keep], log_p[keep] - log_sum(log_p[keep]), log_q[keep] - log_sum(log_q[keep]))

    @cached_property
    def shared(self) -> Table:
        """The part of the table that both distributions can give."""
        both = np.isfinite(self.table.log_p + self.table.log_q)
        return Table(*(column[both] for column in self.table))

    @property
    def can_require(self) -> bool:
        """Whether L can be +inf."""
        return bool(np.isneginf(self.table.log_q).any())

    @property
    def can_forbid(self) -> bool:
        """Whether L can be -inf."""
        return bool(np.isneginf(self.table.log_p).any())

    @property
    def kl(self) -> float:
        """D(P‖Q), the mean of L under P."""
        if self.can_require:
            return math.inf
        _, log_p, log_q = self.shared
        return max(0.0, float(np.exp(log_p) @ (log_p - log_q)))

    @property
    def reverse_kl(self) -> float:
        """D(Q‖P), the mean of -L under Q."""
        return type(self)(self.outside, self.inside).kl

    def psi(self, tilt: float) -> float:
        """ψ(λ) = log ∫ dP^λ dQ^(1-λ) = log E_Q[exp(λL)]. On [0, 1] it runs over the common support."""
        if (tilt < 0 and self.can_forbid) or (tilt > 1 and self.can_require):
            return math.inf
        _, log_p, log_q = self.shared
        powers = tilt * (log_p - log_q)
        if len(powers) and np.abs(powers).max() < _MODERATE:
            # Close distributions have a ψ near 0, whose digits the log of a sum near 1 would lose.
            unshared = np.exp(self.table.log_q[np.isneginf(self.table.log_p)]).sum()
            excess = np.exp(log_q) @ np.expm1(powers) - unshared
            if excess > -0.5:
                return math.log1p(excess)
        return log_sum(log_q + powers)

    def exponent_q(self, theta: float) -> float:
        """E_Q(θ) = sup over λ of λθ - ψ(λ): how fast a mean of L under Q becomes unlikely to reach θ."""

        def gain(tilt: float) -> float:
            return tilt * theta - self.psi(tilt)

        if not len(self.shared.values):
            return math.inf
        ends = []
        for end, step in ((0.0, -1.0), (1.0, 1.0)):
            while gain(end + step) > gain(end) and abs(end) < _FAR:
                end, step = end + step, 2 * step
            if abs(end) >= _FAR and gain(end + step) > gain(end) + 1e-6:
                return math.inf
            # ψ may turn infinite on the way, and the search needs finite values.
            while math.isinf(gain(end + step)) and abs(step) > 1e-12:
                end, step = (end + step / 2 if math.isfinite(gain(end + step / 2)) else end), step / 2
            ends.append(end + step if math.isfinite(gain(end + step)) else end)
        return _peak(gain, *ends)

    def exponent_p(self, theta: float) -> float:
        """E_P(θ) = E_Q(θ) - θ: how fast a mean of L under P becomes unlikely to fall to θ."""
        return self.exponent_q(theta) - theta

    @property
    def chernoff(self) -> float:
        """The Chernoff index, E_Q(0)."""
        return self.weighted_chernoff(1.0, 1.0)

    @property
    def renyi(self) -> float:
        """I = -2 log ∫ √(dP dQ), the Rényi divergence of order 1/2."""
        return max(0.0, -2 * self.psi(0.5))

    def weighted_chernoff(self, first: float, last: float) -> float:
        """The maximum over λ in [0, 1] of -ψ(λ) / ((1-λ)·first + λ·last)."""
        if math.isinf(self.psi(0.5)):
            return math.inf
        return max(0.0, _peak(lambda tilt: -self.psi(tilt) / ((1 - tilt) * first + tilt * last), 0.0, 1.0))

    def exchanged_chernoff(self, first: int, second: int) -> float:
        """The Chernoff index of `first` draws from P and `second` from Q, against the two exchanged."""
        if math.isinf(self.psi(0.5)):
            return math.inf
        return max(0.0, _peak(lambda tilt: -first * self.psi(tilt) - second * self.psi(1 - tilt), 0.0, 1.0))

    def kesten_stigum(self, parts: int) -> float:
        """The Kesten-Stigum ratio of r equal communities, over n: ∫ (dP - dQ)² / (r (dP + (r-1) dQ))."""
        p, q = np.exp(self.table.log_p), np.exp(self.table.log_q)
        mixed = p + (parts - 1) * q
        return float(((p - q)[mixed > 0] ** 2 / mixed[mixed > 0]).sum()) / parts

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        """The pair at t ≥ 0 along dP_t ∝ exp(tL) dQ. Raises InputError where that path has ended."""
        if self.can_require:
            raise InputError("P gives observations that Q never does, so no tilt of Q leads to it")
        if isinstance(self.inside, Tilted) and self.inside.base == self.outside:
            return Contrast(self.inside.towards, self.outside).moved(tilt * self.inside.tilt)
        tilted = Tilted(self.outside, self.inside, tilt)
        moved: Distribution = tilted
        if isinstance(self.inside, Finite):
            masses = np.exp(tilted.log_density(self.inside.landmarks())).tolist()
            if isinstance(self.inside, Categorical) and self.inside.standard:
                return self.inside.changed(probabilities=masses), self.outside
            moved = Categorical(masses)
        # The moved P draws from its density, which is right only if this P does.
        if overrides(self.inside, "draw") != overrides(self.inside, "log_density"):
            raise InputError(
                f"{type(self.inside).__name__} overrides only one of draw and log_density, "
                "so a tilt of its density cannot move it to a signal"
            )
        return moved, self.outside


@dataclass(frozen=True)
class Erased(Contrast):
    """The pair `seen`, with each observation missing by the same chance under P and Q. L is then 0."""

    seen: Contrast
    missing: float

    def log_ratio(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), 0.0, self.seen.log_ratio(values))

    def statistic(self, values: Floats) -> Statistic | None:
        return self.seen.statistic(values)

    @cached_property
    def table(self) -> Table:
        values, *logs = self.seen.table
        masses = (np.append(column + math.log1p(-self.missing), math.log(self.missing)) for column in logs)
        return Table(np.append(values, np.nan), *masses)

    @property
    def kl(self) -> float:
        return (1 - self.missing) * self.seen.kl

    @property
    def reverse_kl(self) -> float:
        return (1 - self.missing) * self.seen.reverse_kl

    def psi(self, tilt: float) -> float:
        if abs(seen := self.seen.psi(tilt)) < 1:
            return math.log1p((1 - self.missing) * math.expm1(seen))
        return float(np.logaddexp(math.log(self.missing), math.log1p(-self.missing) + seen))

    def kesten_stigum(self, parts: int) -> float:
        return (1 - self.missing) * self.seen.kesten_stigum(parts)

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        return self.seen.moved(tilt)


@dataclass(frozen=True)
class Tilted(Distribution):
    """The density proportional to base^(1-tilt) · towards^tilt: where `with_signal` takes a general P."""

    base: Distribution
    towards: Distribution
    tilt: float

    family = "tilted"

    def __post_init__(self) -> None:
        vars(self).update(tilt=real_number("tilt", self.tilt, 0))
        if self.base.discrete != self.towards.discrete or not len(self._nodes.values):
            raise InputError("the two distributions have no outcome in common")
        _, log_p, log_q = self._nodes
        if self.tilt > 1 and self._masses[np.maximum(log_p, log_q) < _NEGLIGIBLE].sum() > 1e-9:
            raise InputError("the tilted distribution runs off the tails of P and Q")

    @property
    def discrete(self) -> bool:
        return self.base.discrete

    def log_density(self, values: Floats) -> Floats:
        logs = self._mixed(self.towards.log_density(values), self.base.log_density(values))
        return logs - log_sum(self._mixed(self._nodes.log_p, self._nodes.log_q))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        if self.discrete:
            return rng.choice(self._nodes.values, count, p=self._masses)
        return np.interp(rng.random(count), np.cumsum(self._masses) - self._masses / 2, self._nodes.values)

    def landmarks(self) -> Floats:
        return np.union1d(self.base.landmarks(), self.towards.landmarks())

    def to_dict(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "base": self.base.to_dict(),
            "towards": self.towards.to_dict(),
            "tilt": self.tilt,
        }

    @cached_property
    def _nodes(self) -> Table:
        return Contrast(self.towards, self.base).shared

    @cached_property
    def _masses(self) -> Floats:
        logs = self._mixed(self._nodes.log_p, self._nodes.log_q)
        masses = np.exp(logs - logs.max())
        return masses / masses.sum()

    def _mixed(self, log_p: Floats, log_q: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(log_p + log_q), log_q + self.tilt * (log_p - log_q), -np.inf)


def log_sum(logs: Floats) -> float:
    """log Σ exp, which is -inf for no terms."""
    return float(np.logaddexp.reduce(logs, initial=-np.inf))


def _peak(function: Callable[[float], float], low: float, high: float) -> float:
    """The maximum on [low, high] of a function that rises and then falls."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        lambda x: -function(x), bounds=(low, high), method="bounded", options={"xatol": 1e-10}
    )
    return max(-float(found.fun), function(low), function(high))
