"""What threads share while they list a partition's columns."""

import builtins
import time

import numpy as np

import exactml
from exactml.solver.parts import tree
from exactml.solver.settings import Tactics


def test_no_thread_loses_anothers_worthiest_column(monkeypatch):
    inside, overlaps = [], []

    def lingering(*values, **options):
        if len(values) == 2 and all(type(value) is float for value in values):
            inside.append(None)
            time.sleep(1e-4)  # so that the other thread gets its turn here
            overlaps.append(len(inside))
            inside.pop()
        return builtins.max(*values, **options)

    monkeypatch.setattr(tree, "max", lingering, raising=False)
    upper = np.triu(np.random.default_rng(0).integers(-50, 50, (30, 30)), 1)
    problem = exactml.Partition(upper + upper.T, 3)
    exactml.ranked(problem, 20, threads=2, tactics=Tactics(work_alone=0, first_turn=0))
    assert set(overlaps) == {1}
