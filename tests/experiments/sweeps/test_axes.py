"""Sweeps along any parameter and of every structure, and their figures."""

import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import exactml
from exactml import Gaussian, InputError, TwoCommunities
from exactml.experiments.sweeps import Sweep, figures
from exactml.experiments.sweeps.figures import write_figures
from exactml.models import named_model, one_swap
from tests.commands import app


@pytest.fixture(scope="module")
def sizes():
    return exactml.sweep("gaussian-sbm", n=[12, 20], signal=[0.05, 0.4, 2], trials=12, workers=1)


def dotted(axes):
    return [line for line in axes.lines if line.get_linestyle() == ":"]


@pytest.mark.parametrize("model", ["gaussian-sbm", TwoCommunities(30, Gaussian(1), Gaussian(0))])
def test_missing_is_an_axis_along_which_recovery_falls(model):
    result = exactml.sweep(model, n=30, mean_in=2, missing=[0, 0.5, 0.95], trials=8, estimators="spectral")
    assert [result.instance(it).model.missing for it in result.trials[::8]] == [0.95, 0.5, 0]
    (crossing,) = result.crossings
    assert crossing.axis == "missing" and 0.4 < crossing.crossing < 0.95
    (axes,) = figures.recovery_figure(result).axes
    assert axes.get_xlabel() == "share of missing pairs"
    threshold = dotted(axes)[0].get_xdata()[0]
    assert named_model("gaussian-sbm", 30, mean_in=2, missing=threshold).signal == pytest.approx(1)


def test_flags_take_several_values_even_negative_ones(tmp_path):
    flags = (
        "gaussian-sbm --n 12 --mean-in -1 -.5 2 --sd 1,2 --estimators degree --trials 1 --workers 1 --json"
    )
    answer = json.loads(CliRunner().invoke(app, f"sweep {flags} -o {tmp_path}").stdout)
    assert {(it["mean_in"], it["sd"]) for it in answer["summary"]} == {
        (mean, sd) for mean in (-1, -0.5, 2) for sd in (1, 2)
    }
    assert [(it["axis"], it["sd"]) for it in answer["crossings"]] == [("mean_in", 2), ("mean_in", 1)]


def test_the_weak_ratio_is_an_axis_and_its_threshold_is_drawn_on_others():
    settings = {"n": 20, "k": 4, "trials": 6, "workers": 1}
    result = exactml.sweep("gaussian-subgraph", **settings, weak_ratio=[0.1, 9])
    assert [result.instance(it).model.weak_ratio for it in result.trials[::6]] == pytest.approx([0.1, 9])
    low, high = result.summary
    assert low.mean_overlap < low.overlap_high < 1 == high.mean_overlap
    assert low.mean_hamming == pytest.approx(8 * (1 - low.mean_overlap))
    assert high.hamming_high < low.hamming_low < low.mean_hamming
    assert dotted(figures.overlap_figure(result).axes[0])[0].get_xdata()[0] == 1
    along_snr = exactml.sweep("gaussian-subgraph", **settings, snr=[1, 2], estimators="degree")
    threshold = dotted(figures.hamming_figure(along_snr).axes[0])[0].get_xdata()[0]
    assert threshold == pytest.approx(20 * (4 * math.log(20 / 4) / 3) / (8 * math.log(20)))


def test_n_is_an_axis():
    settings = {"n": [12, 24], "fraction": 0.25, "signal": 1, "trials": 1, "estimators": "degree"}
    result = exactml.sweep("gaussian-subgraph", **settings, axis="n", workers=1)
    assert [[(row.n, row.k) for row in rows] for rows in result.curves.values()] == [[(12, 3), (24, 6)]]
    assert figures.recovery_figure(result).axes[0].get_xscale() == "log"


@pytest.mark.parametrize("shape", [{"parts": 3}, {"k": 4}])
def test_more_communities_and_unequal_ones_are_scored_as_by_enumeration(shape):
    settings = {"n": 10, "signal": [0.2, 3], "trials": 4, "workers": 1, **shape}
    result = exactml.sweep("gaussian-sbm", **settings, estimators="mle,local-search")
    solved = [trial for trial in result.trials if trial.estimator == "mle"]
    for trial in solved:
        instance = result.instance(trial)
        assert shape.items() <= instance.problem.shape.items()
        scored = exactml.score(instance, exactml.solve(instance.problem, engine="brute").members)
        assert (trial.hamming, trial.overlap) == (scored.hamming, scored.overlap)
    planted = exactml.sweep("gaussian-sbm", **settings, planted_only=True)
    assert [it.exact for it in planted.trials] == [it.exact for it in solved]
    assert {it.exact for it in solved} == {0, 1} and figures.recovery_figure(planted).axes


def test_a_sparse_model_is_swept_past_the_size_of_a_matrix():
    result = exactml.sweep("bernoulli-sbm", n=12_000, signal=0.2, trials=1, planted_only=True, workers=1)
    (trial,) = result.trials
    assert trial.exact == 0 and trial.checksum is None and result.instance(trial).problem.n == 12_000


def test_a_figure_has_readable_names_and_bars_apart(sizes):
    figure = figures.recovery_figure(sizes)
    assert figure.axes[0].get_title() == "Two Gaussian communities, MLE"
    first, second = (bars.lines[0].get_xdata() for bars in figure.axes[0].containers)
    assert np.all(first < second) and np.allclose([first, second], [0.05, 0.4, 2], atol=0.01)


def test_a_figure_goes_on_the_users_axes(sizes):
    left, right = (own := Figure()).subplots(1, 2)
    assert figures.overlap_figure(sizes, title="Mine", axes=right) is own
    assert right.get_title() == "Mine, MLE" and right.get_legend() and not left.lines and not own.legends
    with pytest.raises(InputError, match="has 2 panels"):
        figures.recovery_figure({"one": sizes}, axes=left)


def test_crossings_are_drawn_against_n_with_the_predictions_own(sizes):
    (axes,) = figures.crossing_figure(sizes).axes
    drawn = axes.containers[0].lines[0].get_xydata()
    assert drawn == pytest.approx(np.array([(it.n, it.crossing) for it in sizes.crossings]))
    for it in sizes.crossings:
        at_crossing = one_swap(named_model("gaussian-sbm", it.n, signal=it.predicted))
        assert at_crossing.strict == pytest.approx(0.5, abs=0.02)


def test_a_folders_figures_spare_a_file_of_the_users(sizes, tmp_path):
    (tmp_path / "overlap.png").write_text("mine")
    write_figures(sizes, tmp_path)
    assert (tmp_path / "overlap.png").read_text() == "mine"
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"recovery", "hamming", "crossings"}


def test_tables_come_as_data_frames(sizes):
    means = sizes.to_frame().groupby(["n", "signal"]).exact.mean()
    assert means.tolist() == pytest.approx(sizes.to_frame("summary").exact_rate.tolist())
    assert Sweep.of(sizes.plan, []).to_frame("crossings").empty


def test_a_phase_diagram_along_p_has_the_threshold():
    result = exactml.sweep(
        "bernoulli-subgraph", n=30, k=[12, 16], p=[0.3, 0.99], q=0.1, trials=1, estimators="degree", workers=1
    )
    (line,) = figures.phase_figure(result).axes[0].lines
    signals = [
        named_model("bernoulli-subgraph", 30, k=k, p=p, q=0.1).signal
        for k, p in zip(*line.get_data(), strict=True)
    ]
    assert signals == pytest.approx([1, 1])
