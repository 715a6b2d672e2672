import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from exactml import InputError
from tests.formats.examples import PEOPLE, loaded, pairs, pairs_of

GRAPH = nx.Graph()
GRAPH.add_weighted_edges_from(PEOPLE)
NAMES = list(GRAPH)
MATRIX = nx.to_pandas_adjacency(GRAPH)
EDGES = pd.DataFrame(PEOPLE, columns=["source", "target", "weight"])
ORIENTS = ("records", "columns", "split")
R_FRAME = [row | {"_row": name} for name, row in MATRIX.to_dict("index").items()]


def read(data, **reading):
    return loaded(data if isinstance(data, str) else json.dumps(data), "", **reading)


@pytest.mark.parametrize(
    "data",
    [
        PEOPLE,
        {"edges": PEOPLE, "title": "People"},
        [["Source", "Target", "Weight"], *PEOPLE],
        [[a, b, str(weight)] for a, b, weight in PEOPLE],  # R's matrix of text
        list(GRAPH.edges(data=True)),
        [{"from": a, "to": b, "value": weight} for a, b, weight in PEOPLE],
        [{"weight": [weight], "to": [b], "from": [a]} for a, b, weight in PEOPLE],  # R's lists
        {"links": [{"source": {"id": a}, "target": {"id": b}, "weight": w} for a, b, w in PEOPLE]},
        nx.node_link_data(GRAPH, edges="links"),
        {"vertices": [{"name": name} for name in NAMES], "edges": EDGES.to_dict("list")},
        *(
            {"nodes": NAMES, "links": [[NAMES.index(a) + at, NAMES.index(b) + at, w] for a, b, w in PEOPLE]}
            for at in (0, 1)
        ),
        *(frame.to_json(orient=orient) for frame in (EDGES, MATRIX) for orient in ORIENTS),
        EDGES.to_dict("list"),
        MATRIX.to_dict("list"),
        {"matrix": MATRIX.to_numpy().tolist(), "labels": NAMES},
        R_FRAME,
        R_FRAME[::-1],
        [{key.replace(" ", "."): value for key, value in row.items()} for row in R_FRAME],
        [{key: value for key, value in row.items() if key != row["_row"]} for row in R_FRAME],
    ],
)
def test_each_form_gives_the_same_graph(data):
    assert pairs_of(read(data)) == pairs(PEOPLE)


def test_a_bare_matrix_counts_from_0_and_keeps_every_bit():
    upper = np.triu(np.random.default_rng(0).normal(size=(4, 4)), 1)
    contents = read((upper + upper.T).tolist())
    assert (contents.format, contents.labels) == ("JSON matrix", (0, 1, 2, 3))
    assert np.array_equal(contents.data, upper + upper.T)


def test_numbered_vertices_are_in_order_and_listed_ones_are_kept():
    contents = read([[10, 2], [2, "3", 0.5]])
    assert (contents.labels, pairs_of(contents)) == ((2, 3, 10), pairs([(10, 2), (2, 3, 0.5)]))
    assert read({"nodes": [{"id": "x"}, {"id": "y"}, {"id": "z"}], "edges": [["z", "x"]]}).labels == (*"xyz",)


@pytest.mark.parametrize("rows", [[[0, 1], [1, 0]], [[0, 1, 2], [1, 0, 2], [2, 2, 0]]])
def test_a_small_square_is_refused_until_it_is_called_one_or_the_other(rows):
    with pytest.raises(InputError, match="could be a matrix or a list of edges"):
        read(rows)
    for matrix in (read({"matrix": rows}), read(rows, format="matrix")):
        assert matrix.data.tolist() == rows
    for edges in (read({"edges": rows}), read(rows, format="edges")):
        assert pairs_of(edges) == pairs(rows[:1])


def test_a_small_square_that_can_be_only_one_is_read():
    assert read([[1, 0.5], [0.5, 1]]).format == "JSON matrix"
    assert read([["a", "b"], ["b", "c"]]).format == "JSON edge list"


@pytest.mark.parametrize("blank", [None, "NA", float("nan")])
def test_a_blank_needs_a_meaning(blank):
    rows = [[0, blank, 2], [blank, 0, 1], [2, 1, 0]]
    with pytest.raises(InputError, match="blank or NaN"):
        read(rows)
    assert read(rows, blank=7).data[0, 1] == 7


def test_the_ends_and_the_weight_can_be_named():
    records = [{"who": "a", "whom": "b", "calls": 3, "hours": 0.5}]
    assert pairs_of(read(records, columns="who,whom", weight="hours")) == pairs([("a", "b", 0.5)])


def test_other_keys_are_named_and_an_instance_is_one_in_any_order():
    assert "key 'k' set aside" in read({"edges": PEOPLE, "k": 3}).summary()
    instance = {"data": {"edges": [[0, 1]]}, "n": 3, "version": 1, "format": "exactml"}
    assert read(instance).format == "JSON instance"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"graph": 1}, 'under "matrix" or "edges"'),
        ({"edges": PEOPLE, "links": PEOPLE}, "keep only one"),
        ({"edges": []}, "no vertices"),
        ({"matrix": []}, "no rows"),
        ({"matrix": [[0, 1], [1]]}, "row 2 of 2 has 1 entries"),
        ({"matrix": [[0, 1], [1, 0]], "labels": ["a"]}, "1 labels for 2 vertices"),
        ({"matrix": [[0, "x"], [1, 0]]}, "row 1: 'x' is not a number"),
        ({"matrix": [[0, 2**53 + 1], [2**53 + 1, 0]]}, "64-bit float"),
        ([[1, 2, 3, 4], [1, 2, 3, 4]], "no square matrix"),
        ([[0.5, 1.5, 2.5], [0.1, 0.2, 0.3]], "do not look like vertices"),
        ([["a", None]], "edge 1 does not name both"),
        ([["a", "b", 1], ["b", "a", 2]], "symmetrize"),
        ([{"who": "a", "whom": "b", "calls": 3}], "columns=FIRST,SECOND"),
        ([{"b": 1, "c": 1}, {"a": 1, "c": 1}, {"a": 1, "b": 1}], "order of the columns"),
        ({"nodes": [{"id": "a"}], "links": [["a", "b"]]}, "'b', which is no vertex's id"),
        ({"nodes": [*"abcd"], "links": [[1, 2]]}, "from 0 or from 1"),
        ("[[1, 2],\n[3, 4],]", "line 2"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read(data)
