"""Where a table starts, and what its header says."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from exactml.base.wording import counted, listed, quoted
from exactml.errors import InputError
from exactml.formats.numerals import is_number, is_text
from exactml.formats.tables.table import SPACES, Row, Table
from exactml.formats.weight_choice import counts_rows, whole_numbers

PREAMBLE = 12  # rows that may stand above a header
_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("source", "destination"))
_MORE_ENDS = (("origin", "destination"), ("tail", "head"), ("row", "col"), ("row", "column"))
_LETTERS = (("u", "v"), ("i", "j"))
_FILLER = re.compile(r"[\W_]|node|vertex|id$|name$")


def named_ends(cells: Sequence[str]) -> tuple[int, int] | None:
    """The columns of an edge's ends, if the names say so beyond doubt: Source and Target, FromNodeId, …"""
    return _find(cells, _ENDS + _MORE_ENDS)


def likely_ends(cells: Sequence[str]) -> tuple[int, int] | None:
    """As `named_ends`, with the names that vertices have too: u and v, gene1 and gene2, Team A and Team B."""
    stems = [re.sub(r"[\W_]", "", cell.casefold())[:-1] for cell in cells[:50]]
    twins = [(stem + one, stem + two) for stem in stems if stem for one, two in ("12", "ab", "01")]
    return named_ends(cells) or _find(cells, _LETTERS) or _find(cells, twins, re.compile(r"[\W_]"))


def column_positions(wanted: Sequence[str], names: Sequence[str]) -> tuple[int, int]:
    """The two columns that the user has given, by name or number."""
    position = {str(at + 1): at for at in range(len(names))}
    position |= {name.casefold(): at for at, name in enumerate(names)}
    one, two = (position.get(str(name).strip().casefold()) for name in wanted)
    if one is None or two is None or one == two:
        raise InputError(f"columns must be two of {listed(names, 10)}, got {listed(wanted)}")
    return one, two


def counts_up(names: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether these are the numbers that pandas or R gives to columns without names."""
    return any(all(name == str(at) for at, name in enumerate(names, start)) for start in starts)


def recurs(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether any of these cells is also among the first two of one of the rows, as a vertex would be."""
    return not {cell for row in rows for cell in row.cells[:2]}.isdisjoint(filter(None, cells))


def below_titles(table: Table) -> list[Row]:
    """The first rows of the table itself, from its header if it has one."""
    rows = table.head
    for index, top in enumerate(rows[: 0 if table.source.reading.header is False else PREAMBLE]):
        if _lacks_corner(table, top, rows[index + 1 :]):
            skip(table, rows[:index])
            return [top._replace(cells=["", *top.cells], width=top.width + 1), *rows[index + 1 :]]
    start = 1 if _states_size(rows) else _named_header(rows)
    if start is None:
        start = max(_titles(table), _wordy_header(rows))
    skip(table, rows[:start])
    return rows[start:]


def skip(table: Table, rows: Sequence[Row]) -> None:
    if rows:
        text = quoted(" ".join(rows[0].cells).strip())
        table.source.notes.append(f"{counted(len(rows), 'line')} above the table skipped ({text})")


def _find(
    cells: Sequence[str], pairs: Sequence[tuple[str, str]], filler: re.Pattern[str] = _FILLER
) -> tuple[int, int] | None:
    keys = [filler.sub("", cell.casefold()) for cell in cells[:50]]
    found = ((keys.index(one), keys.index(two)) for one, two in pairs if one in keys and two in keys)
    return next(found, None)


def _lacks_corner(table: Table, top: Row, below: list[Row]) -> bool:
    """Whether this is R's header, which has no cell above the row names. Those it quotes, or counts."""
    firsts = [row.cells[0] for row in below]
    if len(top.cells) < 2 or {row.width for row in below} != {top.width + 1} or len({*firsts}) < len(firsts):
        return False
    if not all(map(is_text, top.cells[:50])) or recurs(top.cells[:1], below):
        return False
    if table.source.reading.columns and {*map(str, table.source.reading.columns)} == {"2", "3"}:
        return True
    numbers = whole_numbers(firsts)
    if table.data.startswith(b'"', top.offset) and table.data.startswith(b'"', below[0].offset) and numbers:
        return True
    if not numbers or (table.delimiter == SPACES and not likely_ends(top.cells)):  # it may be a title
        return False
    if counts_rows(numbers):
        return True
    raise InputError(
        f"line {top.line} names one column too few; add the name or, if the first column numbers the rows, "
        'give `columns="2,3"`'
    )


def _states_size(rows: list[Row]) -> bool:
    """Whether the first row is only the n of a matrix, with rows too long to be edges."""
    return len(rows) > 1 and (n := len(rows[1].cells)) > 4 and rows[0].cells == [str(n)]


def _named_header(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows[:PREAMBLE]):
        ends, below = named_ends(row.cells), rows[index + 1 :]
        if ends and not any(map(is_number, row.cells)) and not recurs([row.cells[at] for at in ends], below):
            if any(above.cells == row.cells or recurs(above.cells[:2], below) for above in rows[:index]):
                raise InputError(f"line {row.line} is a header, but there are edges above it")
            return index
    return None


def _titles(table: Table) -> int:
    """Count the leading rows that are one piece of text, which spaces may have cut into words."""
    rows = table.head
    usual = Counter(len(row.cells) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    for index, (row, following) in enumerate(pairwise(rows[: PREAMBLE + 1])):
        cells, below = row.cells, rows[index + 1 :]
        title = len(cells) == 1
        if table.delimiter == SPACES and not title:
            numbered = all(is_number(other.cells[0]) for other in below[len(below) // 2 :])
            wordy = not any(map(is_number, cells[:50]))
            apart = following.line > row.line + 1 and below[-1].line - following.line < len(below)
            title = (numbered or wordy) and len(cells) != usual and (numbered or apart)
        if not title or not is_text(cells[0]) or recurs(cells[:1], below):
            return index
    return 0


def _wordy_header(rows: list[Row]) -> int:
    """Find a full row of words with numbers below it, and nothing above it that could be data."""
    width = max(len(row.cells) for row in rows[len(rows) // 2 :])
    start = 0
    for index, (row, following) in enumerate(pairwise(rows[: PREAMBLE + 1])):
        numbers, full = any(map(is_number, row.cells[:50])), len(row.cells) >= width
        if (numbers and (full or is_number(row.cells[0]))) or recurs(row.cells[:1], rows[index + 1 :]):
            break
        if full and all(row.cells[1:]) and any(map(is_number, following.cells[:50])):
            start = index
    return start
