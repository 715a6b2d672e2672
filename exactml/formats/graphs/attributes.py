"""Graphs whose vertices and edges have named attributes, to and from labels and weights.

Every value stays text until it is chosen as the weight, so that an unused one can never stop the reading.
"""

import io
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactml.base.arrays import Floats, Labels
from exactml.base.wording import naming, quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.edge_list import Edges, from_edges
from exactml.formats.labels import typed_labels
from exactml.formats.numerals import is_quantity, to_weight
from exactml.formats.source import Source
from exactml.formats.weight_choice import choose_weight

TRUE = ("true", "1")


class Vertex(NamedTuple):
    id: str
    attributes: dict[str, str]


class Edge(NamedTuple):
    tail: str
    head: str
    directed: bool
    attributes: dict[str, str]


def from_attributes(source: Source, vertices: Sequence[Vertex], edges: Sequence[Edge], name: str) -> Contents:
    source.check_size(len(vertices))
    position: dict[str, int] = {}
    for index, vertex in enumerate(vertices):
        if position.setdefault(vertex.id, index) != index:
            raise InputError(f"two vertices have the id {quoted(vertex.id)}")
    try:
        tails = np.array([position[edge.tail] for edge in edges], dtype=int)
        heads = np.array([position[edge.head] for edge in edges], dtype=int)
    except KeyError as error:
        raise InputError(f"an edge ends at {quoted(error.args[0])}, which is no vertex's id") from None
    found = Edges(_labels(source, vertices), tails, heads, _weights(source, edges))
    return from_edges(source, name, found, np.array([edge.directed for edge in edges], dtype=bool))


def with_ends(vertices: list[Vertex], edges: Sequence[Edge]) -> list[Vertex]:
    """Add the vertices that only an edge names."""
    declared = {vertex.id for vertex in vertices}
    ends = dict.fromkeys(end for edge in edges for end in (edge.tail, edge.head))
    return vertices + [Vertex(end, {}) for end in ends if end not in declared]


def by_name(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """An attribute with several values, as over time, is a list of them, and so not a number."""
    if len(named := dict(pairs)) < len(pairs):
        values: dict[str, dict[str, None]] = {}
        for name, text in pairs:
            values.setdefault(name, {})[text] = None
        return {name: "; ".join(texts) for name, texts in values.items()}
    return named


def _weights(source: Source, edges: Sequence[Edge]) -> Floats | None:
    values: dict[str, list[str]] = {}
    for edge in edges:
        for key, text in edge.attributes.items():
            values.setdefault(key, []).append(text.strip())
    candidates = [key for key in values if any(map(is_quantity, values[key]))]
    others = [key for key in values if key not in candidates]
    for key in candidates:
        if {*values[key]} in ({"0"}, {"0", "1"}):  # as GML has to spell a Boolean
            values[key] = ["false"]
    name = choose_weight(source, values, candidates, others, "edge attribute")
    if name is None:
        return None
    mark = source.reading.decimal_mark()
    with naming(f"the edge attribute {quoted(name)}"):
        return np.array([to_weight(edge.attributes.get(name, ""), mark) for edge in edges])


def _labels(source: Source, vertices: Sequence[Vertex]) -> Labels:
    """The vertices' labels or names if they tell all of them apart, and otherwise their ids."""
    unused = list(dict.fromkeys(name for vertex in vertices for name in vertex.attributes))
    ids = [vertex.id for vertex in vertices]
    labels: list[Hashable] = typed_labels(ids)
    for key in [key for key in ("label", "name") if key in unused]:
        unused.remove(key)
        names = typed_labels([text for vertex in vertices if (text := vertex.attributes.get(key))])
        if len(set(names)) == len(ids):
            labels = names
            break
        source.notes.append(f"{key}s repeat or are absent, so they are set aside")
    source.set_aside("vertex attribute", unused)
    return tuple(labels if len(set(labels)) == len(ids) else ids)


def node_names(labels: Labels, name: str) -> list[str]:
    """The labels as text, if the format, one of GRAPHS, can hold them and tell them apart."""
    counts = Counter(names := list(map(str, labels)))
    for label in names:
        if counts[label] > 1:
            raise InputError(
                f"a .{name} file, whose labels are all text, cannot hold the label {quoted(label)}"
            )
        if name != "gml" and min(label, default=" ") < " ":
            raise InputError(
                f"{'GraphML' if name == 'graphml' else 'GEXF'} cannot hold the label {quoted(label)}"
            )
    return names


def as_graph(
    contents: Contents, name: str, columns: dict[str, list[float]] | None = None, about: Any = ()
) -> bytes:
    """`columns` are attributes of the vertices, and `about` those of the graph."""
    import networkx as nx

    contents.check_objects(f".{name}")
    graph, labels = nx.Graph(**dict(about)), node_names(contents.labels, name)
    graph.add_nodes_from(labels)
    for column, values in (columns or {}).items():
        nx.set_node_attributes(graph, dict(zip(labels, values, strict=True)), column)
    edges = zip(*(part.tolist() for part in contents.edges()), strict=True)
    graph.add_weighted_edges_from((labels[tail], labels[head], weight) for tail, head, weight in edges)
    getattr(nx, f"write_{name}")(graph, buffer := io.BytesIO())
    # Without GEXF's date, the same graph always gives the same bytes.
    return re.sub(rb'<meta lastmodifieddate="[^"]*"', b"<meta", buffer.getvalue(), count=1)
