"""Graphs with far more vertices than a matrix could hold."""

import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import exactml
from exactml import InputError
from exactml.errors import TooLarge
from exactml.formats import SAMPLE, earlier_copy, load, registry, source, write
from exactml.formats import contents as contents_module
from exactml.formats.graphs import metis
from exactml.formats.request import Request
from exactml.problems.results import BestKnown
from exactml.weights import Dense, Sparse
from tests.formats.examples import loaded

N = 70_000  # past 16 bits
TAILS = np.arange(0, N - 7, 3)
HEADS, WEIGHTS = TAILS + 7, 1 + TAILS % 9


def graph(weights=WEIGHTS):
    half = scipy.sparse.csr_array((weights, (TAILS, HEADS)), shape=(N, N), dtype=float)
    return half + half.T


def saved(save, *data):
    save(stream := io.BytesIO(), *data)
    return stream.getvalue()


def snap():
    lines = np.random.default_rng(0).permutation(np.c_[np.r_[TAILS, HEADS], np.r_[HEADS, TAILS]])
    return f"# Nodes: {N} Edges: {len(TAILS)}\n" + "".join(f"{i}\t{j}\n" for i, j in lines)


@pytest.mark.parametrize(
    "name", ["a.json", "a.npz", "a.csv", "a.tsv.gz", "a.mtx", "a.graph", "a.net", "a.dat", "a.clq"]
)
def test_a_round_trip(name, tmp_path):
    matrix = graph(np.ones(len(TAILS)) if name == "a.clq" else WEIGHTS)
    write(exactml.Instance.of(exactml.Subset(matrix, 4, labels=range(1, N + 1))), path := tmp_path / name)
    contents = load(path)
    assert contents.labels == tuple(range(1, N + 1))
    assert (contents.matrix != matrix).nnz == 0
    assert earlier_copy(contents.posed(4), path).holds(path)


@pytest.mark.parametrize(
    ("name", "content", "weights"),
    [
        ("a.txt", snap, np.ones(len(TAILS))),
        ("a.npz", lambda: saved(scipy.sparse.save_npz, graph().astype(int)), WEIGHTS),
        ("triangle.npz", lambda: saved(scipy.sparse.save_npz, scipy.sparse.tril(graph())), WEIGHTS),
        ("a.mat", lambda: saved(scipy.io.savemat, {"A": graph().tocsc()}), WEIGHTS),
        (
            "a.mtx",
            lambda: saved(lambda *given: scipy.io.mmwrite(*given, symmetry="general"), graph()),
            WEIGHTS,
        ),
    ],
)
def test_files_of_other_programs_take_memory_that_follows_the_edges(name, content, weights):
    content = content()
    assert (loaded(content, name).matrix != graph(weights)).nnz == 0
    tracemalloc.start()
    try:
        loaded(content, name).posed(4).instance()
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [lambda ids: ids * 10**9, lambda ids: [f"v{at:05}" for at in ids]])
def test_parquet_with_scattered_ids_or_names(name):
    ids = np.arange(N // 2 + 1)
    frame = pd.DataFrame({"source": name(ids[1:]), "target": name(ids[:-1]), "weight": ids[1:] / 8})
    contents = loaded(saved(frame.to_parquet), "a.parquet")
    assert contents.labels == tuple(name(ids))
    assert np.array_equal(contents.edges(), [ids[:-1], ids[1:], ids[1:] / 8])


def test_an_instance_keeps_its_vertex_weights_and_its_labels(tmp_path):
    problem = exactml.Subset(graph(), 2, vertex_weights={-N: 2.5}, labels=range(-N, 0), include=[-1])
    for name in ("a.json", "a.npz"):
        write(exactml.Instance.of(problem), tmp_path / name)
        again = exactml.read(tmp_path / name).problem
        assert (again.labels, again.include) == (problem.labels, (-1,))
        assert again.objective([-N, -1]) == 2.5


@pytest.mark.parametrize("name", ["a.json", "a.npz"])
def test_a_sample_of_a_sparse_model_survives_with_its_seal(tmp_path, name):
    sample = exactml.Communities(N, 3, exactml.Poisson(3e-5), exactml.Poisson(1e-5)).sample(0)
    score = sample.problem.objective(sample.planted)
    write(sample := sample.with_result(BestKnown(sample.planted, score, 0)), tmp_path / name)
    again = exactml.read(tmp_path / name)
    assert (again.model, again.planted, again.best_known) == (sample.model, sample.planted, sample.best_known)
    assert (again.observed.pairs.rows != sample.observed.pairs.rows).nnz == 0
    assert SAMPLE.holds(tmp_path / name) is False  # it holds more than its seed gives


def test_a_large_matrix_may_have_missing_pairs():
    content = saved(scipy.sparse.save_npz, graph(np.where(TAILS == 3, np.nan, WEIGHTS)))
    options = {"model_options": {"rate_in": 2, "rate_out": 1}, "reading": {"blank": "missing"}}
    observed = Request(model="poisson-sbm", **options).contents(content).instance().observed.pairs
    assert np.isnan(observed.rows[10, 3]) and np.nansum(observed.values) == 2 * (WEIGHTS.sum() - WEIGHTS[1])


def test_the_problem_shares_the_weights_that_were_read():
    contents = loaded(snap())
    assert contents.posed(3).instance().problem.pairs is contents.pairs
    with pytest.raises(TooLarge, match="limit of 10,000"):
        _ = contents.data


def test_data_is_a_matrix_up_to_the_dense_limit():
    contents = loaded("p edge 400 2\ne 1 400 2.5\ne 3 3 7\n", diagonal=True)
    expected = np.zeros((400, 400))
    expected[0, -1] = expected[-1, 0] = 2.5
    expected[2, 2] = 7
    assert isinstance(contents.pairs, Sparse)
    assert np.array_equal(contents.data, expected)


@pytest.mark.parametrize("form", ["npy", "matrix", "mdplib"])
def test_a_matrix_format_is_refused_with_one_that_works(form, tmp_path):
    with pytest.raises(TooLarge, match=r"limit of 10,000 .* as \.npz"):
        write(loaded("p edge 10001 1\ne 1 2\n").posed(2), tmp_path / "a.csv", format=form)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(40))
