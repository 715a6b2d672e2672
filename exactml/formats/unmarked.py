"""Text and spreadsheets that bear no mark of what they hold: a benchmark file, a matrix or an edge list."""

import re
from contextlib import suppress
from copy import copy
from dataclasses import replace

from exactml.base.arguments import MAX_VERTICES
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.graphs import metis
from exactml.formats.graphs.counted import BENCHMARKS, COUNT, read_counted
from exactml.formats.graphs.lgl import may_be_lgl
from exactml.formats.reading import Reading
from exactml.formats.registry import FORMATS
from exactml.formats.source import Source
from exactml.formats.tables.edges import read_edge_table
from exactml.formats.tables.headers import below_titles
from exactml.formats.tables.matrices import labelled_layout, plain_layout, read_matrix_table
from exactml.formats.tables.parquet import parquet_text
from exactml.formats.tables.snap import declares_edges
from exactml.formats.tables.spreadsheets import sheet_text
from exactml.formats.tables.table import SPACES, Table

_TUPLE = r'\((?:[^()"\n]++|\([^()"\n]*+\))*+\)'  # a vertex as networkx writes it, unquoted: (0, 1)
_TUPLE_ENDS = rf"(?m)^({_TUPLE})([ ,])({_TUPLE})(?=[ ,]|$)"


def read_parquet(source: Source) -> Contents:
    source.reading = replace(source.reading, header=True)
    return _read(Table(source, parquet_text(source), "\t"), "Parquet")


def read(source: Source) -> Contents:
    reading = source.reading
    if source.zipped or reading.format == "xlsx":
        return _read(Table(source, sheet_text(source).encode(), "\t"), "xlsx")
    text, opening = source.utf8, source.opening
    if reading.format in ("matrix", "edges") and re.match(FORMATS["json"].opening, opening):
        return FORMATS["json"].read(source)
    if reading.format is None and reading.comments is None and may_be_lgl(opening):
        raise InputError(
            'the lines with # could be vertices or comments; give `format="lgl"` or `comments=True`'
        )
    if re.search(_TUPLE_ENDS, opening):
        text = re.sub(_TUPLE_ENDS, r'"\1"\2"\3"', source.text).encode()
    table = Table(source, text, "\t" if reading.format == "tsv" else None)
    form = {SPACES: "text", "\t": "TSV"}.get(table.delimiter, "CSV")
    benchmark = reading.format if reading.format in BENCHMARKS else None
    undecided = reading.format is None and reading.header is None and not declares_edges(table.comments)
    if (undecided := undecided and form != "CSV") and _is_metis(table):
        return metis.read(source)
    return ((benchmark or undecided) and read_counted(table, benchmark)) or _read(table, form)


def _is_metis(table: Table) -> bool:
    """Whether a table passes every check on a METIS file: the counts, and each edge under both its ends."""
    (n, *rest), source = table.head[0].cells, copy(table.source)
    source.reading, source.notes = Reading(max_vertices=source.reading.max_vertices), []
    if COUNT.fullmatch(n) and int(n) <= MAX_VERTICES and rest and table.head[1:]:
        with suppress(InputError):
            return bool(metis.read(source))
    return False


def _read(table: Table, form: str) -> Contents:
    said, columns = table.source.reading.format, table.source.reading.columns
    edges = said == "edges" or (said != "matrix" and (columns or declares_edges(table.comments)))
    if edges or not (layout := labelled_layout(table)):
        rows = below_titles(table)
        layout = None if edges else plain_layout(table, rows)
    if layout is None and said == "matrix":
        raise InputError("the table has a header but no rows")
    contents = read_matrix_table(table, layout) if layout else read_edge_table(table, rows)
    return replace(contents, format=f"{form} {contents.format}")
