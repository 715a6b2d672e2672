"""A user's array, sparse matrix, data frame or graph as observations."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from exactml.base.arrays import Labels
from exactml.base.labels import checked_labels
from exactml.errors import InputError
from exactml.models.observations import Observations, name_pair
from exactml.weights import Dense, Sparse
from exactml.weights.adapters import is_sparse, labelled_weights, unpack
from exactml.weights.numbers import exact_floats


def read_observations(
    data: Any, labels: Iterable[Hashable] | None, weight: str | None, diagonal: bool
) -> tuple[Observations, Labels]:
    """Observations and their labels. The diagonal is kept if it is informative, and is 0 otherwise."""
    if isinstance(data, Observations):
        n = data.pairs.n
        kept = data if diagonal or not data.diagonal.any() else Observations(data.pairs, np.zeros(n))
        return kept, checked_labels(range(n) if labels is None else labels, n)
    array, own_labels = unpack(np.ma.getdata(data) if np.ma.isMaskedArray(data) else data, weight)
    n = array.shape[0]
    if isinstance(array, np.ndarray) or not is_sparse(n, array.nnz):
        array, absent = _dense_gaps(array, np.ma.getmask(data))
    else:
        array, absent = _sparse_gaps(array)
    pairs, names = labelled_weights(array, own_labels if labels is None else labels)
    own = exact_floats(array.diagonal(), "data") if diagonal else np.zeros(n)
    if absent is None:
        return Observations(pairs, own), names
    rows, columns = (absent > absent.T).nonzero()
    if len(rows):
        raise InputError(f"{name_pair(rows[0], columns[0], names)} is missing in only one of its two places")
    own[absent.diagonal() & diagonal] = np.nan
    if isinstance(pairs, Dense):
        pairs.dense[absent & ~np.eye(n, dtype=bool)] = np.nan
        return Observations(pairs, own), names
    gaps = absent.tocoo()
    gaps.data = np.where(gaps.data & (gaps.row != gaps.col), np.nan, 0.0)
    return Observations(Sparse(pairs.rows + gaps), own), names


def _dense_gaps(array: Any, masked: Any) -> tuple[Any, Any]:
    """The array with 0 for what is absent, and a mark on each such entry if there is one."""
    if not isinstance(array, np.ndarray):
        array = array.toarray()
    if array.dtype.kind == "O":
        array = exact_floats(array, "data")
    absent = (np.isnan(array) if array.dtype.kind == "f" else np.zeros(array.shape, dtype=bool)) | masked
    return (np.where(absent, np.zeros((), array.dtype), array), absent) if absent.any() else (array, None)


def _sparse_gaps(rows: Any) -> tuple[Any, Any]:
    if rows.dtype.kind != "f" or not (absent := np.isnan(rows.data)).any():
        return rows, None
    places = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    filled = np.where(absent, np.zeros((), rows.dtype), rows.data)
    return type(rows)((filled, *places), rows.shape), type(rows)((absent, *places), rows.shape)
