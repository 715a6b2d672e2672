import numpy as np
import pytest

from exactml import ESTIMATORS, Communities, Gaussian, InputError, certify, estimate, posterior, score
from exactml.estimators import Score
from exactml.models import named_model
from tests.estimators.reference import PAIRS


@pytest.mark.parametrize("method", ["spectral", "local-search"])
@pytest.mark.parametrize(
    ("name", "n", "parts"), [("gaussian-sbm", 50, 3), ("bernoulli-sbm", 403, 5), ("bernoulli-sbm", 10_001, 3)]
)
def test_a_strong_signal_is_recovered(name, n, parts, method):
    model = named_model(name, n, parts=parts, signal=2.5)
    instance = model.sample(0)
    assert estimate(model, instance, method).members == instance.planted


@pytest.mark.parametrize("name", PAIRS)
def test_answers_are_feasible_and_local_search_only_gains(name):
    for n, parts in ((11, 3), (8, 4), (9, 2)):
        model = Communities(n, parts, *PAIRS[name], missing=0.1)
        instance = model.sample(0)
        cuts = [
            instance.problem.objective(estimate(model, instance, it).members)
            for it in ("spectral", "local-search")
        ]
        assert cuts[1] <= cuts[0]


def test_local_search_climbs_from_its_start():
    model = Communities(62, 4, Gaussian(2), Gaussian(0))
    instance = model.sample(0)
    start = [range(part, 62, 4) for part in range(4)]
    for seed in range(8):
        assert estimate(model, instance, "local-search", start=start, seed=seed).members == instance.planted


def test_scores_ignore_the_parts_names():
    model = Communities(6, 3, Gaussian(1), Gaussian(0))
    instance = model.instance(np.zeros((6, 6)), planted=[[0, 1], [2, 3], [4, 5]])
    assert score(instance, [[5, 4], [0, 1], [2, 3]]) == Score(exact=True, hamming=0, overlap=1)
    assert score(instance, [[5, 4], [0, 2], [1, 3]]) == Score(exact=False, hamming=2, overlap=0.5)


def test_the_rest_say_that_they_do_not_apply():
    model = Communities(9, 3, Gaussian(1), Gaussian(0))
    instance = model.sample(0)
    names = {*ESTIMATORS, "voting:spectral"} - {"mle", "spectral", "local-search"}
    calls = [lambda name=name: estimate(model, instance, name) for name in names]
    for call in (
        *calls,
        lambda: posterior(model, instance),
        lambda: certify(model, instance, instance.planted),
    ):
        with pytest.raises(InputError, match="does not apply to a partition"):
            call()
