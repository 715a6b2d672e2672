"""Batches and the budget of memory, on a pool that only pretends."""

from concurrent.futures import Future
from dataclasses import dataclass, field

import pytest

from exactml import InputError
from exactml.experiments.sweeps import Trial
from exactml.experiments.sweeps.dispatch import Dispatcher, Measured

GIGABYTE = 1 << 30


@dataclass
class Pretence:
    seconds: float = 0.01
    peak: int = 1
    troubles: dict = field(default_factory=dict)  # the error of each seed that has one
    batches: list = field(default_factory=list)
    count = 4

    def submit(self, function, calls, *_, timeout):
        self.batches.append(seeds := [seed for _, seed, _ in calls])
        future = Future()
        if errors := [self.troubles[seed] for seed in seeds if seed in self.troubles]:
            future.set_exception(errors[0])
        else:  # a long batch is cut short
            future.set_result(
                [Measured({"exact": 1, "ties": it}, self.seconds, self.peak) for it in seeds[:24]]
            )
        return future


def run(pool, count, n=10, **options):
    jobs = [Trial(n=n, k=2, signal=1, trial=index, estimator="own", seed=index) for index in range(count)]
    return Dispatcher(pool, lambda _: b"", False, **options).run(jobs, {"own": "degree"}, 1)


@pytest.mark.parametrize(("seconds", "most"), [(0.01, 100), (1, 500)])
def test_only_small_trials_are_batched_and_each_comes_back_once(seconds, most):
    pool = Pretence(seconds)
    ended = [(new.seed, new.ties) for _, new in run(pool, 500, batched=True)]
    assert sorted(ended) == [(seed, seed) for seed in range(500)]
    assert len(pool.batches) <= most and (max(map(len, pool.batches)) == 1) == (seconds == 1)


def test_trouble_in_a_batch_is_traced_to_its_trial():
    ended = [new for _, new in run(Pretence(troubles={77: TimeoutError()}), 200, batched=True)]
    assert len(ended) == 200 and [it.seed for it in ended if it.exact is None] == [77]
    with pytest.raises(InputError, match="seed 77: bad"):
        list(run(Pretence(troubles={77: InputError("bad")}), 200, batched=True))


@pytest.mark.parametrize(("gigabytes", "most"), [(1, 1), (8, 2), (64, 32)])
def test_large_trials_start_only_as_memory_allows(gigabytes, most):
    pool = Pretence(peak=GIGABYTE)
    ended = run(pool, 99, n=10**6, budget=gigabytes * GIGABYTE)
    started = [len(pool.batches) - index for index, _ in enumerate(ended)]
    assert (started[0], max(started), len(started)) == (1, most, 99)
