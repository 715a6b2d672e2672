"""GML, GraphML and networkx's own edge lists, through networkx."""

import io
import re
import warnings
from collections.abc import Hashable
from numbers import Real
from typing import Any
from xml.etree import ElementTree

import networkx as nx
import numpy as np

from exactml.errors import InputError, check_size
from exactml.formats.assemble import choose_weight, from_edges, typed_labels
from exactml.formats.cells import is_number, to_number
from exactml.formats.contents import Contents
from exactml.formats.source import Source
from exactml.formats.text import naming, parsing, quoted
from exactml.matrices import exact_floats

# Strings and comments come first in the pattern, so that nothing inside them is touched.
_GML_REPAIRS = re.compile(r'"[^"]*"|#.*|(\bgraph\s*\[)|(?<=\s)([+-]?\d++)(?=[eE][+-]?\d)')
_GML_NODE = re.compile(r"node\s*+\[\s*+id\s")


def read_gml(source: Source) -> Contents:
    def repaired(match: re.Match[str]) -> str:
        # networkx refuses a repeated edge outside a multigraph, and reads 1e-3 as 1 and an attribute e.
        return match[0] + (" multigraph 1 " if match[1] else ".0" if match[2] else "")

    check_size(len(_GML_NODE.findall(source.text)))
    with parsing("GML"):
        graph = nx.parse_gml(_GML_REPAIRS.sub(repaired, source.text), label=None)
    return _from_graph(source, graph, "GML")


def read_graphml(source: Source) -> Contents:
    if "<!ENTITY" in source.text:
        raise InputError("the file declares XML entities, which can expand without limit")
    with parsing("GraphML"), warnings.catch_warnings(action="ignore"):
        tags = [element.tag.rpartition("}")[2] for element in ElementTree.fromstring(source.text).iter()]
        check_size(tags.count("node"))
        graph = nx.parse_graphml(source.text, force_multigraph=True)
    if graph.number_of_edges() < tags.count("edge") or len(graph) < tags.count("node"):
        raise InputError("the file has several graphs, nested graphs or repeated ids; save one plain graph")
    return _from_graph(source, graph, "GraphML")


def read_networkx(source: Source) -> Contents:
    """Lines such as `a b {'weight': 2}`."""
    lines = [line.strip() for line in io.StringIO(source.text) if line.strip() and not line.startswith("# ")]
    if short := [line for line in lines if len(line.split(None, 1)) < 2]:
        raise InputError(f"the line {quoted(short[0])} does not name both ends of an edge")
    with parsing("a networkx edge list"):
        graph = nx.parse_edgelist(lines, comments=None, create_using=nx.MultiGraph)
    return _from_graph(source, graph, "networkx edge list")


def _from_graph(source: Source, graph: Any, name: str) -> Contents:
    check_size(len(graph))
    labels = _labels(source, graph)
    position = {node: index for index, node in enumerate(graph)}
    defaults = graph.graph.get("edge_default") if name == "GraphML" else {}
    edges = [(position[tail], position[head], defaults | data) for tail, head, data in graph.edges(data=True)]
    numeric: dict[str, bool] = {}
    for _, _, data in edges:
        for key, value in data.items():
            numeric[key] = numeric.get(key) or isinstance(value, Real) or is_number(str(value))
    numeric.pop("id", None)
    candidates = [key for key in numeric if numeric[key]]
    key = choose_weight(source, candidates, [key for key in numeric if not numeric[key]], "edge attribute")
    weights = None
    if key is not None:
        with naming(f"the edge attribute {quoted(key)}"):
            given = [data.get(key, "") for _, _, data in edges]
            numbers = [value if isinstance(value, Real) else to_number(str(value), None) for value in given]
            weights = exact_floats(np.array(numbers, dtype=object), "weights")
    tails, heads = (np.array([edge[end] for edge in edges], dtype=int) for end in (0, 1))
    return Contents(
        from_edges(source, labels, (tails, heads), weights, None, graph.is_directed()), labels, name
    )


def _labels(source: Source, graph: Any) -> tuple[Hashable, ...]:
    """The vertices' labels or names if they tell all of them apart, and otherwise their ids."""
    for key in ("label", "name"):
        names = [data[key] for _, data in graph.nodes(data=True) if key in data]
        labels = typed_labels(list(map(str, names)))
        if len(set(labels)) == len(graph):
            return tuple(labels)
        if names:
            source.notes.append(f"{key}s repeat or are absent, so they are set aside")
    ids = list(map(str, graph))
    labels = typed_labels(ids)
    return tuple(labels if len(set(labels)) == len(ids) else graph)
