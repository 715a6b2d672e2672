"""Text as rows of cells: the first few, to see what kind of table it is, and then all of them at speed."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactml.errors import MAX_VERTICES, InputError, check_size
from exactml.formats.assemble import tidy, typed_labels
from exactml.formats.cells import BLANKS, decimal_mark, is_number, to_number
from exactml.formats.source import Source
from exactml.formats.text import parsing, quoted
from exactml.matrices import Floats

HEAD = 60  # rows looked at before the whole is parsed
SPACES = " "  # as a delimiter: any run of spaces and tabs
_MAX_LINE = 1 << 20  # four times a row of the largest matrix at full precision
_COMMENT = re.compile(rb"^[ \t]*+(?:[#%]++(?:[ \t].*)?|```.*)$", re.MULTILINE)  # #python is a name
_CONTENT = re.compile(rb"[^\s,;|]")


class Row(NamedTuple):
    cells: list[str]  # without the blank ones at the end
    width: int  # with them
    line: int
    offset: int


class Grid:
    def __init__(self, source: Source, text: str, delimiter: str | None = None) -> None:
        self.source = source
        self.data = data = text.encode()
        if (last := max(data.rfind(mark) for mark in (b"#", b"%", b"`"))) >= 0:
            end = data.find(b"\n", last) + 1 or len(data)
            self.data = _COMMENT.sub(b"", data[:end]) + memoryview(data)[end:]
        lines = [text[:2000] for text, _, _ in islice(self._lines(), HEAD)]
        self.delimiter = delimiter or _delimiter(lines)
        with parsing("a table"):
            rows = list(islice(self._rows(), HEAD + 1))
        if not rows:
            raise InputError("the file has no data")
        self.head, self.complete = rows[:HEAD], len(rows) <= HEAD
        top = data[:4096].split(b"\n")[: rows[0].line - 1]
        self.comments = [line.decode(errors="ignore").strip(" \t#%") for line in top if line.strip()]

    def split(self, lines: Any) -> Any:
        if self.delimiter == SPACES:
            lines = (line.replace("\t", " ").lstrip(" ") for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def _lines(self) -> Iterator[tuple[str, int, int]]:
        """Each line that is not blank, with its number and its offset."""
        data, number, start, end = self.data, 1, 0, 0
        while found := _CONTENT.search(data, end):
            previous, start = start, data.rfind(b"\n", 0, found.start()) + 1
            end = data.find(b"\n", start) + 1 or len(data)
            number += data.count(b"\n", previous, start)
            if end - start > _MAX_LINE:
                raise InputError(f"line {number} is longer than the limit of {_MAX_LINE >> 20} MiB")
            yield data[start:end].decode(), number, start

    def _rows(self) -> Iterator[Row]:
        places: list[tuple[int, int]] = []  # of the lines of one row: a quoted cell may hold several

        def lines() -> Iterator[str]:
            for text, number, offset in self._lines():
                places.append((number, offset))
                yield text

        for raw in self.split(lines()):
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(cells, len(cells if self.delimiter == SPACES else raw), *places[0])
            places.clear()


class Body:
    """The rows of a grid from `first` on. The columns in `text` are names, and are kept as typed."""

    def __init__(self, grid: Grid, first: Row, text: Sequence[int] = (), width: int = 0) -> None:
        self.grid, self.first = grid, first
        rows = [row for row in grid.head if row.line >= first.line]
        sample = [cell for row in rows for at, cell in enumerate(row.cells[:20]) if at not in text]
        given = {"point": ".", "comma": ",", None: None}[grid.source.reading.decimal]
        self._settled = given or decimal_mark(sample)
        self._mark = self._settled or ("," if grid.delimiter == ";" else ".")
        width = max(width, *(row.width for row in rows), *(at + 1 for at in text))
        # Names that are plain integers parse several times faster as numbers, and lose nothing by it.
        numbered = all(cell.isdecimal() for row in rows for at in text for cell in row.cells[at : at + 1])
        as_typed = not text or not numbered or _pads_numbers(grid.data, first.offset)
        with parsing("a table"):
            frame = self._parsed(width, text, as_typed)
            if not as_typed and any(frame[at].dtype.kind != "i" or frame[at].min() < 0 for at in text):
                frame = self._parsed(width, text, as_typed=True)
        self.frame = frame.dropna(how="all") if frame[0].hasnans else frame
        self.width = frame.shape[1]

    def __len__(self) -> int:
        return len(self.frame)

    def line(self, row: int) -> int:
        """Where a row is in the file. Only errors ask."""
        blank = " \n" if self.grid.delimiter == "\t" else " \t\n"
        lines = enumerate(io.TextIOWrapper(self._stream(), "utf-8"), self.first.line)
        numbers = (number for number, text in lines if text.strip(blank))
        return next(islice(numbers, int(self.frame.index[row]), None), self.first.line)

    def check_blank(self, columns: Sequence[int]) -> None:
        """Refuse values where the table has no column for them."""
        for column in columns:
            if (filled := self.frame[column].notna().to_numpy()).any():
                raise InputError(
                    f"line {self.line(row := int(filled.argmax()))} has more values than the table has "
                    f"columns: {quoted(str(self.frame[column].iloc[row]))} is in column {column + 1}"
                )

    def names(self, columns: Sequence[int]) -> tuple[tuple[Hashable, ...], list[Any]]:
        """The distinct labels in order, and for each column its positions among them, -1 for a blank."""
        codes, distinct = zip(*(_factorized(self.frame[at].to_numpy()) for at in columns), strict=True)
        if (most := max(map(len, distinct))) > 4 * MAX_VERTICES:  # some may be one name, spelt several ways
            check_size(most)
        parts = [list(map(str, part.tolist())) for part in distinct]
        names = [name for name in {name for part in parts for name in part} if tidy(name)]
        for name in names:
            if "\n" in name and self.grid.delimiter in name:
                raise InputError(f"a quotation mark is not closed on its line, at {quoted(name)}")
        typed: dict[str, Any] = dict(zip(names, typed_labels(names), strict=True))
        position = {label: index for index, label in enumerate(sorted(set(typed.values())))}
        check_size(len(position))
        tables = [[position.get(typed.get(name), -1) for name in part] for part in parts]
        return tuple(position), [
            np.array([*table, -1], dtype=np.int16).take(code)
            for table, code in zip(tables, codes, strict=True)
        ]

    def numbers(self, columns: Sequence[int], advice: str = "") -> Floats:
        """These columns as floats, with NaN for a blank."""
        part = self.frame[list(columns)]
        rough = [at for at, dtype in enumerate(part.dtypes) if dtype.kind not in "biuf"]
        if not rough:
            return np.asarray(part.to_numpy(dtype=float))
        cells = part.iloc[:, rough].to_numpy(dtype=object)
        is_text = np.frompyfunc(type, 1, 1)(cells) == np.array(str)
        codes, texts = pd.factorize(cells[is_text])
        values = np.empty(part.shape)
        smooth = np.setdiff1d(np.arange(part.shape[1]), rough)
        values[:, smooth] = part.iloc[:, smooth].to_numpy(dtype=float)
        with parsing("numbers"):
            values[:, rough] = parsed = np.where(is_text, 0.0, cells).astype(float)
        used = (np.isfinite(values) & (values != np.rint(values))).any()
        mark = self._settled or (self._mark if used else decimal_mark(texts))
        found = []
        for code, text in enumerate(texts):
            try:
                found.append(to_number(text, mark, self._mark))
            except InputError as error:
                row, at = np.argwhere(is_text)[(codes == code).argmax()]
                place = f"line {self.line(row)}, column {columns[rough[at]] + 1}"
                raise InputError(f"{place}: {error}{'' if '--' in str(error) else advice}") from None
        parsed[is_text] = np.array(found)[codes]
        values[:, rough] = parsed
        return values

    def _stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.grid.data)
        stream.seek(self.first.offset)
        return stream

    def _parsed(self, width: int, text: Sequence[int], as_typed: bool) -> Any:
        try:
            return self._read_csv(width, text, as_typed)
        except pd.errors.ParserError as error:
            if "fields in line" not in str(error):
                raise
        widest = max(map(len, self.grid.split(io.TextIOWrapper(self._stream(), "utf-8"))))
        return self._read_csv(widest, text, as_typed)

    def _read_csv(self, width: int, text: Sequence[int], as_typed: bool) -> Any:
        data, delimiter = self.grid.data, self.grid.delimiter
        if width > 2 * MAX_VERTICES:
            raise InputError(f"the table has {width:,} columns, and the limit is {MAX_VERTICES:,} vertices")
        if width > 8 and data.count(b"\n") * width > 8 * len(data) + 1_000_000:  # short rows are padded
            raise InputError(f"a row has {width:,} values, but most rows have far fewer")
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                self._stream(),
                sep=r"\s+" if delimiter == SPACES else delimiter,
                header=None,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(text, object) if as_typed else None,  # "category" would make 007 into 7
                keep_default_na=False,
                na_values={column: [""] if column in text else BLANKS for column in range(width)},
                skipinitialspace=True,
                decimal="." if delimiter == "," else self._mark,
            )


def _factorized(column: Any) -> tuple[Any, Any]:
    """The distinct values, and each cell's position among them, -1 for a blank."""
    return pd.factorize(column)


