import json

import pytest
from typer.testing import CliRunner

from tests.commands import app


def thresholds(arguments):
    return CliRunner().invoke(app, ["thresholds", *arguments.split()])


def test_the_report_for_people():
    text = " ".join(thresholds("gaussian-subgraph --n 200 --k 20 --mean-in 1.2").output.split())
    for words in (
        "exact recovery is impossible, and weak recovery is possible",
        "weak ratio 2.9706",
        "exact ratio 0.8855",
        "critical P Gaussian, mean 1.275",
        "critical k 24",
        "one-swap prediction",
    ):
        assert words in text


def test_json_has_no_infinite_numbers():
    report = json.loads(thresholds("planted-clique --n 1000 --k 20 --json").output)
    assert (report["weak_ratio"], report["exact_ratio"]) == pytest.approx((1.6832, 2.0069), abs=5e-5)
    assert report["reverse_kl"] == "Infinity"
    assert report["one_swap"]["strict"] < report["one_swap"]["with_ties"]


@pytest.mark.parametrize("arguments", ["bernoulli-sbm --n 1000", "gaussian-subgraph --n 1000000000 --k 1000"])
def test_p_left_out_is_set_at_the_threshold(arguments):
    assert json.loads(thresholds(f"{arguments} --json").output)["signal"] == pytest.approx(1)


def test_k_left_out_is_the_critical_one():
    report = json.loads(thresholds("poisson-subgraph --n 200 --rate-in 3 --json").output)
    assert report["model"]["k"] == report["critical_k"] == 14


def test_a_threshold_out_of_reach_is_said_to_be():
    assert (
        "moving P does not reach signal 1" in thresholds("bernoulli-subgraph --n 1000 --k 3 --p 0.5").output
    )


def test_bad_input_gets_one_line():
    run = thresholds("bernoulli-sbm --n 100 --p 2")
    assert (run.exit_code, run.output) == (2, "error: a probability must be between 0 and 1, got 2.0\n")


def test_equal_communities_have_a_weak_threshold_and_unequal_ones_say_that_they_do_not():
    several = " ".join(thresholds("gaussian-sbm --n 900 --parts 3 --weak-ratio 4").output.split())
    for words in ("n = 900, parts = 3", "mean 0.2,", "weak ratio 4", "weak critical P Gaussian, mean 0.1,"):
        assert words in several
    unequal = thresholds("gaussian-sbm --n 900 --k 300 --signal 0.5").output
    assert "k = 300" in unequal and "not covered" in unequal and "weak ratio" not in unequal
    assert "critical k" not in several + unequal
