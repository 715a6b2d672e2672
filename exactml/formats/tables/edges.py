"""Tables with one edge a row."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Mask
from exactml.base.wording import counted, listed, quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.edge_list import Edges, from_edges
from exactml.formats.labels import label_cells
from exactml.formats.lines import edge_lines, joined
from exactml.formats.numerals import is_blank, is_fraction, is_number, is_text, is_whole, plain_numbers
from exactml.formats.source import Source
from exactml.formats.tables.body import Body
from exactml.formats.tables.headers import column_positions, counts_up, likely_ends, named_ends, recurs
from exactml.formats.tables.snap import as_declared, declared_columns
from exactml.formats.tables.spreadsheets import DELIMITERS, as_table, check_sheet, marked, table_lines
from exactml.formats.tables.table import SPACES, Row, Table
from exactml.formats.weight_choice import MEASURES, choose_weight, doubt, is_id

_DAMAGED_NUMBER = re.compile(r"[-+.]?\d|#[A-Z/0]+[!?]")  # 2.5x or #DIV/0!, which name no column


def read_edge_table(table: Table, rows: list[Row]) -> Contents:
    edges = as_declared(table.source, table.comments, _edges(table, rows))
    _note_labels(table.source, edges.labels)
    return from_edges(table.source, "edge list", edges)


def encode(contents: Contents, form: str) -> bytes:
    labels, edges = label_cells(contents.labels), contents.edges()
    # A loop of weight 0 keeps an isolated vertex, for any program that reads the list.
    alone = np.flatnonzero(~_touched(len(labels), *edges[:2]))
    header, parts = ("source", "target", "weight"), (edges, (alone, alone, np.zeros(len(alone))))
    if form == "xlsx":
        check_sheet(1 + len(edges[0]) + len(alone))
        rows = (row for *ends, weights in parts for row in zip(*ends, plain_numbers(weights), strict=True))
        return as_table(
            [header, *((labels[tail], labels[head], weight) for tail, head, weight in rows)], form
        )
    names = [line[:-1] for line in table_lines(zip(labels), form)]
    pattern = DELIMITERS[form].join(["%s"] * 3) + "\n"
    lines = (edge_lines(pattern, part, names, '""') for part in parts)
    return marked(joined(table_lines([header], form), *lines))


def _touched(n: int, tails: NDArray[Any], heads: NDArray[Any]) -> Mask:
    touched = np.zeros(n, dtype=bool)
    touched[tails] = touched[heads] = True
    return touched


def _edges(table: Table, rows: list[Row]) -> Edges:
    source = table.source
    header, rows = _header(table, rows)
    if not rows:
        raise InputError("the table has a header but no edges")
    width = max(len(header), 2, *(len(row.cells) for row in rows))
    columns = [[row.cells[at] for row in rows if row.cells[at:] and row.cells[at]] for at in range(width)]
    names = [name or str(at + 1) for at, name in enumerate([*header, *[""] * (width - len(header))])]
    if (wanted := str(source.reading.weight)) not in names and wanted in map(str, range(1, width + 1)):
        names[int(wanted) - 1] = wanted
    ends = _ends(table, rows[0], header, names, columns)
    body = Body(table, rows[0], ends, width)
    # Under a header, a column without a name holds row numbers if it comes first, and nothing otherwise.
    others = [at for at in range(width) if at not in ends and (not header or any(header[at : at + 1]))]
    body.check_blank([at for at in range(1, body.width) if at not in (*ends, *others)])
    labels, (tails, heads) = body.names(ends)
    if (
        header and isinstance(labels[0] if labels else 0, str) and all(names[at] in labels for at in ends)
    ):  # as in files that were joined end to end
        again = (tails == labels.index(names[ends[0]])) & (heads == labels.index(names[ends[1]]))
        if again.any():
            raise InputError(f"line {body.line(int(again.argmax()))} repeats the header; remove it")
    others = [at for at in others if body.frame[at].notna().any() or names[at].casefold() in MEASURES]
    numeric = [at for at in others if not header or _has_digits(columns[at])]
    # Row numbers that were shuffled show only in the whole column.
    unique = [at for at in numeric if _distinct(columns[at]) and body.frame[at].dtype.kind == "i"]
    values: dict[str, Any] = {names[at]: columns[at] for at in numeric}
    values |= {
        names[at]: column for at in unique if np.diff(np.sort(column := body.frame[at].to_numpy())).all()
    }
    wordy = [names[at] for at in others if at not in numeric]
    chosen = choose_weight(source, values, [names[at] for at in numeric], wordy, "column")
    weights = None
    if chosen is not None:
        at = next(at for at in others if names[at] == chosen)
        cut = table.delimiter == SPACES and not header  # the column may be the rest of a name
        advice = "; put names with spaces in quotes, or else" if cut else ";"
        weights = body.numbers([at], f'{advice} `weight="none"` reads the edges without weights')[:, 0]

    edges = Edges(labels, tails, heads, weights, body.line)
    return _whole_edges(body, edges) if min(tails.min(), heads.min()) < 0 else edges


def _note_labels(source: Source, labels: Any) -> None:
    """Labels stay as typed, but a gap in the ids may be a vertex, and Bob and BOB may be one."""
    if isinstance(labels[0], int):
        if labels[-1] != labels[0] + len(labels) - 1:
            source.notes.append("unused ids are not vertices")
        return
    first: dict[str, str] = {}
    for label in labels:
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        if first.setdefault(key, label) != label:
            source.notes.append(f"similar names are separate vertices ({listed([first[key], label])})")
            return


def _header(table: Table, rows: list[Row]) -> tuple[list[str], list[Row]]:
    top, below = rows[0], rows[1:]
    said = table.source.reading.header
    if not said and is_number(top.cells[0]) and (names := declared_columns(table.comments, len(top.cells))):
        return names, rows
    if not (_is_header(table, top, below) if said is None else said):
        comment: list[str] = next(table.split(table.comments[-1:]), [])
        return (comment if len(comment) == len(top.cells) and likely_ends(comment) else []), rows
    return top.cells if len(top.cells) > 1 else [], below


def _is_header(table: Table, top: Row, below: list[Row]) -> bool:
    cells = top.cells
    ends = likely_ends(cells)
    known = recurs(cells[:2] if ends is None else [cells[at] for at in ends], below)
    numbered = bool(below) and all(is_whole(cell) for row in below for cell in row.cells[:2])
    worded = all(map(is_text, cells[:2]))
    if not any(map(is_number, cells)):
        weighted = any(
            is_text(cell)
            and not _DAMAGED_NUMBER.match(cell)
            and any(is_number(other) for row in below for other in row.cells[at : at + 1])
            for at, cell in enumerate(cells[2:50], 2)
        )
        if (ends and weighted) or (not known and (named_ends(cells) or numbered or weighted or not cells[0])):
            return True
        if known or not below:
            return False
        if not table.complete and {*cells[:2]} & {*Body(table, below[0], (0, 1)).names((0, 1))[0]}:
            return False
        if ends and not any(likely_ends(row.cells) or _same_style(cells, row.cells) for row in below):
            return True
    elif not cells[0] and (counts_up(cells[1:], [0]) or (cells[-1] == "0" and not known)):
        return True
    elif len(cells) > 1 and not (numbered and worded) and not _may_be_numbering(cells, below, known):
        return False
    raise InputError(
        f"line {top.line} ({listed(cells)}) could be a header or data; "
        "say which with `header=True` or `header=False`"
    )


def _may_be_numbering(cells: list[str], below: list[Row], known: bool) -> bool:
    """Whether a row stands out from the edges as 0,1,2 or level_0,level_1,0 would, from pandas."""
    if not below:
        return False
    if not counts_up(cells, [0]):
        return cells[2:] == ["0"] and all(map(is_text, cells[:2])) and not known
    return any(
        all(row.cells[at:] and not is_whole(row.cells[at]) for row in below) for at in range(len(cells[:3]))
    )


def _same_style(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two rows differ in their numbering alone, as node1,node2 and node3,node4 do."""
    return cells[0][:-1] == others[0][:-1]


