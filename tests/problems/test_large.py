"""Sparse problems: the same as dense ones below the dense limit, and never made dense above it."""

import hashlib
import struct
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import exactml
from exactml import Bisection, Gaussian, HiddenCommunity, InputError, Instance, Subset
from exactml.base import arguments
from exactml.errors import TooLarge
from exactml.models.instance import problem_hash
from exactml.weights import Dense, Sparse, storage

N = 20_000


def ring(n=N):
    half = scipy.sparse.coo_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))
    return half + half.T


WEIGHTS = {
    "whole": lambda rng, size: rng.integers(-3, 9, size),
    "decimal": lambda rng, size: rng.integers(1, 99, size) / 10,
    "real": lambda rng, size: rng.normal(size=size),
    "one level": lambda rng, size: np.full(size, np.pi),
    "penalties": lambda rng, size: np.where(rng.random(size) < 0.3, -1e9, rng.random(size)),
    "mostly distinct priorities": lambda rng, size: np.r_[
        10.0 ** np.arange(6, 30, 2), np.ones(size - 12) / 3
    ],
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("family", ["bisection", "subset", "vertex weights"])
def test_storage_changes_no_score_tie_or_hash(kind, family, monkeypatch):
    monkeypatch.setattr(storage, "_RUN", 100)
    rng, n = np.random.default_rng(1), 320
    matrix = np.zeros((n, n))
    pairs = np.triu(rng.random((n, n)) < 0.01, 1)
    matrix[pairs] = WEIGHTS[kind](rng, pairs.sum())
    matrix += matrix.T
    own = 50 * rng.random(n) if family == "vertex weights" else None
    build = Bisection if family == "bisection" else Subset
    dense, sparse = (build.of(data, 160, own) for data in (matrix, scipy.sparse.csr_array(matrix)))
    assert (type(dense.pairs), type(sparse.pairs)) == (Dense, Sparse)
    assert problem_hash(dense) == problem_hash(sparse)
    assert "dense" not in vars(sparse.pairs)
    np.testing.assert_equal(dense.resolution, sparse.resolution)
    masks = [rng.permutation(n) < 160 for _ in range(3)]
    masks += [np.r_[masks[0][:6][::-1], masks[0][6:]], ~masks[0]]
    assert list(sparse.scores(masks)) == list(map(dense.score, masks))
    assert [sparse.advantage(it, masks[0]) for it in masks] == [dense.advantage(it, masks[0]) for it in masks]


def test_the_hash_of_a_large_problem_is_of_its_sorted_edges(monkeypatch):
    monkeypatch.setattr(storage, "_RUN", 999)
    edges = sorted([(0, N - 1), *((i, i + 1) for i in range(N - 1))])
    content = f"subset {N} 3\n".encode() + b"\1" + bytes(2 * N - 1 + 8 * N)
    content += b"".join(struct.pack("<iid", *edge, 1) for edge in edges)
    for source in (ring(), ring().tocoo(), nx.cycle_graph(N)):
        assert problem_hash(Subset(source, 3, include=[0])) == hashlib.sha256(content).hexdigest()


def test_memory_follows_the_edges():
    matrix, side = ring(n := 200_000), list(range(n // 2))
    tracemalloc.start()
    try:
        instance = replace(Instance.of(Bisection(matrix, include=[1])), seed=1)
        held = tracemalloc.get_traced_memory()[0]
        assert instance.problem.objective(side) == 2
        problem_hash(instance.problem)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert held < 60 * n
    assert peak < 200 * n
    with pytest.raises(TooLarge, match="200,000 vertices is more than the limit of 10,000 for dense data"):
        _ = instance.data


@pytest.mark.parametrize("form", [np.array, list, lambda labels: [*labels[:-1], "last"]])
def test_many_labels_behave_as_few_do(form):
    labels = form([7 * (N - index) for index in range(N)])
    problem = Subset(ring(), 2, labels=labels, vertex_weights={14: 5}, exclude=[7 * N])
    assert problem.labels == tuple(labels)
    assert problem.labels[1:3] == (7 * N - 7, 7 * N - 14)
    members = problem.members(problem.mask([14.0, np.int16(21)]))
    assert [(type(label), label) for label in members] == [(int, 21), (int, 14)]
    assert problem.objective(members) == 6
    for stranger in (15, 7 * N + 7, -7, 14.5, "14", 2**70, None, [14], float("nan")):
        with pytest.raises(InputError, match="which is not a vertex"):
            problem.mask([21, stranger])
    with pytest.raises(InputError, match="the label 14 names more than one vertex"):
        Subset(ring(), 2, labels=form([14, *range(N - 1)]))


def test_too_many_edges_are_refused(monkeypatch):
    monkeypatch.setattr(arguments, "MAX_EDGES", N - 1)
    for source in (ring(), nx.cycle_graph(N)):
        with pytest.raises(TooLarge, match="20,000 edges is more than the limit of 19,999"):
            Bisection(source)


def test_only_what_needs_a_full_matrix_refuses_large_data():
    model, data = HiddenCommunity(N, 2, Gaussian(1), Gaussian(0)), ring()
    assert isinstance(model.problem(data).pairs, Sparse)
    assert len(exactml.estimate(model, Instance.of(Subset(data, 2)), "degree").members) == 2
    for call, what in (
        (lambda: model.sample(0), "sampling a dense model"),
        (lambda: exactml.certify(model, data, [0, 1]), "a certificate"),
        (lambda: exactml.posterior(model, data, method="exact"), "an exact posterior"),
    ):
        with pytest.raises(TooLarge, match=f"limit of 10,000 for {what}"):
            call()
