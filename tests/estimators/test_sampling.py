import threading
from itertools import count

import networkx as nx
import numpy as np
import pytest

from exactml import Bernoulli, Gaussian, HiddenCommunity, InputError, TwoCommunities, posterior
from exactml.estimators import sampling, tempering
from exactml.estimators.structures import evidence_of
from tests.estimators.reference import PAIRS, ring_of_cliques, rival_cliques, small_models

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PATIENT = {"method": "sampled", "time_limit": 1e6}


@pytest.fixture
def brief(monkeypatch):
    """Without the least amount of work, which only makes a chain surer."""
    monkeypatch.setattr(sampling, "_LEAST_WORK", 0)


def after(calls):
    made = count(1)
    return lambda: next(made) > calls


def check_against_exact(model, data, **options):
    exact = posterior(model, data, **options)
    found = posterior(model, data, **PATIENT, **options)
    assert (exact.status, found.status, found.reference) == ("exact", "converged", exact.reference)
    assert found.marginals == pytest.approx(exact.marginals, abs=0.02)
    return np.array([*exact.marginals.values()])


@pytest.mark.parametrize("name", PAIRS)
def test_it_agrees_with_enumeration(brief, name):
    models, turn = small_models(name), list(PAIRS).index(name)
    for model in models if name == "both-infinities" else [models[turn % len(models)]]:
        check_against_exact(model, model.sample(0))


@pytest.mark.parametrize("name", ["bernoulli", "silent-outside"])
def test_sparse_data_agree_with_enumeration(brief, name):
    laws = {
        "bernoulli": (Bernoulli(0.9), Bernoulli(0.01)),
        "silent-outside": (Bernoulli(0.4), Bernoulli(0)),
    }
    model = HiddenCommunity(300, 3, *laws[name], diagonal=True, missing=0.001)
    instance = model.sample(2)
    assert evidence_of(model, instance).by_edges().listed
    check_against_exact(model, instance)


@pytest.mark.parametrize(
    "case",
    [rival_cliques(0, 4), rival_cliques(1, 4, p=1), ring_of_cliques(0, 12), ring_of_cliques(1, 13)],
)
def test_it_weighs_modes_that_swaps_cannot_join(case):
    chances = check_against_exact(*case)
    assert np.count_nonzero((chances > 0.1) & (chances < 0.9)) >= 6


def test_without_its_hot_rungs_it_knows_that_it_is_stuck(monkeypatch):
    start = tempering.Ladder.__init__

    def frozen(ladder, *arguments):
        start(ladder, *arguments)
        ladder.rungs.betas[:] = 1

    monkeypatch.setattr(tempering.Ladder, "__init__", frozen)
    found = posterior(*rival_cliques(0, 4), **PATIENT, stop=after(45))
    assert found.status == "interrupted" and found.sampling.error > 0.02


def test_too_many_sets_are_sampled_and_never_called_exact():
    model, graph = TwoCommunities(60, Bernoulli(0.8), Bernoulli(0.1)), nx.barbell_graph(29, 2)
    found = posterior(model, graph, reference=59, time_limit=1e6)
    assert found.bit_map == list(range(30, 60))
    assert found.summary.startswith("Sampled, not exact")
    assert (found.status, found.mle, found.mle_probability, found.sets) == ("converged", None, None, None)
    assert not {"mle", "sets"} & found.to_dict().keys()


def test_the_seed_alone_decides(brief):
    model = HiddenCommunity(14, 4, Gaussian(1), Gaussian(0))
    first, again, other = (
        posterior(model, model.sample(0), **PATIENT, seed=seed, threads=threads).marginals
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert first == again != other


def test_a_time_limit_is_said_plainly():
    model = TwoCommunities(20, Gaussian(1), Gaussian(0))
    with pytest.warns(RuntimeWarning, match="NOT CONVERGED: the chain reached its time limit"):
        assert posterior(model, model.sample(0), time_limit=0).status == "unconverged"


@pytest.mark.parametrize("method", ["auto", "exact", "sampled"])
def test_it_can_be_stopped(method):
    model, stop = TwoCommunities(20, Gaussian(1), Gaussian(0)), threading.Event()
    stop.set()
    found = posterior(model, model.sample(0), method=method, stop=stop)
    assert found.status == "interrupted" and found.summary.startswith("NOT CONVERGED")


def test_data_that_no_set_explains_never_converge(brief):
    model = HiddenCommunity(5, 3, Bernoulli(1), Bernoulli(0.5))
    found = posterior(model, nx.cycle_graph(5), **PATIENT, tolerance=0.5, stop=after(30))
    assert found.status == "interrupted" and "any set that the data allow" in found.summary


def test_refusals():
    model = HiddenCommunity(9, 3, Gaussian(1), Gaussian(0))
    data = model.sample(0).data.copy()
    for options, message in [
        ({"method": "quick"}, "method must be one of"),
        ({"tolerance": 0}, "above 0"),
        ({"reference": 0, **PATIENT}, "reference is for two communities"),
        ({"start": [0], **PATIENT}, "start has 1 vert"),
    ]:
        with pytest.raises(InputError, match=message):
            posterior(model, data, **options)
    data[0, 1] = data[1, 0] = 1e17
    with pytest.raises(InputError, match="too large for the chain"):
        posterior(model, data, **PATIENT)
    with pytest.raises(InputError, match="limit of 100,000 for a posterior"):
        posterior(model.changed(n=10**6), None)