def _pads_numbers(data: bytes, start: int, block: int = 1 << 17) -> bool:
    """Whether a cell from `start` on may be an integer that is not written plainly, such as 007 or +7."""
    if data.find(b"+", start) >= 0 and data.count(b"+", start) != data.count(b"e+", start):
        return True
    if re.match(rb"0\d", data[start : start + 2]):
        return True
    for offset in range(start, len(data), block):
        part = np.frombuffer(memoryview(data)[offset : offset + block + 2], np.uint8)
        before, digit, after = part[:-2], part[1:-1], part[2:]
        within = before - np.uint8(ord("-")) <= ord("9") - ord("-")  # a digit, a point or a minus
        if ((digit == ord("0")) & (after - np.uint8(ord("0")) < 10) & ~within).any():
            return True
    return False


def _delimiter(lines: list[str]) -> str:
    """The first of tab, semicolon, bar and comma that most lines have outside quotes, or else spaces."""
    lines = [re.sub(r'"[^"]*"', "x", line).strip(" \n") for line in lines]
    counts = Counter(mark for line in lines for mark in "\t;|," if mark in line)
    words = [line.split() for line in lines]
    if all(len(row) > 2 and is_number(word) for row in words for word in row if "," in word):
        counts[","] = 0  # they are decimal commas
    spaced = any(re.search(r"\d +[-\d]", line) for line in lines[1:] or lines)
    if counts["\t"] and spaced and all(is_number(word) for row in words[1:] for word in row):
        counts["\t"] = 0  # numbers lined up with both tabs and spaces
    most = max(counts.values(), default=0)
    for mark in "\t;|,":
        if 2 * counts[mark] > most and 2 * counts[mark] >= sum(len(row) > 1 for row in words):
            return mark
    return SPACES
