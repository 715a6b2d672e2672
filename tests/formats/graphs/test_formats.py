"""The formats of graph libraries and benchmark sets, with the quirks of their real files."""

import gzip
import io
import struct
import zlib

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from exactml import InputError
from tests.formats.examples import loaded, pairs, pairs_of

WEIGHTED = [(1, 2, 3), (1, 3, 1), (2, 3, 2), (3, 4, 7)]  # and vertex 5 is isolated
PLAIN = [edge[:2] for edge in WEIGHTED]
MATRIX = np.array([[0, 3, 1, 0, 0], [3, 0, 2, 0, 0], [1, 2, 0, 7, 0], [0, 0, 7, 0, 0], [0] * 5])
MARKET = "%%MatrixMarket matrix coordinate"


def lines(form, edges=WEIGHTED):
    return "".join(form.format(*edge) + "\n" for edge in edges)


def gml(edge, node="", top=""):
    nodes = "".join(f"node [ id {index} {node.format(index)} ]\n" for index in range(1, 6))
    return (
        f'Creator "a test"\ngraph\n[\n{top}\n{nodes}{lines("edge [ source {} target {} " + edge + " ]")}]\n'
    )


def graphml(edges, keys='<key id="w" for="edge" attr.name="weight" attr.type="double"/>'):
    nodes = "".join(f'<node id="{index}"/>' for index in range(1, 6))
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'{keys}<graph edgedefault="undirected">{nodes}{edges}</graph></graphml>'
    )


