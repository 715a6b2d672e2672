import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exactml
from exactml import Bernoulli, Gaussian, HiddenCommunity, InputError, Instance, TwoCommunities
from exactml.formats.native import VERSION
from exactml.problems.results import BestKnown, Solution
from tests.formats.examples import loaded

SAMPLES = Path(__file__).parents[1] / "samples"  # never rewritten: they stand for the files that users keep
each_form = pytest.mark.parametrize("suffix", [".json", ".npz"])


def again(instance, path):
    exactml.write(instance, path)
    return exactml.read(path)


@each_form
def test_every_version_has_a_sample(suffix):
    assert all(any(SAMPLES.glob(f"v{version}-*{suffix}")) for version in range(1, VERSION + 1))


@each_form
def test_version_1_of_a_dense_subset(suffix):
    instance = exactml.read(SAMPLES / f"v1-subset{suffix}")
    problem = instance.problem
    assert problem.labels == ("Zoë", "007", 7, (1, "b"))
    assert (type(problem), problem.k, problem.include, problem.exclude) == (exactml.Subset, 2, ("Zoë",), (7,))
    assert problem.weights[np.triu_indices(4, 1)].tolist() == [0.1, 3, -2, 0, 1e-300, 4]
    assert problem.vertex_weights.tolist() == [0, 0.5, 0, 1]
    assert instance.optimum == Solution(["Zoë", "007"], 0.6)


@each_form
def test_version_1_of_a_sparse_model(suffix):
    instance = exactml.read(SAMPLES / f"v1-model{suffix}")
    assert instance.model == TwoCommunities(8, Bernoulli(0.5), Bernoulli(0.1), missing=0.05)
    assert (instance.seed, instance.planted) == (3, [0, 1, 2, 3])
    assert np.argwhere(np.triu(instance.data == 1)).tolist() == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert np.argwhere(np.isnan(instance.data)).tolist() == [[0, 7], [7, 0]]


@each_form
def test_version_3_of_a_range_a_cut_and_a_partition(suffix):
    ranged, cut, parted = (exactml.read(SAMPLES / f"v3-{name}{suffix}") for name in ("range", "cut", "parts"))
    assert (ranged.problem.k, ranged.optimum) == ((1, 3), Solution(["a", "b"], 2.5))
    assert (type(cut.problem), cut.problem.k) == (exactml.MaxCut, (0, 4))
    assert cut.best_known == BestKnown(["a", "c"], 1.5, 4)
    assert parted.model == exactml.Communities(6, 3, Bernoulli(0.9), Bernoulli(0.1))
    assert parted.planted == parted.optimum.parts == [[0, 1], [2, 3], [4, 5]]
    assert all(instance.seal for instance in (ranged, cut, parted))


@each_form
@pytest.mark.parametrize("density", [0.05, 1])
def test_floats_survive_bit_for_bit(tmp_path, suffix, density):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 40)) * 10.0 ** rng.integers(-300, 280, (40, 40))
    values = np.where(rng.random((40, 40)) < density, values, 0)
    values[0, 1:6] = [5e-324, -0.0, 2.0**53 + 2, 0.1 + 0.2, 1e22]
    problem = exactml.Subset(np.where(np.tri(40, dtype=bool), values.T, values), 3, vertex_weights=values[0])
    read = again(Instance.of(problem), tmp_path / f"a{suffix}").problem
    assert read.weights.tobytes() == problem.weights.tobytes()
    assert read.vertex_weights.tobytes() == problem.vertex_weights.tobytes()