def _ends(
    table: Table, top: Row, header: list[str], names: list[str], columns: list[list[str]]
) -> tuple[int, int]:
    reading = table.source.reading
    keys = [name.casefold() for name in names]
    if reading.columns:
        return column_positions(reading.columns, names)
    if ends := likely_ends(header) or (header[:2] == ["", ""] and columns[0] and (0, 1)):  # as pandas stacks
        return ends
    weight = (*MEASURES, str(reading.weight).casefold())
    free = [
        at for at, key in enumerate(keys) if not header or (any(header[at : at + 1]) and key not in weight)
    ]
    # pandas, on reading its own row numbers back, calls them Unnamed: 0.
    free = [at for at in free if not (keys[at].startswith("unnamed: ") and doubt("X", columns[at]))]
    if len(free) < 2 or not columns[free[1]]:
        raise InputError("an edge list needs two columns of vertices")
    first, second = (columns[at] for at in free[:2])
    if reading.format != "edges" and any(map(is_fraction, first + second)) and all(map(is_number, second)):
        raise InputError(
            "the table is not a square matrix, and its first two columns do not look like vertices; "
            'if they are, give `format="edges"`'
        )
    wordy = reading.weight is None and any(columns[at] and not _has_digits(columns[at]) for at in free[2:])
    cells = [columns[at] for at in free[:3]]
    if free[2:] and not table.complete and _distinct(first) and table.data.count(b"\n") < 2 * MAX_DENSE:
        frame = Body(table, top, free[:3]).frame  # shuffled row numbers show only in the whole column
        cells = [frame[at].dropna().astype(str).tolist() for at in free[:3]]
    if free[2:] and (wordy or _may_precede_ends([names[at] for at in free], cells)):
        raise InputError(
            f"which of the columns {listed(names, 10)} hold the vertices is not clear; "
            "name them with `columns=FIRST,SECOND`"
        )
    if header:
        table.source.notes.append(f"edges from {quoted(names[free[0]])} to {quoted(names[free[1]])}")
    return free[0], free[1]


