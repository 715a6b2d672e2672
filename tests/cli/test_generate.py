import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml import Bernoulli, Categorical, Gaussian, HiddenCommunity, Poisson, TwoCommunities
from exactml.models import MODEL_NAMES
from tests.commands import app


def generate(arguments, path):
    return CliRunner().invoke(app, ["generate", *arguments.split(), "-o", str(path)])


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_every_model_is_generated_at_a_signal(name, tmp_path):
    size = "" if name.endswith("sbm") else "--k 20"
    labels = "--probs-in 0.2,0.3,0.5 --probs-out 0.6,0.3,0.1" if "categorical" in name else ""
    run = generate(f"{name} --n 40 {size} {labels} --signal 1.5 --seed 7", tmp_path / "a.json")
    assert run.exit_code == 0, run.output
    saved = exactml.read(tmp_path / "a.json")
    assert saved.model.signal == pytest.approx(1.5)
    again = saved.model.sample(7)
    assert np.array_equal(saved.data, again.data)
    assert (saved.seed, saved.planted) == (7, again.planted)


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("gaussian-sbm --mean-in -1 --sd 2", TwoCommunities(30, Gaussian(-1, 2), Gaussian(0, 2))),
        ("gaussian-subgraph --k 5 --snr 2", HiddenCommunity(30, 5, Gaussian(1), Gaussian(0)).with_snr(2)),
        ("gaussian-scale-sbm --sd-in 3", TwoCommunities(30, Gaussian(0, 3), Gaussian(0))),
        (
            "bernoulli-sbm --p 0.1 --q 0.4 --missing 0.2",
            TwoCommunities(30, Bernoulli(0.1), Bernoulli(0.4), missing=0.2),
        ),
        (
            "poisson-subgraph --k 5 --rate-in 3 --diagonal",
            HiddenCommunity(30, 5, Poisson(3), Poisson(1), diagonal=True),
        ),
        (
            "categorical-sbm --probs-in 1,0 --probs-out 0.5,0.5",
            TwoCommunities(30, Categorical([1, 0]), Categorical([0.5, 0.5])),
        ),
        ("planted-clique --k 6", HiddenCommunity(30, 6, Bernoulli(1), Bernoulli(0.5))),
        ("planted-clique --signal 2", HiddenCommunity(30, 10, Bernoulli(1), Bernoulli(0.5))),
    ],
)
def test_a_models_own_parameters(arguments, model, tmp_path):
    assert generate(f"{arguments} --n 30", tmp_path / "a.npz").exit_code == 0
    saved = exactml.read(tmp_path / "a.npz")
    assert saved.model == model
    assert np.array_equal(saved.data, model.sample(0).data, equal_nan=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ring --n 30", "unknown model 'ring'"),
        ("gaussian-sbm --n 30", "needs signal or snr or mean-in"),
        ("gaussian-sbm --n 30 --signal 1 --snr 1", "give only one of signal and snr"),
        ("gaussian-sbm --n 30 --signal 1 --k 4 --parts 3", "only one of k and parts"),
        ("gaussian-sbm --n 30 --signal nan", "signal must be between"),
        ("gaussian-sbm --n 20000 --signal 1", "more than the limit of 10,000"),
        ("gaussian-subgraph --n 30 --signal 1", "needs k"),
        ("gaussian-subgraph --n 30 --k 30 --signal 1", "k must be between 2 and 29"),
        ("bernoulli-subgraph --n 300 --k 3 --signal 5", "out of reach"),
        ("bernoulli-sbm --n 30 --snr 1", "does not take snr"),
        ("categorical-sbm --n 30 --probs-in a,b --probs-out 1", "must be numbers between commas"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(arguments, message, tmp_path):
    run = generate(arguments, tmp_path / "a.json")
    assert (run.exit_code, run.output.count("\n")) == (2, 1)
    assert message in run.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "sizes"),
    [
        ("gaussian-sbm --n 12 --parts 3", {"n": 12, "parts": 3}),
        ("poisson-sbm --n 20 --k 6", {"n": 20, "k": 6}),
        ("bernoulli-subgraph --n 12000 --k 40 --q 0.0002", {"n": 12000, "k": 40}),
    ],
)
def test_other_shapes_and_large_graphs_are_saved_with_their_optimum(arguments, sizes, tmp_path):
    for _ in range(2):  # an unedited sample may be replaced
        run = generate(f"{arguments} --signal 2 --solve", tmp_path / "a.npz")
        assert run.exit_code == 0, run.output
    saved = exactml.read(tmp_path / "a.npz")
    assert saved.model.sizes == sizes and saved.planted == saved.model.sample(0).planted
    assert saved.seal and saved.is_planted(saved.optimum.members)
