"""Tables with a row and a column for each vertex."""

import re
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats
from exactml.base.wording import quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.labels import label_cells, tidy, typed_labels
from exactml.formats.matrix import from_matrix
from exactml.formats.numerals import is_blank, is_number, is_text, is_whole, plain_numbers
from exactml.formats.tables.body import Body
from exactml.formats.tables.headers import PREAMBLE, counts_up, likely_ends, named_ends, skip
from exactml.formats.tables.spreadsheets import as_table
from exactml.formats.tables.table import HEAD, Row, Table

_TOTALS = ("total", "totals", "grand total", "sum", "all")


class Layout(NamedTuple):
    columns: list[str] | None  # their names, if there is a header
    named_rows: bool
    first: Row


def labelled_layout(table: Table) -> Layout | None:
    """Find a row whose names come again down the first column, with numbers beside them."""
    said = table.source.reading.header
    for index, top in enumerate(table.head[: 0 if said is False else PREAMBLE]):
        below, above = table.head[index + 1 :], table.head[index - 1].cells
        if index and len(above) == len(top.cells) and (is_number(above[-1]) or named_ends(above)):
            break  # that was data or the header of edges, not a title
        firsts = {_folded(row.cells[0]) for row in below}
        names = top.cells if top.cells[0] and _folded(top.cells[0]) in firsts else top.cells[1:]
        widest = max((len(row.cells) for row in below), default=0)
        if (
            2 * len(firsts & {*map(_folded, names)}) <= max(len(below), 2)
            or not _numeric(below, 1)
            or (names is top.cells and widest < len(names) + (len(names) < HEAD - PREAMBLE))
        ):
            continue
        if not said and all(is_number(name) or is_blank(name) for name in top.cells[:50]):
            # The first row of a bare symmetric matrix comes again down its first column, too.
            if top.cells[0] or len({*names}) < len(names) or not all(map(is_whole, names)):
                continue
            if not counts_up(names) and not any(below[0].cells[1:2]):
                raise InputError(
                    f"line {top.line} could be labels or weights; "
                    "say which with `header=True` or `header=False`"
                )
        skip(table, table.head[:index])
        return Layout(names, True, below[0])
    return None


def plain_layout(table: Table, rows: list[Row]) -> Layout | None:
    """Recognise any other matrix by its shape: one that is bare, or has names along one side only."""
    reading, top = table.source.reading, rows[0].cells
    forced = reading.format == "matrix"
    if not forced and (named_ends(top) or reading.weight not in (None, "none")):
        return None
    names = top if top[0] else top[1:]
    numbering = counts_up(names) and len(names) > 2 and _has_rows(table, rows, len(names) + 1)
    wordy = 2 * sum(map(is_text, top[:50])) > len(top[:50]) > 1
    header = (wordy or numbering) if reading.header is None else reading.header
    if not (below := rows[header:]):
        return None
    widest = max(len(row.cells) for row in below)
    named_rows = 2 * sum(is_text(row.cells[0]) for row in below) > len(below)
    named_rows |= header and (not top[0] or widest == len(top) + 1)
    columns = top[1:] if named_rows and widest <= len(top) else top
    n = len(columns) if header else widest - named_rows
    layout = Layout(columns if header else None, named_rows, below[0])
    if forced:
        return layout
    count = len(below) + (not any(row.cells[0] for row in below))
    square = count == n if table.complete else n >= HEAD - PREAMBLE
    if not _numeric(below, named_rows) or not (square or (n > 8 and not header)):
        return None
    if max(widest, len(top)) > 3 or not all(len(row.cells) > 1 for row in below):
        return layout
    if named_rows or (header and likely_ends(top)):
        return None
    if not all(is_whole(cell) for row in below for cell in row.cells[:2]):
        return layout
    cells = [row.cells for row in below]
    if header and not wordy and cells != [list(column) for column in zip(*cells, strict=False)]:
        return None
    raise InputError(
        'the table could be a matrix or an edge list; give `format="matrix"` or `format="edges"`'
    )


