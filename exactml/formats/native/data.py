"""The data of an instance file, as JSON and as .npz."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import BLOCK, Floats
from exactml.base.wording import parsing, quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.edge_list import Edges, from_edges
from exactml.formats.graphs.arrays import member, members, read_arrays
from exactml.formats.labels import plain_label, plain_labels
from exactml.formats.matrix import from_matrix, from_upper
from exactml.formats.native.document import Data, Number, described, header, read_document, vertices
from exactml.formats.source import Source
from exactml.weights import Sparse
from exactml.weights.numbers import exact_floats

_HEADER = "exactml"  # the array that holds an archive's JSON header
_OPENING = re.compile(rb'\s*\{\s*"format":\s*"exactml"')
_SPARSE = 0.2  # below this share of non-zero pairs, a list of edges is the shorter form


def read_any_json(source: Source) -> Contents:
    """A file that begins as ours do is not parsed just to find out what it is."""
    if _OPENING.match(source.utf8):
        return read_json(source)
    from exactml.formats.graphs import plain

    return plain.read(source)


def read_json(source: Source) -> Contents:
    document = read_document(source, source.text)
    given, name = document.data or Data(), "JSON instance"
    if sum(form is not None for form in (given.matrix, given.upper, given.edges)) != 1:
        raise InputError('"data" must have exactly one of "matrix", "upper" and "edges"')
    if given.edges is not None:
        labels = vertices(source, document, None)
        position = {label: index for index, label in enumerate(labels)}
        try:
            ends = np.array([position[plain_label(end)] for edge in given.edges for end in edge[:2]], int)
        except KeyError as error:
            raise InputError(f'"edges" has {quoted(error.args[0])}, which is not a vertex') from None
        with parsing("the weights of edges"):
            weights = msgspec.convert([edge[2] if edge[2:] else 1 for edge in given.edges], list[Number])
        contents = from_edges(source, name, Edges(labels, ends[::2], ends[1::2], _floats(weights)))
    elif given.upper is not None:
        source.check_dense(len(labels := vertices(source, document, len(given.upper) + 1)))
        contents = from_upper(name, _rows(given.upper, range(len(labels) - 1, 0, -1), "upper"), labels)
    else:
        assert given.matrix is not None
        source.check_dense(n := len(labels := vertices(source, document, len(given.matrix))))
        contents = from_matrix(source, name, _rows(given.matrix, [n] * n, "matrix").reshape(n, n), labels)
    if given.diagonal is not None:
        contents = replace(contents, diagonal=_vector(_floats(given.diagonal), len(labels), "diagonal"))
    return described(contents, document)


def read_npz(source: Source) -> Contents:
    if _HEADER not in members(source):
        return read_arrays(source)
    document = read_document(source, member(source, _HEADER).tobytes())
    arrays = {name: member(source, name) for name in members(source) if name != _HEADER}
    if arrays.keys() - {"diagonal"} not in ({"upper"}, {"edges", "values"}) or document.data:
        raise InputError('the archive must hold either "upper", or "edges" and "values"')
    n = len(labels := vertices(source, document, None))
    if "upper" in arrays:
        source.check_dense(n)
        contents = from_upper("npz instance", _vector(arrays["upper"], n * (n - 1) // 2, "upper"), labels)
    else:
        ends = arrays["edges"]
        if ends.dtype.kind not in "iu" or ends.shape[1:] != (2,) or ((ends < 0) | (ends >= n)).any():
            raise InputError(f'"edges" must hold pairs of positions from 0 to {n - 1}')
        weights = _vector(arrays.pop("values"), len(ends), "values")
        tails, heads = ends = arrays.pop("edges").T.astype(np.int32)
        contents = from_edges(source, "npz instance", Edges(labels, tails, heads, weights))
    if "diagonal" in arrays:
        contents = replace(contents, diagonal=_vector(arrays["diagonal"], n, "diagonal"))
    return described(contents, document)


def encode(contents: Contents, name: str) -> bytes:
    return as_json(contents) if name == "json" else as_archive(contents)


def as_json(contents: Contents) -> bytes:
    """One key a line, and one row of the data a line."""
    arrays, labels = _arrays(contents), plain_labels(contents.labels)
    if "upper" in arrays:
        form = "upper"
        starts = np.cumsum(np.arange(len(labels) - 1, 0, -1))
        rows = [msgspec.json.encode(row.tolist()) for row in np.split(arrays["upper"], starts)[:-1]]
    else:
        contents.check_objects("JSON")
        form, rows = "edges", list(_edge_rows(labels, arrays["edges"], arrays["values"]))
    data = [b'"%s": [\n%s\n]' % (form.encode(), b",\n".join(rows))]
    if "diagonal" in arrays:
        data.insert(0, b'"diagonal": ' + msgspec.json.encode(arrays["diagonal"].tolist()))
    lines = [f'"{key}": {_dumps(value)}'.encode() for key, value in header(contents).items()]
    return b'{\n%s,\n"data": {%s}\n}\n' % (b",\n".join(lines), b",\n".join(data))


def as_archive(contents: Contents) -> bytes:
    arrays: dict[str, Any] = _arrays(contents)
    # Noise would only be slower to read, and a large graph takes ten times as long to compress as to write.
    plain = ("upper" in arrays and arrays["upper"].dtype.kind == "f") or len(contents.labels) > MAX_DENSE
    arrays[_HEADER] = np.frombuffer(_dumps(header(contents)).encode(), dtype=np.uint8)
    (np.savez if plain else np.savez_compressed)(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def _edge_rows(labels: tuple[Any, ...], ends: NDArray[Any], values: NDArray[Any]) -> Iterator[bytes]:
    """The lines of some edges at a time."""
    names, weighted = np.fromiter(labels, object, len(labels)), (values != 1).any()
    for start in range(0, len(values), BLOCK):
        columns = names[ends[start : start + BLOCK].T].tolist()
        if weighted:
            columns.append(values[start : start + BLOCK].tolist())
        yield b",\n".join(map(msgspec.json.encode, zip(*columns, strict=True)))


def _floats(values: list[Number]) -> Floats:
    with parsing("numbers"):
        floats = np.array(values, dtype=float)
    if (large := np.flatnonzero(np.abs(floats) >= 2**53)).size:
        exact_floats(np.array([values[index] for index in large], dtype=object), "weights")
    return floats


def _rows(rows: list[list[Number]], lengths: Any, name: str) -> Floats:
    for index, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        if len(row) != length:
            need = "a square matrix" if name == "matrix" else "the triangle"
            raise InputError(f'row {index} of "{name}" has {len(row)} numbers, where {need} needs {length}')
    return _floats(list(chain.from_iterable(rows)))


def _vector(array: NDArray[Any], length: int, name: str) -> Floats:
    if array.shape != (length,):
        raise InputError(f'"{name}" must hold {length:,} numbers, got shape {array.shape}')
    return exact_floats(array, f'"{name}"') if length else np.zeros(0)


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=np.generic.item)


def _arrays(contents: Contents) -> dict[str, NDArray[Any]]:
    """The data in its shorter form. In a matrix, zero means the bits of +0.0, so that -0.0 survives."""
    pairs = contents.pairs

    def as_edges(tails: NDArray[Any], heads: NDArray[Any], values: Floats) -> dict[str, NDArray[Any]]:
        ends = np.array([tails, heads], np.uint16 if pairs.n <= 1 << 16 else np.uint32)
        return {"edges": ends.T, "values": _narrow(values)}

    if isinstance(pairs, Sparse):
        arrays = as_edges(*pairs.edges())
    else:
        above = ~np.tri(pairs.n, dtype=bool)
        stored = above & (pairs.dense.view(np.int64) != 0)
        if np.count_nonzero(stored) < _SPARSE * np.count_nonzero(above):
            tails, heads = np.nonzero(stored)
            arrays = as_edges(tails, heads, pairs.dense[stored])
        else:
            arrays = {"upper": _narrow(pairs.dense[above])}
    if contents.diagonal.view(np.int64).any():
        arrays["diagonal"] = _narrow(contents.diagonal)
    return arrays


def _narrow(values: Floats) -> NDArray[Any]:
    """The narrowest integers that give these floats back bit for bit, if any do."""
    if (largest := np.abs(values).max(initial=0)) < 2**53:
        whole = values.astype(np.min_scalar_type(-int(largest) - 1))
        if np.array_equal(whole.astype(float).view(np.int64), values.view(np.int64)):
            return whole
    return values
