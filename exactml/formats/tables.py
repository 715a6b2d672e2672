"""Text and spreadsheets: whether a table is a benchmark file, a matrix or an edge list."""

from dataclasses import replace

from exactml.errors import InputError
from exactml.formats.benchmarks import read_counted
from exactml.formats.contents import Contents
from exactml.formats.edge_tables import read_edge_table
from exactml.formats.grid import SPACES, Grid
from exactml.formats.headers import below_titles
from exactml.formats.matrix_tables import labelled_layout, plain_layout, read_matrix_table
from exactml.formats.source import Source
from exactml.formats.spreadsheets import sheet_text


def read_table(source: Source) -> Contents:
    reading = source.reading
    if source.zipped or reading.format == "xlsx":
        grid, form = Grid(source, sheet_text(source).encode(), "\t"), "xlsx"
    else:
        grid = Grid(source, source.utf8, "\t" if reading.format == "tsv" else None)
        form = {SPACES: "text", "\t": "TSV"}.get(grid.delimiter, "CSV")
    benchmark = reading.format if reading.format in ("kcluster", "mdplib", "biqmac") else None
    undecided = reading.format is None and reading.header is None and form in ("text", "TSV")
    if (benchmark or undecided) and (contents := read_counted(grid, benchmark)):
        return contents
    edges = reading.format == "edges"
    if edges or not (layout := labelled_layout(grid)):
        rows = below_titles(grid)
        layout = None if edges else plain_layout(grid, rows)
    if layout is None and reading.format == "matrix":
        raise InputError("the table has a header but no rows")
    contents = read_matrix_table(grid, layout) if layout else read_edge_table(grid, rows)
    return replace(contents, format=f"{form} {contents.format}")