FILES = {
    "weighted.graph": ("% note\n5 4 1\n2 3 3 1\n1 3 3 2\n1 1 2 2 4 7\n3 7\n\n", WEIGHTED),
    "spare line.graph": ("5 4\n2 3 \n1 3 \n1 2 4 \n3 \n\n\n", PLAIN),
    "vertex weights.graph": ("5 4 010\n9 2 3\n9 1 3\n9 1 2 4\n9 3\n9\n", PLAIN),
    "edge.clq": ("c a note\nc\np edge 5 4\n" + lines("e {} {}"), PLAIN),
    "col.clq": ("p col 5 4\t\n" + lines("e {1} {0}"), PLAIN),
    "twice.col": ("p edge 5 8\n" + lines("e {0} {1}\ne {1} {0}"), PLAIN),
    "kcluster.dat": ("5 2 4\n" + lines("{} {} {}"), WEIGHTED),
    "biqmac": ("5 4\n" + lines("{} {} {}"), WEIGHTED),
    "pattern.mtx": (f"{MARKET} pattern symmetric\n% note\n5 5 4\n" + lines("{1} {0}"), PLAIN),
    "upper.mtx": (f"{MARKET} integer symmetric\n5 5 4\n\n" + lines("{} {} {}"), WEIGHTED),
    "general.mtx": (f"{MARKET} real general\n5 5 8\n" + lines("{0} {1} {2}\n{1} {0} {2}"), WEIGHTED),
    "unsigned.mtx": (f"{MARKET} unsigned-integer symmetric\n5 5 4\n" + lines("{1} {0} {2}"), WEIGHTED),
    "plus.mtx": (f"{MARKET} real symmetric\n5 5 4\n" + lines("{1} {0} +0.{2}e+1"), WEIGHTED),
    "one percent.mtx": (f"{MARKET[1:]} pattern symmetric\n5 5 4\n" + lines("{1} {0}"), PLAIN),
    "repeats.mtx": (f"{MARKET} integer general\n5 5 8\n" + lines("{} {} {}") * 2, WEIGHTED),
    "value.gml": (gml("value {}"), WEIGHTED),
    "exponent.gml": (gml("weight {}0e-1"), WEIGHTED),
    "classes.gml": (gml("", node="value {}"), PLAIN),
    "directed.gml": (gml("", top="directed 1"), PLAIN),
    "graph.graphml": (
        graphml(lines('<edge source="{}" target="{}"><data key="w">{}</data></edge>')),
        WEIGHTED,
    ),
    "edges.net": ("*Vertices 5\n*Arcs\n*Edges\n" + lines("{} {} {} c Blue"), WEIGHTED),
    "lists.net": ("*vertices 5\n*edgeslist\n1 2 3\n3 2 4\n", PLAIN),
    "matrix.net": ("*Vertices 5\n*Matrix\n" + lines("{} {} {} {} {}", MATRIX), WEIGHTED),
}
SAVED = {
    "plain": str.encode,
    "crlf and mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_graph(name, saved):
    text, edges = FILES[name]
    contents = loaded(SAVED[saved](text), name + ".gz" * (saved == "gzip"))
    assert contents.labels == (1, 2, 3, 4, 5)
    assert pairs_of(contents) == pairs(edges)
    assert contents.shape.get("k") == (2 if name == "kcluster.dat" else None)


@pytest.mark.parametrize("name", ["edge.clq", "pattern.mtx", "value.gml", "graph.graphml", "edges.net"])
def test_the_content_is_enough_to_choose_the_reader(name):
    text, edges = FILES[name]
    assert pairs_of(loaded(text, "-")) == pairs(edges)


def test_format_overrides_the_name():
    text, edges = FILES["weighted.graph"]
    assert pairs_of(loaded(text, "graph.csv", format="metis")) == pairs(edges)


def test_mdplib_counts_from_zero_and_gives_k():
    contents = loaded("4 2\n0 1 1.5\n0 2 0\n0 3 2\n1 2 3\n1 3 4\n2 3 5\n")
    assert (contents.format, contents.shape, contents.labels) == ("MDPLIB", {"k": 2}, (0, 1, 2, 3))
    assert contents.data[0].tolist() == [0, 1.5, 0, 2]


def test_labels_come_from_the_vertices_unless_they_repeat():
    assert loaded(gml("", node='label "Zo&#235; {}"')).labels[0] == "Zoë 1"
    assert loaded(gml("", node='label "same"')).labels == (1, 2, 3, 4, 5)
    assert loaded('*Vertices 2\n1 "Ann Lee" 0.1 0.2\n2 "007"\n*Edges\n1 2\n').labels == ("Ann Lee", "007")


def test_a_graphml_default_weighs_the_edges_without_data():
    key = '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2.5</default></key>'
    assert pairs_of(loaded(graphml('<edge source="1" target="2"/>', key))) == pairs([(1, 2, 2.5)])


def test_several_attributes_need_a_choice():
    text = gml("cost {} time 1")
    with pytest.raises(InputError, match=r"'cost' or 'time'.*`weight="):
        loaded(text)
    assert pairs_of(loaded(text, weight="cost")) == pairs(WEIGHTED)


def test_vertex_weights_are_used_only_with_diagonal():
    text = FILES["vertex weights.graph"][0]
    assert "vertex weights set aside" in loaded(text, "a.graph").summary()
    assert loaded(text, "a.graph", diagonal=True).data.diagonal().tolist() == [9] * 5
    assert loaded("p edge 2 1\nn 2 6\ne 1 2\n", diagonal=True).data.tolist() == [[1, 1], [1, 6]]


@pytest.mark.parametrize("name", ["edge.clq", "kcluster.dat", "biqmac", "pattern.mtx"])
def test_a_count_that_the_body_contradicts_needs_a_flag(name):
    text, edges = FILES[name]
    short = text[: text.rstrip().rindex("\n")]
    with pytest.raises(InputError, match=r"promises 4 .* has 3; `ignore_counts=True`"):
        loaded(short, name)
    assert pairs_of(loaded(short, name, ignore_counts=True)) == pairs(edges[:-1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.graph", "3 2\n2 3\n1\n2\n", "line 2 joins 1 to 3, but 3 does not list 1"),
        ("a.graph", "2 1\n2\n3\n", "line 3: the header allows vertices from 1 to 2, got 3"),
        ("a.graph", "2 1 1\n2 5\n1 6\n", "line 2 is 5.0.*line 3 is 6.0.*`symmetrize="),
        ("a.clq", "p edge 2 1\ne 1 3\n", "line 2: the header allows vertices from 1 to 2"),
        ("a.clq", "e 1 2\n", "line 1 must be the problem line"),
        ("a.mtx", f"{MARKET} real symmetric\n2 2 1\n2 1 1,5\n", "line 3 is not an entry"),
        ("a.mtx", f"{MARKET} real general\n2 2 2\n2 1 1\n1 2 4\n", "`symmetrize="),
        ("a.mtx", f"{MARKET} complex symmetric\n2 2 1\n2 1 1 1\n", "complex"),
        ("a.mtx", f"{MARKET} real general\n2 2 2\n2 1 1\n2 1 4\n", "`symmetrize="),
        ("a.mtx", f"{MARKET} pattern symmetric\n%2 2 1\n2 1\n", "must give the rows, the columns"),
        ("a.mtx", "2 2 1\n2 1\n", "line 1 must be a banner"),
        ("a.net", "*Vertices 2\n*Edges\n1 2 heavy\n", "line 3: 'heavy' is not a number"),
        ("a.net", "*Vertices 3\n*Arcs\n1 2\n2 1\n2 3\n", "2 and 3 on line 5.*`symmetrize="),
        ("a.gml", gml("weight {}").replace("weight 7", ""), "3 and 4 is blank"),
        ("a.gml", gml("")[:-3], "not readable as GML"),
        ("a.graphml", graphml("")[:-9], "not readable as GraphML"),
        ("a.txt", "4 3\n1 2\n2 3\n3 4\n", "line 1 could be a header or an edge"),
        ("a.gz", gzip.compress(b"1 2\n" * 99)[:-9], "not readable as gzip"),
    ],
    ids=range(18),
)
def test_damage_is_named(name, text, message):
    with pytest.raises(InputError, match=message):
        loaded(text, name)


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, MATRIX),
        saved(np.save, np.asfortranarray(MATRIX, dtype=">f4")),
        saved(np.save, np.triu(MATRIX)),
        saved(np.savez_compressed, adjacency=MATRIX, classes=np.arange(5)),
        saved(scipy.sparse.save_npz, scipy.sparse.csr_array(MATRIX)),
        saved(scipy.sparse.save_npz, scipy.sparse.coo_matrix(np.tril(MATRIX))),
    ],
    ids=range(6),
)
def test_arrays(content):
    assert np.array_equal(loaded(content).data, MATRIX)