def _may_precede_ends(names: list[str], columns: list[list[str]]) -> bool:
    """Whether the first of three columns could number or date the edges, with their ends in the other two."""
    first, second, third = columns[:3]
    if not third or any(map(is_fraction, third)):
        return False
    if names[0].startswith("Unnamed: ") or (is_id(names[0]) and is_id(names[1]) == is_id(names[2])):
        return _distinct(first) or not is_id(names[0])
    if (kind := doubt(names[0], first)) != "row numbers":
        return kind not in (None, doubt(names[1], second))  # large ids look like times at both ends
    # The tails of a path or a cycle count up too, but then its heads are those numbers again.
    return first == second or not _distinct(second) or len({*second} - {*first}) > 1


def _distinct(cells: list[str]) -> bool:
    return len({*cells}) == len(cells)


def _has_digits(cells: list[str]) -> bool:
    """Whether a column is meant as numbers, however badly some are written."""
    filled = [cell for cell in cells if not is_blank(cell)]
    return 2 * sum(is_number(cell) or bool(re.search(r"\d", cell)) for cell in filled) >= len(filled)


def _whole_edges(body: Body, edges: Edges) -> Edges:
    """The rows that are edges. A name on its own declares an isolated vertex; any other gap is damage."""
    labels, tails, heads, weights, _ = edges
    whole = (tails >= 0) & (heads >= 0)
    used = _touched(len(labels) + 1, tails[whole], heads[whole])  # the last place is that of a blank
    alone = (tails >= 0) & ~used[tails] & (True if weights is None else np.isnan(weights))
    numbers = np.array([isinstance(label, int) or is_whole(str(label)) for label in labels] + [False])
    if numbers[used].all():  # among numbered vertices, words are a footer
        alone &= numbers[tails]
    if (broken := ~whole & ~alone).any():
        raise InputError(f"line {body.line(int(broken.argmax()))} does not name both ends of an edge")
    names = [labels[index] for index in np.unique(tails[~whole]).tolist()]
    body.table.source.notes.append(
        f"{counted(len(names), 'vertex', 'vertices')} listed alone ({listed(names)})"
    )
    return edges.only(np.flatnonzero(whole))