def read_matrix_table(table: Table, layout: Layout) -> Contents:
    columns, named_rows, first = layout
    table.source.check_dense(len(columns or first.cells[named_rows:]))
    body = Body(table, first, [0] * named_rows, len(columns or ()) + named_rows)
    values = body.numbers(range(named_rows, body.width))
    if not columns and not named_rows and np.isnan(values[:, 0]).all():
        # Above a blank diagonal, the last row is empty.
        values = np.vstack([values, np.full(body.width, np.nan)])
    n = len(values)
    filled = np.flatnonzero(~np.isnan(values).all(axis=0))
    width = len(columns) if columns else filled.max(initial=-1) + 1
    if width != n and not (named_rows and not columns and width == n - 1):
        raise InputError(f"a matrix must be square, but this one has {n:,} rows and {width:,} columns")
    if filled.max(initial=0) >= n:
        body.check_blank(range(n + named_rows, body.width))
    values = values[:, :n] if values.shape[1] >= n else np.c_[values, np.full(n, np.nan)]
    labels: Sequence[Hashable] = typed_labels(columns) if columns else range(n)
    if named_rows:
        names, (positions,) = body.names([0])
        if positions.min() < 0:
            raise InputError(f"line {body.line(int(positions.argmin()))} has no name in its first column")
        labels = [names[position] for position in positions.tolist()]
        if columns:
            values = in_row_order(values, labels, columns)
    elif not columns:
        _check_triangle(table, values, body.width)
    if str(labels[-1]).casefold() in _TOTALS and np.allclose(np.nansum(values[:-1], axis=0), values[-1]):
        raise InputError(f"the row and column {quoted(labels[-1])} hold totals; remove them")
    return from_matrix(table.source, "matrix", values, labels)


def encode(contents: Contents, form: str) -> bytes:
    data, labels = contents.in_full("a matrix"), label_cells(contents.labels)
    rows = ([label, *plain_numbers(row)] for label, row in zip(labels, data, strict=True))
    return as_table([["vertex", *labels], *rows], form)


def _folded(name: object) -> str:
    return tidy(str(name)).casefold()


def _as_in_r(name: object) -> str:
    """The name as a data frame's column: "3 Cedar" becomes X3.Cedar, and NA gains a full stop."""
    return re.sub(r"\W", ".", re.sub(r"^(?![^\W\d_]|\.\D)", "X", str(name))).rstrip(".")


def _numeric(rows: list[Row], start: int) -> bool:
    cells = [cell for row in rows[:10] for cell in row.cells[start : start + 20]]
    return 3 * sum(map(is_text, cells)) < len(cells)


def _has_rows(table: Table, rows: list[Row], count: int) -> bool:
    lines = re.compile(rb"\S.*").finditer(table.data, rows[0].offset)
    return len(rows if table.complete else list(islice(lines, count + 1))) == count


def in_row_order(values: Floats, labels: Sequence[Hashable], columns: list[str]) -> Floats:
    names = typed_labels(columns)
    if names == list(labels):
        return values
    for key in (str, _folded, _as_in_r):
        position = {key(name): at for at, name in enumerate(names)}
        if len(position) == len(labels) and position.keys() == {*map(key, labels)}:
            return values[:, [position[key(label)] for label in labels]]
    if {*names}.isdisjoint(labels) and counts_up([name.lstrip("VX") for name in columns]):
        return values  # as R and pandas fill a header in
    if stray := [label for label in labels if label not in names]:
        advice = '; if the rows are edges, give `format="edges"`' * (len(stray) == len(labels))
        raise InputError(f"the row {quoted(stray[0])} has no column of that name{advice}")
    raise InputError(f"the column {quoted(next(name for name in names if name not in labels))} has no row")


def _check_triangle(table: Table, values: Floats, width: int) -> None:
    """A bare triangle with its diagonal looks like that of a larger matrix without."""
    reading, n = table.source.reading, len(values)
    if (
        reading.format == "matrix"
        or reading.diagonal
        or n < 2
        or np.isnan(diagonal := values.diagonal()).all()
    ):
        return
    blank = np.isnan(values)
    triangle = not np.tril(~blank, -1).any() or not np.triu(~blank, 1).any()
    if triangle and (width > n or {*diagonal} not in ({0}, {1})):
        raise InputError(
            'the triangle may or may not include the diagonal; if it does, give `format="matrix"`, '
            "and if not, add a diagonal of zeros"
        )
