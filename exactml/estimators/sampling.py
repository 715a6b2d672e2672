"""Marginals from several independent runs of a tempered chain, and whether the runs agree.

The runs go in rounds, each twice as long as the last, and are tuned in between. Only the last round counts,
so the first half of all the work is warm-up. A round is cut into a few batches for each run. The spread of
all the batches' marginals gives each marginal's standard error, which stays large if a run is held in a mode
of its own or is still drifting. No such test can see a mode that every run has missed.
"""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from exactml.base.arrays import Floats, Mask, largest_size
from exactml.base.cores import cores
from exactml.errors import InputError
from exactml.estimators.fast import message_passing
from exactml.estimators.marking import Marking
from exactml.estimators.options import SAMPLING_SECONDS, Weighing
from exactml.estimators.tempering import Ladder, Tally, Target

RUNS = 4
STANDARD_ERRORS = 5  # that must fit within the tolerance
MAX_R_HAT = 1.05
_BATCHES = 4  # of each run in a round
# A round with less than this may agree by chance, or before the hot rungs have found a narrow mode.
_FEWEST_SCANS, _LEAST_WORK = 16, 3e7  # of each run
_SLICE_WORK = 3e7  # of each run, between two looks at the clock
_CALM = 0.01  # a variance of the log-likelihood that is too small to matter
_PROGRESS_SECONDS = 0.2
_PENALTY, _OUTWEIGHED = 800.0, 16  # for defying an infinite L: in nats, and in whole rows of finite pairs
_COARSEST = 0.01  # nats by which rounding may move the worth of a swap

Ending = Literal["converged", "unconverged", "interrupted"]


@dataclass(frozen=True)
class Sampling:
    """How the chain fared."""

    error: float  # the largest standard error of any marginal
    r_hat: float  # split R̂ of the log-likelihood: near 1 when the runs agree, and are not drifting
    possible: bool  # whether every run ended on a set that the data allow, where some L is infinite
    draws: int  # that were counted, in all runs together. They are not independent
    runs: int
    temperatures: int  # in each run
    seconds: float


def sample(
    evidence: Marking, reference: Hashable | None, options: Weighing, started: float
) -> tuple[Floats, Ending, Sampling]:
    """The marginals, and how they were reached. `started` is by `time.perf_counter`."""
    target, allows = _target(evidence, reference)
    own, *streams = np.random.default_rng(options.seed).spawn(1 + RUNS)
    if options.start is None:  # it finds some modes that the chain would take too long over
        start = evidence.problem.mask(message_passing(evidence, own).members)
    else:
        start = evidence.candidate(options.start, "start")
    ladders = [Ladder(target, rng, None if run else start) for run, rng in enumerate(streams)]
    limit = SAMPLING_SECONDS if options.time_limit is None else options.time_limit
    reported = started
    with ThreadPoolExecutor(min(RUNS, options.threads or cores())) as pool:
        for tallies, ripe in _slices(ladders, pool.map):
            marginals, error, r_hat = _pooled(tallies)
            possible = all(allows(ladder.cold) for ladder in ladders)
            draws, now = int(sum(tally.moments[0] for tally in tallies)), time.perf_counter()
            sampling = Sampling(
                error, r_hat, possible, draws, RUNS, len(ladders[0].rungs.betas), now - started
            )
            if ripe and possible and STANDARD_ERRORS * error <= options.tolerance and r_hat <= MAX_R_HAT:
                return marginals, "converged", sampling
            if options.on_progress and now - reported >= _PROGRESS_SECONDS:
                options.on_progress(sampling)
                reported = now
            if (stopped := options.stopped()) or sampling.seconds >= limit:
                break
    return marginals, "interrupted" if stopped else "unconverged", sampling


def _target(evidence: Marking, reference: Hashable | None) -> tuple[Target, Callable[[Mask], bool]]:
    """The log-likelihood as the chain takes it, and a test of whether the data allow a set.

    An infinite L becomes a penalty that the hot rungs can climb, and that outweighs all the finite pairs of
    several vertices. That changes nothing among the sets that the data allow, and the test finds any other.
    """
    problem, exact, weights = evidence.problem, evidence.exact_ratios, evidence.weights()
    entries, infinite = weights.entries, np.isinf(exact.entries)
    signs = None
    if infinite.any():
        signs = exact.with_entries(np.where(infinite, np.sign(exact.entries), 0.0))
        entries[infinite] = 0.0
        penalty = _PENALTY / evidence.slope + _OUTWEIGHED * problem.n * largest_size(entries)
        entries += penalty * signs.entries
    pairs, own = problem.reduced(weights.pairs(), weights.diagonal - np.median(weights.diagonal))
    target = Target.of(
        pairs.with_values(evidence.slope * pairs.values),
        evidence.slope * own,
        evidence.member_counts(evidence.model),
        reference=-1 if reference is None else int(problem.positions([reference], "reference")[0]),
    )
    if target.step * problem.n > _COARSEST:
        raise InputError(
            "the log-likelihood ratios are too large for the chain to add up accurately; "
            "look for an outlier in the data, or too small a deviation in the model"
        )
    if signs is None:
        return target, lambda members: True
    required, total = (
        signs.with_entries(it).row_sums().sum() for it in (signs.entries.clip(0), signs.entries)
    )

    def allows(members: Mask) -> bool:
        """Whether the pairs from P hold every +∞ and no -∞. For signs, x_i·x_j + 1 is twice their mark."""
        x = evidence.indicator(members)
        return bool(x @ (signs @ x) - evidence.outsider * total == (1 - evidence.outsider) * required)

    return target, allows


def _slices(ladders: list[Ladder], each: Callable[..., Iterator[None]]) -> Iterator[tuple[list[Tally], bool]]:
    """After each slice of work: the batches that count, and whether they are long enough to be judged.

    In the middle of a round, its finished batches take the place of as many from the round before.
    """
    n, counted, ripe = len(ladders[0].order), list[Tally](), False
    for scans in (1 << power for power in count()):
        origin, work = ladders[0].value, max(ladder.work for ladder in ladders)
        step = math.ceil(_SLICE_WORK / work)
        was_ripe, ripe = ripe, _BATCHES * scans >= max(_FEWEST_SCANS, _LEAST_WORK / work)
        for batch in range(1, _BATCHES + 1):
            tallies = [Tally.empty(n, origin) for _ in ladders]
            for done in range(0, scans, step):
                list(each(Ladder.advance, ladders, [min(step, scans - done)] * RUNS, tallies))
                if done + step < scans:
                    yield counted, False
            counted = [*counted, *tallies][-RUNS * _BATCHES :]
            yield counted, was_ripe or (ripe and batch == _BATCHES)
        list(each(Ladder.retune, ladders, [_pooled(counted[run::RUNS])[0] for run in range(RUNS)]))


def _pooled(tallies: list[Tally]) -> tuple[Floats, float, float]:
    """The marginals, the largest of their standard errors, and R̂. Every batch has the same say."""
    draws, sums, squares = np.array([tally.moments for tally in tallies]).T
    shares = np.array([tally.counts for tally in tallies]) / draws[:, None]
    error = shares.std(axis=0, ddof=1).max() / math.sqrt(len(tallies))
    within = np.mean(squares / draws - (sums / draws) ** 2)
    between = np.var(sums / draws + [tally.origin for tally in tallies], ddof=1)
    return shares.mean(axis=0), float(error), math.sqrt(1 + between / max(within, _CALM))