def test_a_sparse_matrix_reads_as_the_same_matrix_in_full(seed):
    rng = np.random.default_rng(seed)
    corner = rng.choice([0, 0, 1, -2.5, np.nan if seed % 3 == 0 else 4], (6, 6))
    matrix = np.zeros((300, 300))
    matrix[:6, :6] = [corner, np.triu(corner), np.tril(corner), corner + corner.T][seed % 4]
    choices = {"symmetrize": [None, None, "sum", "mean", "max"], "blank": [None, 3, "missing"]}
    choices |= {"diagonal": [False, True], "weight": [None, None, "none"]}
    reading = {key: values[rng.integers(len(values))] for key, values in choices.items()}

    def outcome(content):
        try:
            contents = loaded(content, **reading)
        except InputError as error:
            return str(error)
        return contents.notes, np.nan_to_num(contents.data, nan=99).tolist()

    sparse = saved(scipy.sparse.save_npz, scipy.sparse.csr_array(matrix))
    assert outcome(sparse) == outcome(saved(np.save, matrix))


def test_a_negative_zero_survives_among_few_edges():
    contents = loaded('{"format": "exactml", "version": 1, "n": 400, "data": {"edges": [[0, 1, -0.0]]}}')
    assert isinstance(contents.pairs, Dense)
    assert np.signbit(contents.data[1, 0])


def test_metis_counts_lines_across_its_runs(monkeypatch):
    monkeypatch.setattr(metis, "_RUN", 3)
    text = "% a path\n5 3 1\n2 7\n1 7 3 0.5\n% then\n2 0.5 5 9\n\n3 9\n"
    assert np.array_equal(loaded(text, "a.graph").edges(), [[0, 1, 2], [1, 2, 4], [7, 0.5, 9]])
    with pytest.raises(InputError, match="line 8: the header allows vertices from 1 to 5, got 6"):
        loaded(text.replace("\n3 9", "\n6 9"), "a.graph")
    with pytest.raises(InputError, match="line 6 joins 3 to 5, but 5 does not list 3"):
        loaded(text.replace("\n3 9", "\n4 9"), "a.graph")


def test_the_limits_can_be_lowered():
    with pytest.raises(TooLarge, match="70,000 vertices is more than the limit of 69,999"):
        loaded(snap(), max_vertices=N - 1)
    for content in (snap(), saved(scipy.sparse.save_npz, graph())):
        assert loaded(content, max_edges=len(TAILS)).pairs.edge_count == len(TAILS)
        with pytest.raises(TooLarge, match="edges is more than the limit of 23,330"):
            loaded(content, max_edges=len(TAILS) - 1)
    with pytest.raises(TooLarge, match="limit of 4 for a full matrix"):
        loaded(saved(np.save, np.ones((5, 5))), max_dense=4)


@pytest.mark.parametrize("name", ["a.csv", "a.mtx", "a.graph", "a.clq"])
def test_too_many_lines_are_refused(name, tmp_path, monkeypatch):
    write(loaded("1 2\n2 3\n3 4\n4 5\n1 5\n2 5\n"), tmp_path / name)
    monkeypatch.setattr(source, "_MAX_LISTED", 4)
    with pytest.raises(TooLarge, match="lists more than the limit"):
        load(tmp_path / name)


def test_formats_of_python_objects_have_lower_limits(tmp_path, monkeypatch):
    write(contents := loaded("1 2\n3 4\n4 5\n9 8\n7 6\n11 12\n"), tmp_path / "a.gml")
    monkeypatch.setitem(registry.FORMATS, "gml", registry.FORMATS["gml"]._replace(max_bytes=100))
    with pytest.raises(TooLarge, match="for gml; an edge list"):
        load(tmp_path / "a.gml")
    assert load(tmp_path / "a.gml", max_bytes=10_000).pairs.edge_count == 6
    monkeypatch.setattr(contents_module, "MAX_OBJECT_EDGES", 5)
    for name in ("a.json", "a.graphml"):
        with pytest.raises(TooLarge, match="6 edges is more than the limit of 5"):
            write(contents, tmp_path / name)


def test_a_large_file_may_expand_further_than_a_small_bomb(monkeypatch):
    monkeypatch.setattr(source, "SMALL_BYTES", 10_000)
    text = snap().encode()
    assert loaded(gzip.compress(text)).pairs.edge_count == len(TAILS)
    with pytest.raises(TooLarge, match="expands to"):
        loaded(gzip.compress(b"1 2\n" * (len(text) // 4)))
