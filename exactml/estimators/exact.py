"""The exact posterior of the planted set, by enumeration."""

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats
from exactml.estimators.enumeration import excess, sums
from exactml.estimators.marking import Marking
from exactml.solver.core.selection import Selection
from exactml.weights import Dense

_VANISHING = 800.0  # exp(-800) is 0 in floating point
_ACCURACY = 1e-9  # of a log-likelihood, at worst


class Enumerated(NamedTuple):
    marginals: Floats
    mle: list[Hashable]
    mle_probability: float


def enumerate_sets(evidence: Marking, reference: Hashable | None, look: Callable[[], None]) -> Enumerated:
    """`look` is called very often, and may raise to end the work."""
    model, problem = evidence.model, evidence.problem
    layers, slope = _layers(evidence)
    fixings = problem.marked([] if reference is None else [reference], "reference").astype(np.int8)
    vertices = [layer.diagonal().copy() for layer in layers]
    for layer in layers:
        np.fill_diagonal(layer, 0.0)
    reduced = list(map(problem.reduced, map(Dense, layers), vertices))
    cases = [
        [Selection.whole(*weights, size).fix(fixings) for weights in reduced]
        for size in evidence.member_counts(model)
    ]
    parts = [sums(case, slope, look) for case in cases]
    if excess(parts[-1].best_value, parts[0].best_value) > 0:
        parts.reverse()

    best = evidence.likeliest(evidence.problem.oriented(part.best) for part in parts)
    mle = evidence.estimate(best).members
    if evidence.instance.model and model.log_likelihood_ratio(evidence.instance, mle) == -math.inf:
        raise model.no_possible_set()
    totals = [part.total * math.exp(slope * excess(part.best_value, parts[0].best_value)) for part in parts]
    marginals = np.average([part.marginals for part in parts], axis=0, weights=totals)
    return Enumerated(marginals, mle, min(1.0, 1 / sum(totals)))


def _layers(evidence: Marking) -> tuple[list[Floats], float]:
    """Matrices, and a slope that takes their sum to L but for a constant.

    Each holds as many of the weights' leading bits as can be added up with no rounding. The last holds all
    that is left, once its rounding can change neither a probability nor which set is the best.
    """
    rest, slope = _finite_weights(evidence)
    n, k = evidence.model.n, evidence.model.k
    # No sum in the enumeration is above this many weights. Signs, or a majority, bring in whole rows.
    terms = 2 * k * k if not evidence.outsider and 2 * k <= n else 16 * n * n
    allowed = min(_ACCURACY / slope, evidence.problem.resolution.tolerance)
    layers = []
    while (size := terms * float(np.abs(rest).max())) * 2**-53 > allowed:
        step = max(math.ldexp(1.0, math.frexp(size)[1] - 53), math.ulp(0.0))
        layers.append(np.rint(rest / step) * step)
        rest -= layers[-1]
    return [*layers, rest] if size or not layers else layers, slope


def _finite_weights(evidence: Marking) -> tuple[Floats, float]:
    """The problem's weights, which keep the ties that a rounded L would break, and their slope.

    Decimals are made whole, up to a power of two. Where L is infinite, a weight is so far beyond the rest
    that a set which defies it has probability 0.
    """
    weights, slope, problem = evidence.problem.with_diagonal(), evidence.slope, evidence.problem
    if (scale := problem.resolution.scale) != 1:
        factor, exponent = math.frexp(scale)
        ordinary = np.abs(weights) < problem.resolution.outliers.sizes.min(initial=math.inf)
        weights[ordinary] = np.ldexp(np.rint(weights[ordinary] * scale), -exponent)
        weights[~ordinary] *= factor
        slope /= factor
    if (infinite := np.isinf(evidence.exact_ratios.full)).any():
        largest = float(np.abs(weights[~infinite]).max(initial=0.0))
        beyond = np.ceil(2 * largest * (problem.terms + 1) + _VANISHING / slope)
        weights[infinite] = np.copysign(beyond, evidence.exact_ratios.full[infinite])
    return weights, slope