@each_form
@pytest.mark.parametrize(
    "model",
    [
        HiddenCommunity(20, 4, Gaussian(1.5), Gaussian(0), diagonal=True, missing=0.1),
        HiddenCommunity(20, 5, Bernoulli(1), Bernoulli(0.1), diagonal=True),
        TwoCommunities(21, exactml.Poisson(1), exactml.Poisson(3)),
    ],
)
def test_a_sample_survives_with_its_model(tmp_path, suffix, model):
    sample = model.sample(seed=1)
    sample = replace(sample, optimum=Solution(sample.planted, sample.problem.objective(sample.planted)))
    read = again(sample, tmp_path / f"a{suffix}")
    assert (read.model, read.seed, read.planted, read.optimum) == (model, 1, sample.planted, sample.optimum)
    assert np.array_equal(read.data, sample.data, equal_nan=True)
    assert np.array_equal(read.problem.weights, sample.problem.weights)


@each_form
@pytest.mark.parametrize("n", [1, 2, 7])
def test_graphs_without_edges_survive(tmp_path, suffix, n):
    read = again(Instance.of(exactml.Bisection(np.zeros((n, n)), k=1)), tmp_path / f"a{suffix}").problem
    assert (type(read), read.n, read.k, read.weights.any()) == (exactml.Bisection, n, 1, False)


@pytest.mark.parametrize(("suffix", "most"), [(".json", 150_000), (".npz", 25_000)])
def test_a_sparse_graph_is_small(tmp_path, suffix, most):
    exactml.write(TwoCommunities(1000, Bernoulli(0.04), Bernoulli(0.007)).sample(0), tmp_path / f"a{suffix}")
    assert (tmp_path / f"a{suffix}").stat().st_size < most


def test_the_example_in_the_docs_is_an_instance():
    page = (Path(__file__).parents[3] / "docs" / "files.md").read_text(encoding="utf-8")
    instance = loaded(page.partition("```json")[2].partition("```")[0]).instance()
    assert instance.solve(engine="brute").objective == instance.optimum.objective


def test_another_problem_drops_what_was_known_of_the_stored_one():
    path = SAMPLES / "v1-subset.json"
    assert exactml.read(path, k=2).optimum is not None
    assert exactml.read(path, k=3).optimum is None
    assert exactml.read(path, exclude=["007"]).optimum is None
    other = exactml.read(SAMPLES / "v1-model.json", k=3)
    assert (type(other.model), other.model.k, other.planted) == (HiddenCommunity, 3, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": VERSION + 1, "novelty": 1}, "upgrade exactml"),
        ({"format": None}, '"format": "exactml"'),
        ({"weights": []}, "unknown field `weights`"),
        ({"n": 5}, "numbers of vertices differ"),
        ({"labels": ["a", "b", "a", "c"]}, "'a' names more than one vertex"),
        ({"problem": {"type": "subset", "k": 9}}, "k must be between 0 and 4"),
        ({"optimum": {"objective": 9, "members": ["Zoë", "007"]}}, "given as 9, but its members score 0.6"),
        ({"data": {"upper": [[1, 2, 3], [1], [1]]}}, 'row 1 of "upper" has 1 numbers'),
        ({"data": {"upper": [[1, 2, None], [1, 1], [1]]}}, "NaN"),
        ({"data": {"upper": [[1, 2, 2**53 + 1], [1, 1], [1]]}}, "64-bit float"),
        ({"data": {"edges": [["Zoë", "Eve"]]}}, "'Eve', which is not a vertex"),
        ({"data": {"matrix": np.arange(16).reshape(4, 4).tolist()}}, "symmetric"),
        ({"data": {}}, "exactly one of"),
    ],
)
def test_a_bad_instance_is_refused(change, message):
    document = json.loads((SAMPLES / "v1-subset.json").read_bytes()) | change
    with pytest.raises(InputError, match=message):
        loaded(json.dumps(document), "a.json").instance()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        exactml.write(exactml.read(SAMPLES / "v1-subset.json"), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (path := tmp_path / "a.json").touch(mode=0o600)
    (link := tmp_path / "link.json").symlink_to(path)
    exactml.write(exactml.read(SAMPLES / "v1-subset.json"), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert exactml.read(path).problem.k == 2
