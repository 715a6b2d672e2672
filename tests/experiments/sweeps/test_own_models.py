"""Sweeps of a user's subclass of a model or of a distribution."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

import exactml
from exactml import Bisection, Gaussian, HiddenCommunity, InputError, TwoCommunities
from exactml.experiments.sweeps import Sweep, Trial, figures


@dataclass(frozen=True)
class Faded(TwoCommunities):
    kept: float = 0.0

    def sample(self, seed=None):
        clean, noise = super().sample(seed), np.random.default_rng(seed + 1).normal(size=(self.n, self.n))
        return self.instance(self.kept * clean.data + noise + noise.T, planted=clean.planted)


class Deaf(Gaussian):
    def draw(self, rng, count):
        return rng.normal(0, self.sd, count)


class Contrary(TwoCommunities):
    def problem(self, data, **reading):
        return Bisection(-data, **reading)


class Backwards(TwoCommunities):
    def mle(self, data, **options):
        return super().mle(-data, **options)


def run(model, folder=None, **more):
    return exactml.sweep(model, **{"signal": 9, "trials": 3, "workers": 1} | more, output=folder)


def plain(kind=TwoCommunities, inside=Gaussian, **more):
    return kind(20, inside(1), Gaussian(0), **more)


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        (plain(Faded, kept=50), 1),
        *((it, 0) for it in (plain(Faded), plain(inside=Deaf), plain(Contrary), plain(Backwards))),
    ],
)
def test_an_override_takes_effect(model, rate):
    result = run(model, n=22)
    (row,) = result.summary
    assert (row.exact_rate, row.unresolved, row.predicted) == (rate, 0, None)
    direct = model.changed(n=22).with_signal(9).sample(result.trials[0].seed)
    assert np.array_equal(result.instance(result.trials[0]).data, direct.data)


def test_a_users_scipy_distribution_is_swept():
    class Rising(stats.rv_discrete):
        def _pmf(self, x):
            return np.where(x == 1, 0.999, 0.001)

    model = TwoCommunities(12, Rising(a=0, b=1)(), exactml.Bernoulli(0.001))
    assert run(model, signal=None, estimators="spectral").summary[0].exact_rate == 1


def test_a_folder_gives_instances_only_with_its_model(tmp_path):
    result = run(plain(Faded), tmp_path, estimators="spectral")
    loaded, trial = Sweep.load(tmp_path), result.trials[0]
    assert loaded.summary == result.summary
    with pytest.raises(InputError, match="class 'Faded'"):
        loaded.instance(trial)
    assert np.array_equal(
        Sweep.load(tmp_path, plain(Faded)).instance(trial).data, result.instance(trial).data
    )
    killed = Trial(n=20, k=10, signal=9, trial=9, estimator="", seed=1, seconds=1)
    for asked in (trial, killed):
        with pytest.raises(InputError, match="other data"):
            Sweep.load(tmp_path, plain()).instance(asked)


def test_a_changed_model_is_not_mixed_in(tmp_path):
    def version(shift=0, turn=0, sign=1):
        class Own(TwoCommunities):
            def sample(self, seed=None):
                clean = super().sample(seed + shift)
                return replace(clean, planted=[(it + turn) % self.n for it in clean.planted])

            def problem(self, data, **reading):
                return Bisection(sign * data, **reading)

        return plain(Own)

    first = run(version(), tmp_path)
    for model, more, message in [
        (version(shift=1), {}, "other data"),
        (version(shift=1), {"unchanged": "mle"}, "other data"),
        (version(turn=1), {}, "other data"),
        (version(sign=-1), {}, "mle or the model has changed"),
        (plain(), {}, "class 'Own'"),
    ]:
        with pytest.raises(InputError, match=message):
            run(model, tmp_path, trials=4, **more)
    assert run(version(), tmp_path, trials=4).trials[:3] == first.trials


def test_a_subclass_is_not_mixed_into_its_parents_folder(tmp_path):
    run(plain(), tmp_path, estimators="spectral")
    with pytest.raises(InputError, match="other data"):
        run(plain(inside=Deaf), tmp_path, estimators="spectral")
    assert not Sweep.load(tmp_path).plan.classes


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (lambda self, seed: TwoCommunities.sample(self, None), "different samples for one seed"),
        (lambda self, seed: self.instance(np.zeros((20, 20))), "with a planted set"),
        (lambda self, seed: 1 / 0, "cannot sample: ZeroDivisionError"),
    ],
)
def test_a_bad_sampler_is_refused_before_anything_is_written(sample, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(plain(type("Bad", (TwoCommunities,), {"sample": sample})), tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_figures_claim_no_theory_for_a_users_model(tmp_path):
    model = HiddenCommunity(12, 3, Deaf(1), Gaussian(0))
    run(model, tmp_path, k=[3, 4], signal=[1, 2], trials=1)
    loaded = Sweep.load(tmp_path)
    assert not figures.phase_figure(loaded).axes[0].lines
    (legend,) = figures.recovery_figure(loaded).legends
    assert [text.get_text() for text in legend.texts] == ["K = 3", "K = 4"]