def test_a_pickle_is_never_loaded():
    with pytest.raises(InputError, match="allow_pickle"):
        loaded(saved(np.save, MATRIX.astype(object) * 10**30))


def test_an_archive_of_several_matrices_needs_a_choice():
    content = saved(np.savez, one=MATRIX, two=2 * MATRIX, features=np.ones((5, 2)))
    with pytest.raises(InputError, match=r"'one' or 'two'; choose with `weight=NAME`$"):
        loaded(content)
    assert np.array_equal(loaded(content, weight="two").data, 2 * MATRIX)
    assert np.array_equal(loaded(saved(np.savez, MATRIX), weight="none").data, MATRIX > 0)


SPARSE = scipy.sparse.csc_array(MATRIX.astype(float))


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"A": MATRIX, "n": 5, "title": "ties", "classes": np.ones((5, 2))}, {}),
        ({"A": SPARSE}, {"do_compression": True}),
        ({"A": SPARSE}, {"format": "4"}),
        ({"Problem": {"name": "a/b", "A": SPARSE, "Zeros": 0 * SPARSE, "aux": {"x": np.eye(5)}}}, {}),
    ],
    ids=range(4),
)
def test_matlab(variables, options):
    contents = loaded(saved(scipy.io.savemat, variables, **options), "a.mat")
    assert (contents.labels, pairs_of(contents)) == ((1, 2, 3, 4, 5), pairs(WEIGHTED))


def test_matlab_files_that_are_refused():
    def edited(variables, old, new):
        content = saved(scipy.io.savemat, variables)
        old, new = (struct.pack(f"{len(words)}I", *words) for words in (old, new))
        assert content.count(old) == 1
        return content.replace(old, new)

    plain = saved(scipy.io.savemat, {"A": MATRIX})
    promise = zlib.compress(struct.pack("II", 14, 1 << 30))
    cells = {"s": {"c": np.full((2, 3), "x", dtype=object)}}
    for content, message in [
        (plain[:124] + b"\0\2IM" + bytes(400), r"7\.3 are not read; save it again with .*-v7"),
        (b"# Created by Octave 9\n", "Octave"),
        (plain[:-20], "cut short"),
        (plain[:128] + struct.pack("II", 15, len(promise)) + promise, "expands to more than"),
        (edited({"s": {"A": MATRIX}}, (8, 5, 5), (8, 10**5, 10**5)), "limit of 10,000"),
        (edited({"A": SPARSE}, (8, 5, 5), (8, 10**9, 5)), "no variable is a square"),
        (edited(cells, (8, 2, 3), (8, 2, 10**9)), "ends before its array"),
        (edited({"A": MATRIX, "t": "x"}, (6, 8, 14), (6, 8, 0x80E)), "lacks its values"),
        (edited({"A": MATRIX}, (12, 200), (99, 200)), "unknown type 99"),
        (edited({"A": SPARSE}, (32, 1, 2), (32, 1, 77)), "not readable as a sparse matrix"),
        (saved(scipy.io.savemat, {"A": MATRIX, "B": MATRIX}), "'A' or 'B'; choose with `weight="),
        (saved(scipy.io.savemat, {"A": np.ones((5, 2))}), "no variable is a square matrix"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(content, "a.mat")
