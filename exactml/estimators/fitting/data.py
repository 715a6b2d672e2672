"""A user's data as a fit needs them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Labels
from exactml.base.wording import counted
from exactml.errors import InputError
from exactml.models import Instance, Observations
from exactml.models.reading import read_observations
from exactml.weights import Weights


def complete_data(
    data: Any, labels: Iterable[Hashable] | None, weight: str | None
) -> tuple[Weights, Floats, Labels]:
    """The pairs, the diagonal and the labels."""
    if isinstance(data, Instance):
        labels = data.problem.labels if labels is None else labels
        data = data.problem.pairs if data.observed is None else data.observed
    if isinstance(data, Weights):
        data = Observations(data, np.zeros(data.n))
    observed, names = read_observations(data, labels, weight, diagonal=True)
    if absent := int(np.count_nonzero(np.isnan(observed.pairs.values))) // 2:
        raise InputError(
            f"{counted(absent, 'pair is', 'pairs are')} missing, and a fit needs them all: with gaps, the "
            "heaviest set of a size need not be its likeliest. Fill them in, or leave out their vertices"
        )
    return observed.pairs, observed.diagonal, names
