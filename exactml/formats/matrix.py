"""A matrix, dense or sparse, as any reader finds it, into `Contents`.

Triangles, asymmetry, blanks and the diagonal are settled here, and so alike in every format.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Labels
from exactml.base.wording import counted, parsing, quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.source import Source
from exactml.weights import Dense, Sparse
from exactml.weights.adapters import is_sparse, labelled_weights, unpack
from exactml.weights.numbers import check_finite, exact_floats

SYMMETRIZE = "`symmetrize=sum|mean|max`"


def from_matrix(source: Source, name: str, array: Any, labels: Labels | int = 0) -> Contents:
    """`array` has NaN for a blank, and may be changed. One triangle may stand for both.

    `labels` may be just the number of the first vertex.
    """
    source.release()
    array = _floats(source, array)
    n, dense = array.shape[0], isinstance(array, np.ndarray)
    names = range(labels, labels + n) if isinstance(labels, int) else labels
    unused = None
    if not source.reading.diagonal:
        if np.nan_to_num(array.diagonal()).any():
            source.notes.append("diagonal set aside")
            unused = array.diagonal().astype(float)
        if dense:
            np.fill_diagonal(array, 0)
        else:
            array.data[_rows(array) == array.indices] = 0
    array, one_triangle = _from_one_triangle(source, array)

    def place(entry: Any) -> str:
        row, column = divmod(entry, n) if dense else (_rows(array)[entry], array.indices[entry])
        return f"row {quoted(names[int(row)])} and column {quoted(names[int(column)])}"

    if dense:
        array = filled(source, array, place)
    else:
        array.data = filled(source, array.data, place)
    diagonal = array.diagonal().astype(float)
    array, absent = _without_gaps(array)
    if (how := source.reading.symmetrize) and not one_triangle:
        array = array.astype(float, copy=False)
        check_finite(array, names)
        if how == "max":
            array = np.maximum(array, array.T) if dense else array.maximum(array.T)
        else:
            array = (array + array.T) / (1 + (how == "mean"))
        source.notes.append(f"symmetrized by {how}")
    try:
        pairs, names = labelled_weights(array, names)
    except InputError as error:
        advice = f"; combine them with {SYMMETRIZE}" if "must be symmetric" in str(error) else ""
        raise type(error)(f"{error}{advice}") from None
    source.check_edges(n, len(pairs.values) // 2)
    if isinstance(absent, np.ndarray):
        np.fill_diagonal(absent, False)
        pairs.values[absent] = np.nan
    elif absent is not None:
        absent.data = np.where(_rows(absent) == absent.indices, 0, np.nan)
        pairs = Sparse(pairs.rows + absent)
    if source.reading.weight == "none":
        source.notes.append("weights set aside")
        pairs, diagonal = pairs.with_values(np.abs(np.sign(pairs.values))), np.abs(np.sign(diagonal))
    return Contents(pairs, diagonal, names, name, unused_diagonal=unused)


def from_upper(name: str, values: Floats, labels: Labels) -> Contents:
    """`values` are the entries above the diagonal, row after row, and are taken as they are."""
    upper = np.zeros((n := len(labels), n))
    upper[~np.tri(n, dtype=bool)] = values
    return Contents(Dense(mirrored(upper)), np.zeros(n), labels, name)


def filled(source: Source, values: NDArray[Any], place: Callable[[Any], str]) -> NDArray[Any]:
    """With what the user says that a blank stands for. `place` names an entry, for an error."""
    if not (blank := np.isnan(values)).any():
        return values
    if (value := source.reading.blank_value()) is None:
        raise InputError(
            f"the weight of {place(blank.argmax())} is blank or NaN; say what it stands for with "
            '`blank=NUMBER` or, under a model, `blank="missing"`'
        )
    if not np.isnan(value):
        source.notes.append(f"{counted(int(blank.sum()), 'blank')} read as {value:g}")
    return np.where(blank, np.float64(value), values)


def mirrored(matrix: NDArray[Any], block: int = 256) -> NDArray[Any]:
    """Copy the upper triangle onto the lower, in place, and a strip at a time to stay in cache."""
    for start in range(0, len(matrix), block):
        strip, rest = slice(start, start + block), slice(start + block, None)
        corner = matrix[strip, strip]
        corner[...] = np.where(np.tri(len(corner), k=-1, dtype=bool), corner.T, corner)
        matrix[rest, strip] = matrix[strip, rest].T
    return matrix


def _floats(source: Source, given: Any) -> Any:
    """A square array of floats or, if the matrix is large and has few entries, a `csr_array` of them."""
    dense = isinstance(given, np.ndarray)
    (source.check_dense if dense else source.check_size)(max(given.shape) if given.ndim == 2 else 0)
    if hasattr(given, "check_format"):  # an index out of range would corrupt memory
        with parsing("a sparse matrix"):
            given.check_format(full_check=True)
    array, _ = unpack(given)
    inexact = array.dtype.kind != "f" or array.dtype.itemsize > 8
    if not dense:
        if is_sparse(array.shape[0], array.nnz):
            array.data = exact_floats(array.data, "weights") if inexact else array.data
            return array
        array = array.toarray()
    return exact_floats(array, "weights") if inexact else np.require(array, requirements="W")


def _without_gaps(array: Any) -> tuple[Any, Any]:
    """Fill each NaN from its other place, or else with 0. Then the pair is missing, and is marked."""
    dense = isinstance(array, np.ndarray)
    if not (blank := np.isnan(array if dense else array.data)).any():
        return array, None
    if dense:
        array = np.where(blank, array.T, array)
        array[absent := blank & blank.T] = 0
        return array, absent
    array.data[blank] = 0
    marks = type(array)((blank, array.indices, array.indptr), shape=array.shape)
    return array + marks.multiply(array.T), marks.multiply(marks.T)


def _rows(array: Any) -> NDArray[np.int32]:
    """The row of each entry that a `csr_array` stores."""
    return np.repeat(np.arange(array.shape[0], dtype=np.int32), np.diff(array.indptr))


def _from_one_triangle(source: Source, array: Any) -> tuple[Any, bool]:
    """Mirror a matrix with one triangle all blank or all zero. Under `symmetrize`, a zero is a weight."""
    empties: list[Any] = [] if source.reading.symmetrize else [np.logical_not]
    if dense := isinstance(array, np.ndarray):
        values, below = array, np.tri(len(array), k=-1, dtype=bool)
        above, empties = below.T, [np.isnan, *empties]
    else:
        values, below, above = array.data, (rows := _rows(array)) > array.indices, rows < array.indices
    for empty in empties:
        used = ~empty(values)
        if (lower := (used & below).any()) != (used & above).any():
            source.notes.append("one triangle, mirrored")
            if dense:
                return np.where(below == lower, array, array.T), True
            strict = np.where(below | above, values, 0), array.indices, array.indptr
            return array + type(array)(strict, shape=array.shape).T, True
    return array, False
