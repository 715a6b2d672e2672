"""Rows in aligned columns."""

from collections.abc import Sequence

from exactml.cli.terminal import say


def say_table(rows: Sequence[Sequence[str]], left: Sequence[str] = ()) -> None:
    """The first row names the columns. Those named in `left` are text, and one with no values is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = [
        [(str.ljust if column[0] in left else str.rjust)(cell, max(map(len, column))) for cell in column]
        for column in columns
    ]
    for cells in zip(*padded, strict=True):
        say("  ".join(cells).rstrip())


def cell(value: object, form: str = "") -> str:
    return "" if value is None else format(value, form)
