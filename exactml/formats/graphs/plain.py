"""JSON that is no instance: a matrix or a list of edges, as R, JavaScript, pandas and networkx write them."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from exactml.base.arrays import Floats
from exactml.base.labels import checked_labels
from exactml.base.wording import listed, naming, parsing
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.graphs.attributes import Edge, Vertex, from_attributes, with_ends
from exactml.formats.labels import typed_labels
from exactml.formats.matrix import from_matrix
from exactml.formats.native.data import read_json
from exactml.formats.numerals import is_fraction, is_text, is_whole, to_weight
from exactml.formats.source import Source
from exactml.formats.tables.headers import column_positions, likely_ends, named_ends
from exactml.formats.tables.matrices import in_row_order

_DATA = {"matrix": "matrix", "adjacency": "matrix", "edges": "edges", "links": "edges", "data": None}
_VERTICES = ("nodes", "vertices", "labels", "names")
_ROW = "_row"  # where jsonlite puts a data frame's row names
_EXPECTED = (
    'expected a list of rows or of edges, bare or under "matrix" or "edges", or else an instance file, '
    'with "format": "exactml" and "version": 1'
)


class _Frame(NamedTuple):
    rows: list[list[Any]]
    columns: list[str] | None = None
    names: list[str] | None = None  # of the rows
    ordered: bool = True  # whether the order of the columns is known


def read(source: Source) -> Contents:
    with parsing("JSON"):
        data = json.loads(source.text)
    said, vertices, directed = source.reading.format, None, False
    if isinstance(data, dict):
        if data.get("format") == "exactml" or {"version", "data"} <= data.keys():
            return read_json(source)
        if (key := _key(data, _DATA)) and not _is_frame(data):
            listing, directed = _key(data, _VERTICES), data.get("directed") in (True, [True])
            source.set_aside("key", [name for name in data if name not in (key, listing, "directed")])
            said, vertices, data = _DATA[key.casefold()] or said, data.get(listing), data[key]
    frame = _frame(source, data)
    if said == "matrix" or (said != "edges" and _is_matrix(source, frame)):
        return _matrix(source, frame, vertices)
    edges = _edges(source, frame, directed, said == "edges")
    return from_attributes(
        source, _vertices(_records(source, vertices or []), edges), edges, "JSON edge list"
    )


def _key(data: dict[str, Any], wanted: Any) -> str | None:
    keys = [key for key, value in data.items() if key.casefold() in wanted and isinstance(value, list | dict)]
    if len(keys) > 1:
        raise InputError(f"the keys {listed(keys)} serve one purpose; keep only one of them")
    return keys[0] if keys else None


def _is_frame(data: dict[str, Any]) -> bool:
    """Whether the keys are those of a table, which may well have a column called data."""
    if data.keys() == {"columns", "index", "data"}:
        return True
    return all(isinstance(it, list) and it and not isinstance(it[0], list | dict) for it in data.values())


def _frame(source: Source, data: Any) -> _Frame:
    """A table from a list of lists, a list of records, or columns that are lists or have keys."""
    match data:
        case {"columns": list(columns), "index": list(index), "data": list(rows)} if _all(list, rows):
            data = [dict(zip(map(_text, columns), row, strict=False)) for row in rows]
            data = [record | {_ROW: name} for record, name in zip(data, index, strict=False)]
        case dict() if data and _all(list, data.values()) and len({*map(len, data.values())}) == 1:
            data = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
        case dict() if data and _all(dict, data.values()):
            index = [*dict.fromkeys(name for column in data.values() for name in column)]
            source.check_listed(len(index) * len(data))
            data = [{key: it.get(name) for key, it in data.items()} | {_ROW: name} for name in index]
    if isinstance(data, list) and _all(list, data):
        top = list(map(_text, data[0])) if data else []
        header = named_ends(top) if source.reading.header is None else source.reading.header
        return _Frame(data[1:], top) if header else _Frame(data)
    if not isinstance(data, list) or not _all(dict, data):
        raise InputError(_EXPECTED)
    # jsonlite leaves out what is NA, so only the fullest record can be trusted for the order of the columns.
    keys = dict.fromkeys(key for record in (max(data, key=len), *data) for key in record)
    columns = [key for key in keys if key != _ROW]
    source.check_expanded(len(data) * len(columns))
    names = [_text(record.get(_ROW)) for record in data] if _ROW in keys else None
    rows = [[record.get(key) for key in columns] for record in data]
    return _Frame(rows, columns, names, ordered=max(map(len, data)) == len(keys))


def _all(kind: type, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _text(value: Any) -> str:
    """jsonlite puts a lone value in a list, and d3 replaces the ends of a link by its nodes."""
    match value:
        case str():
            return value
        case [inner] | {"id": inner} if not isinstance(inner, list | dict):
            return _text(inner)
        case list():
            return str(tuple(value))
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))  # so that 3.0 and 3 are one vertex
    return "" if value is None else str(value)


def _is_matrix(source: Source, frame: _Frame) -> bool:
    rows, columns, names, _ = frame
    if source.reading.columns or (columns and named_ends(columns)):
        return False
    if any(len(row) != len(rows) for row in rows) or len(rows) < 2:
        return False
    cells = [list(map(_text, row)) for row in rows[:4]]
    if any(is_text(cell) for row in cells for cell in row):
        return False
    if len(rows) > 3 or not all(is_whole(cell) for row in cells for cell in row[:2]):
        return True
    if names and {*names} == {*(columns or ())} and any(map(is_text, names)):
        return True
    raise InputError(
        f'the {len(rows)} rows could be a matrix or a list of edges; put them under the key "matrix" or '
        '"edges", or give `format="matrix"` or `format="edges"`'
    )


def _matrix(source: Source, frame: _Frame, vertices: Any) -> Contents:
    rows, columns, names, ordered = frame
    source.check_dense(n := len(rows))
    if not n:
        raise InputError("the matrix has no rows")
    for place, row in enumerate(rows, 1):
        if len(row) != n:
            raise InputError(f"a matrix must be square, but row {place:,} of {n:,} has {len(row):,} entries")
    values = np.array([_numbers(source, row, place) for place, row in enumerate(rows, 1)])
    if vertices is not None:
        names = [it.get("id") or it.get("name") or it.get("label", "") for it in _records(source, vertices)]
    if not names and not ordered:
        raise InputError(f'no record shows the order of the columns; name each row under "{_ROW}"')
    labels = checked_labels(typed_labels(names or columns or []) or range(n), n)
    if names and columns:
        values = in_row_order(values, labels, columns)
    return from_matrix(source, "JSON matrix", values, labels)


def _numbers(source: Source, row: list[Any], place: int) -> Floats:
    with naming(f"row {place:,}"):
        if {*map(type, row)} <= {int, float}:
            with parsing("numbers"):
                if np.abs(floats := np.array(row, dtype=float)).max() < 2**53:
                    return floats
        return np.array([to_weight(_text(cell), source.reading.decimal_mark()) for cell in row])


def _edges(source: Source, frame: _Frame, directed: bool, meant: bool) -> list[Edge]:
    """`meant` says that the file or the user has called them edges."""
    rows, columns = frame[:2]
    ends, edges = _ends(source, columns or ["1", "2", "3"], bool(columns)), []
    for place, row in enumerate(rows, 1):
        if len(row) not in ((len(columns),) if columns else (2, 3)):
            raise InputError(
                f"the list is no square matrix, and as an edge its row {place:,} has {len(row):,} entries"
            )
        cells = row if columns or len(row) == 3 else [*row, 1]
        tail, head = (_text(cells[at]) for at in ends)
        if not tail or not head:
            raise InputError(f"edge {place:,} does not name both of its ends")
        if not meant and float in (type(cells[at]) for at in ends) and any(map(is_fraction, (tail, head))):
            raise InputError(
                f"the list is no square matrix, and {listed([tail, head])} do not look like vertices; "
                'if they are, give `format="edges"`'
            )
        rest = {columns[at] if columns else "weight": it for at, it in enumerate(cells) if at not in ends}
        if not columns and isinstance(rest["weight"], dict):  # as in networkx's G.edges(data=True)
            rest = rest["weight"]
        edges.append(Edge(tail, head, directed, {key: _text(value) for key, value in rest.items()}))
    return edges


def _ends(source: Source, columns: list[str], named: bool) -> Sequence[int]:
    if wanted := source.reading.columns:
        return column_positions(wanted, columns)
    if ends := likely_ends(columns) if named and len(columns) != 2 else (0, 1):
        return ends
    raise InputError(
        f"the records are no square matrix, and which of the keys {listed(columns, 10)} hold the ends of an "
        "edge is not clear; name them with `columns=FIRST,SECOND`"
    )


def _records(source: Source, vertices: Any) -> list[dict[str, str]]:
    if isinstance(vertices, list) and not any(isinstance(vertex, dict) for vertex in vertices):
        return [{"name": _text(vertex)} for vertex in vertices]
    rows, columns = _frame(source, vertices)[:2]
    return [dict(zip(columns or (), map(_text, row), strict=False)) for row in rows]


def _vertices(records: list[dict[str, str]], edges: list[Edge]) -> list[Vertex]:
    """Edges name the listed vertices by id, by name or, as in d3, by position."""
    used = with_ends([], edges)
    ends = {vertex.id for vertex in used}
    numbered = all(re.fullmatch("-?[0-9]{1,18}", end) for end in ends)
    if not records:
        return sorted(used, key=lambda vertex: int(vertex.id)) if numbered else used
    names = [record.get("name", "") for record in records]
    if "id" in records[0]:
        ids = [record.pop("id", "") for record in records]
    elif not numbered or ends <= {*names} or all(map(is_whole, names)):
        ids = names
    elif ("0" in ends) != (str(len(records)) in ends):
        ids = [str(place + ("0" not in ends)) for place in range(len(records))]
    else:
        raise InputError('the edges could number the vertices from 0 or from 1; give each vertex an "id"')
    return list(map(Vertex, ids, records))
