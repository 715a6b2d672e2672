"""`fit`: a first answer, then the test, then the proof."""

import math
import time
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from exactml.base.arrays import Labels, Mask
from exactml.base.cores import cores
from exactml.estimators.fitting import bounds
from exactml.estimators.fitting.data import complete_data
from exactml.estimators.fitting.ledger import Ledger
from exactml.estimators.fitting.nulls import Null, choose_null
from exactml.estimators.fitting.options import Fitting, check_name
from exactml.estimators.fitting.proof import Proof
from exactml.estimators.fitting.results import Fit, FitProgress, Size
from exactml.estimators.fitting.scan import Scan
from exactml.estimators.fitting.scoring import Scoring
from exactml.estimators.fitting.significance import Outcome, monte_carlo, usual_draws
from exactml.problems.results import Status
from exactml.solver.search.threads import blas_threads
from exactml.solver.settings import Settings

_EFFORT = 20  # of the search for a first answer, in units of the test's
_TEST_SHARE = 0.5  # of the time limit, by when the test ends
_SPECTRUM_UP_TO = 3000  # vertices: nothing can interrupt an eigendecomposition
_THREADS_FROM = 100  # vertices: a smaller draw spends its time in Python, where threads only contend
_REPORT_SECONDS = 0.2


def fit(
    data: Any,
    model: str,
    *,
    labels: Iterable[Hashable] | None = None,
    weight: str | None = "weight",
    **options: Any,
) -> Fit:
    """Find the set, its size, P and Q together, prove that choice, and test whether it is more than noise.

    `data`, `labels` and `weight` are as for `Subset`. `model` is a name such as "bernoulli-subgraph" or
    "gaussian-sbm". The options are the fields of `exactml.estimators.fitting.options.Fitting`, such as `k`,
    `samples` and `time_limit`, which is 60 seconds by default.
    """
    check_name(model)
    settings = Fitting(**options)
    weights, diagonal, names = complete_data(data, labels, weight)
    run = _Run(Scoring(model, weights, settings.k), settings)
    outcome = run.finish(choose_null(settings.null, weights, diagonal, settings.samples, run.test_rng))
    return run.result(model, names, outcome)


class _Run:
    def __init__(self, scoring: Scoring, settings: Fitting) -> None:
        self._began = self._reported = time.perf_counter()
        self._scoring, self._settings, self._ledger = scoring, settings, Ledger(scoring)
        self._threads = settings.threads or cores()
        self._limit = math.inf if settings.time_limit is None else settings.time_limit
        self._stopped = Settings(stop=settings.stop).stopped
        self._draws, self._interrupted = 0, False
        search_rng, self.test_rng = (np.random.default_rng([settings.seed, use]) for use in range(2))
        self._scan = Scan(scoring, search_rng) if settings.local_search else None
        self._ledger.offer(np.arange(scoring.n) < scoring.sizes[0])
        self._ledger.tighten(bounds.by_counting(scoring))

    def finish(self, null: Null | str) -> Outcome:
        scoring, settings, ledger = self._scoring, self._settings, self._ledger
        with blas_threads(1):
            if self._scan:
                self._take(self._scan.search(_EFFORT, lambda: self._left() <= 0))
            if isinstance(null, str):
                outcome = Outcome(None, null, 0)
            else:
                threads = self._threads if scoring.n >= _THREADS_FROM else 1
                most = settings.draws or usual_draws(scoring.n)
                outcome = monte_carlo(scoring, null, most, self.test_rng, threads, self._test_goes_on)
        self._draws = outcome.draws
        if scoring.n <= _SPECTRUM_UP_TO and ledger.open.sum() > 1 and self._left() > 0:
            with blas_threads(1):
                ledger.tighten(bounds.by_spectrum(scoring))
        solving = {"threads": self._threads, "seed": settings.seed, "local_search": settings.local_search}
        Proof(ledger, self._left, self._improve, **solving).run()
        return outcome

    def _take(self, scan: Scan) -> None:
        np.maximum(self._ledger.found, scan.weights(), out=self._ledger.found)
        self._ledger.offer(scan.mask(int(scan.scores().argmax())))

    def _improve(self, mask: Mask) -> None:
        if self._scan:
            self._scan.swing(mask)
            self._take(self._scan)

    def _test_goes_on(self, draws: int) -> bool:
        self._draws = draws
        return self._left(_TEST_SHARE) > 0

    def _left(self, share: float = 1.0) -> float:
        """Report progress, and return the seconds until this share of the time limit; 0 once stopped."""
        settings, now = self._settings, time.perf_counter()
        if settings.on_progress and now - self._reported >= _REPORT_SECONDS:
            settings.on_progress(self._progress())
            self._reported = time.perf_counter()
        self._interrupted = self._interrupted or self._stopped()
        return 0.0 if self._interrupted else share * self._limit - (now - self._began)

    def _progress(self) -> FitProgress:
        scoring, ledger = self._scoring, self._ledger
        place, weight, _ = ledger.best
        score = float(scoring.scores(weight, place))
        return FitProgress(
            k=int(scoring.sizes[place]),
            score=score,
            bound=float(ledger.ceilings.max(where=ledger.open, initial=score)),
            open=int(ledger.open.sum()),
            draws=self._draws,
            seconds=time.perf_counter() - self._began,
        )

    def result(self, name: str, labels: Labels, outcome: Outcome) -> Fit:
        scoring, ledger, progress = self._scoring, self._ledger, self._progress()
        place, weight, mask = ledger.best
        status: Status = "interrupted" if self._interrupted else "time_limit"
        seen = np.minimum(scoring.scores(ledger.found), ledger.ceilings)
        states = np.where(ledger.solved, "solved", np.where(ledger.open, "open", "bounded"))
        scores = np.where(np.isfinite(ledger.found), seen, None)  # type: ignore[call-overload]
        columns = (scoring.sizes, scores, ledger.ceilings, states)
        pairs = float(scoring.pairs[place])
        return Fit(
            **vars(progress),
            name=name,
            status=status if progress.open else "optimal",
            model=scoring.structure.of(
                scoring.n, progress.k, *scoring.likelihood.distributions(pairs, weight)
            ),
            members=[labels[index] for index in np.flatnonzero(mask).tolist()],
            log_likelihood_ratio=float(scoring.likelihood.log_ratio(pairs, weight)),
            p_value=outcome.p_value,
            null=outcome.null,
            randomised=ledger.randomised,
            sizes=tuple(map(Size, *(column.tolist() for column in columns))),
        )
