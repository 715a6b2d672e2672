"""A solution with places in `labels` for its members, as it is stored and sent: a label may be any object."""

from typing import Any

import numpy as np

from exactml.base.arrays import Mask
from exactml.problems.problem import Problem


def as_positions(problem: Problem, mask: Mask) -> list[Any]:
    """The members' places, from 0; for a partition, a list of them for each part."""
    if not problem.parts:
        return np.flatnonzero(mask).tolist()
    return [np.flatnonzero(mask == number).tolist() for number in range(problem.parts)]


def as_members(problem: Problem, positions: Any) -> list[Any]:
    """The labels at those places."""
    return list(map(problem.labelled, positions)) if problem.parts else problem.labelled(positions)
