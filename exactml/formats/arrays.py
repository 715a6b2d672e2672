"""numpy's .npy and .npz, scipy's sparse .npz, and Matrix Market."""

import io
import math
import re
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from exactml.errors import InputError, check_size
from exactml.formats.assemble import check_count, choose_weight, from_edges, from_matrix
from exactml.formats.contents import Contents
from exactml.formats.source import Source
from exactml.formats.text import parsing, quoted
from exactml.matrices import exact_floats

_REAL = r"(?i:[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf))"
_BLANK_LINE = re.compile(r"\n(?=[ \t]*+\n)")
_MARKET_VALUES = {"real": [_REAL], "double": [_REAL], "integer": [r"[+-]?\d++"], "pattern": []}


def read_npy(source: Source) -> Contents:
    return _numbered(source, _array(io.BytesIO(source.data), len(source.data)), "NumPy array")


def member(source: Source, name: str) -> NDArray[Any]:
    """One array of an .npz archive."""
    with parsing("an .npz archive"), source.archive.open(f"{name}.npy") as stream:
        return _array(stream, source.archive.getinfo(f"{name}.npy").file_size)


def members(source: Source) -> list[str]:
    return [name.removesuffix(".npy") for name in source.archive.namelist() if name.endswith(".npy")]


def read_npz(source: Source) -> Contents:
    arrays = {name: member(source, name) for name in members(source)}
    if arrays.keys() >= {"format", "shape", "data"}:
        import scipy.sparse

        with parsing("a sparse matrix"):
            check_size(int(arrays["shape"].max()))
            matrix = scipy.sparse.load_npz(io.BytesIO(source.data))
            if hasattr(matrix, "check_format"):  # an index out of range would otherwise corrupt memory
                matrix.check_format(full_check=True)
        return _numbered(source, matrix, "SciPy sparse matrix")
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    name = choose_weight(source, matrices, [name for name in arrays if name not in matrices], "array")
    if name is None:
        raise InputError("the archive holds no matrix")
    return _numbered(source, arrays[name], "NumPy array")


def read_matrix_market(source: Source) -> Contents:
    import scipy.io

    text = source.text.strip() + "\n"
    with parsing("Matrix Market"):
        n, columns, stated, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(text.encode()))
    check_size(max(n, columns))
    if field not in _MARKET_VALUES or symmetry == "skew-symmetric":
        raise InputError(f"a {field} {symmetry} matrix cannot hold the weights of pairs")
    if n != columns or n == 0:
        raise InputError(f"weights must be a square matrix, got shape {n, columns}")
    sizes = re.search(r"^[ \t]*\d.*\n", text, re.MULTILINE)
    assert sizes is not None
    fields = [r"\d++"] * 2 * (layout == "coordinate") + _MARKET_VALUES[field]
    # scipy reads a line as far as it can and ignores the rest, so that 1,5 would become 1.
    entry = r"[ \t]++".join(fields)
    if bad := re.compile(rf"\n(?![ \t]*+(?:{entry})?[ \t]*+$)(.*)", re.MULTILINE).search(
        text, sizes.end() - 1
    ):
        line = text.count("\n", 0, bad.end()) + 1
        raise InputError(f"line {line} is not an entry of a {field} matrix: {quoted(bad[1])}")
    found = text.count("\n", sizes.end()) - len(_BLANK_LINE.findall(text, sizes.end() - 1))
    if layout == "coordinate":
        check_count(source, stated, found, "entries")
        text = f"{text[: sizes.start()]}{n} {n} {found}\n{text[sizes.end() :]}"
    elif found != (needed := n * n if symmetry == "general" else n * (n + 1) // 2):
        raise InputError(f"the matrix needs {needed:,} entries, but the file has {found:,}")
    with parsing("Matrix Market"):
        matrix = scipy.io.mmread(io.BytesIO(text.encode()))
    labels = tuple(range(1, n + 1))
    if layout == "array" or symmetry == "general":
        return Contents(from_matrix(source, matrix, labels), labels, "Matrix Market")
    once = matrix.row >= matrix.col  # scipy has mirrored each entry, and would add up a pair given twice
    weights = exact_floats(matrix.data[once], "weights") if found else None
    data = from_edges(source, labels, (matrix.row[once], matrix.col[once]), weights)
    return Contents(data, labels, "Matrix Market")


def _array(stream: IO[bytes], size: int) -> NDArray[Any]:
    with parsing("a NumPy array"):
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        if len(shape) == 2 and shape[0] == shape[1]:
            check_size(shape[0])
        if math.prod(shape) * max(dtype.itemsize, 1) > size:
            raise InputError(f"the file ends before its array of shape {shape} does")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _numbered(source: Source, matrix: Any, name: str) -> Contents:
    data = from_matrix(source, matrix)
    return Contents(data, tuple(range(len(data))), name)
