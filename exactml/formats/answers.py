"""An answer as JSON, as a table of vertices, and as a graph."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from exactml.base.arrays import Labels
from exactml.base.output import OPENING_BYTES, PathLike, Replaceable, is_device, write_bytes
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.graphs.attributes import as_graph
from exactml.formats.labels import label_cells
from exactml.formats.lines import joined
from exactml.formats.registry import GRAPHS, TABLES
from exactml.formats.source import suffix_of
from exactml.formats.tables.spreadsheets import DELIMITERS, as_table, marked, table_lines
from exactml.models import Instance, Model
from exactml.problems import Problem
from exactml.problems.results import Ranking, Result

CHANCE_OF_ERROR = 2.0**-100  # the most, for a proof that rests on the randomised test
_RANKED, _PLAIN = ("file", "status", "rank", "objective", "vertex"), ("file", "status", "vertex", "member")
_HEADERS = ((*_RANKED, "member"), (*_RANKED, "part"), _PLAIN, (*_PLAIN, "probability"))
_JSON_LINE = re.compile(
    rb'\{("file": ".*?", )?"problem": "[\w-]+", "n": \d+, ("(k|parts|imbalance)": [^"]+, )+"status": '
)
# A program that edits a graph and saves it drops these, and the file then no longer counts as an answer.
_GML_MARK, _XML_MARK = b'Creator "exactml solve"\n', b"<!-- exactml solve -->\n"


@dataclass(frozen=True)
class Answer:
    """A result with what it says about its instance. It holds no weights, so that many can be kept."""

    result: Result
    problem: str
    labels: Labels
    shape: Mapping[str, Any]  # the problem's
    is_planted: bool | None = None  # None without a planted set
    ranking: Ranking | None = None
    file: str | None = None
    model: Model | None = None

    def to_dict(self) -> dict[str, Any]:
        about = {"file": self.file, "problem": self.problem, "n": len(self.labels), **self.shape}
        values = {key: value for key, value in about.items() if value is not None} | self.result.to_dict()
        if self.result.randomised:
            values["chance_of_error"] = CHANCE_OF_ERROR
        if self.model is not None:
            values["model"] = self.model.to_dict()
        if self.is_planted is not None:
            values["is_planted"] = self.is_planted
        if self.ranking is not None:
            values |= {key: getattr(self.ranking, key) for key in ("unique", "margin", "ties", "ties_capped")}
            values["solutions"] = [dict(vars(solution)) for solution in self.ranking]
        return values

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, default=np.generic.item)

    def numbered(self, members: list[Any]) -> list[int]:
        """For each vertex, the number of its part or, where there are none, 1 for a member and else 0."""
        lists = enumerate(members) if "parts" in self.shape else [(1, members)]
        numbers = {label: number for number, labels in lists for label in labels}
        return [numbers.get(label, 0) for label in self.labels]


class _Rows(NamedTuple):
    """A row for each vertex: the shared cells, its label, and its entry in each column."""

    shared: Sequence[Any]
    labels: Labels
    columns: Iterable[Sequence[float]]


def answer_format(path: PathLike) -> str:
    """What the name asks for: one of TABLES or GRAPHS, or "json", which a name without an extension gets."""
    if (form := suffix_of(os.fspath(path))[1:]) in (*TABLES, *GRAPHS):
        return form
    if form in ("", "json", "jsonl", "ndjson") or is_device(path):
        return "json"
    endings = ", .".join([*TABLES, *GRAPHS])
    raise InputError(f"an answer cannot be written as .{form}; end {path} in one of .json, .{endings}")


def most_solutions(problem: Problem, top: int | None) -> int:
    """How many solutions an answer can list, at most."""
    top = top or 1
    if problem.parts:
        return top
    free = problem.n - len(problem.include) - len(problem.exclude)
    least, most = (size - len(problem.include) for size in (problem.sizes[0], problem.sizes[-1]))
    wanted = range(max(least, 0), min(most, free) + 1)[:top]
    return min(top, sum(math.comb(free, min(size, free - size, top.bit_length())) for size in wanted))


def write_answers(answers: Sequence[Answer], path: PathLike, instance: Instance | None = None) -> None:
    """Save in the format that the name asks for. A graph holds one answer, and needs its `instance`."""
    if (form := answer_format(path)) in GRAPHS:
        if instance is None or len(answers) != 1:
            raise InputError(f"a .{form} file holds one answer, and needs its instance")
        about = {key: getattr(answers[0].result, key) for key in ("status", "objective", "bound")}
        columns = {f"part{rank if rank > 1 else ''}": parts for rank, _, parts in _solutions(answers[0])}
        content = _graph(instance, form, about, columns)
    elif form in TABLES:
        last = "part" if any("parts" in answer.shape for answer in answers) else "member"
        rows = (
            _Rows((answer.file, answer.result.status, rank, objective), answer.labels, [parts])
            for answer in answers
            for rank, objective, parts in _solutions(answer)
        )
        content = _table((*_RANKED, last), rows, form)
    else:
        content = "".join(answer.to_json() + "\n" for answer in answers).encode()
    write_bytes(path, content, over=ANSWERS)


def write_vertices(
    path: PathLike,
    instance: Instance,
    record: Mapping[str, Any],
    about: Mapping[str, Any],
    columns: Mapping[str, Any],
    over: Replaceable | None = None,
) -> None:
    """Save a value for each vertex, in the format that the name asks for.

    JSON holds `record` alone. A table has `about` on each row, and then the vertex and its `columns`.
    In a graph those are the attributes of the whole and of the vertices.
    """
    lists = {name: np.asarray(values).tolist() for name, values in columns.items()}
    if (form := answer_format(path)) in GRAPHS:
        content = _graph(instance, form, {key: it for key, it in about.items() if key != "file"}, lists)
    elif form in TABLES:
        rows = _Rows([*about.values()], instance.problem.labels, lists.values())
        content = _table((*about, "vertex", *lists), [rows], form)
    else:
        content = (json.dumps(record, allow_nan=False, default=np.generic.item) + "\n").encode()
    write_bytes(path, content, over=over or ANSWERS)


def _solutions(answer: Answer) -> Iterator[tuple[int, float, list[int]]]:
    """Each one's rank and objective, and its number for each vertex."""
    solutions: Any = answer.ranking or [answer.result]
    for rank, solution in enumerate(solutions, 1):
        yield rank, solution.objective, answer.numbered(solution.members)


def _table(header: Sequence[str], blocks: Iterable[_Rows], form: str) -> bytes:
    if form in DELIMITERS:
        return marked(joined(table_lines([header], form), _lines(blocks, form)))
    rows = (
        (*shared, *cells)
        for shared, labels, columns in blocks
        for cells in zip(label_cells(labels), *columns, strict=True)
    )
    return as_table(chain([header], rows), form)


def _lines(blocks: Iterable[_Rows], form: str) -> Iterator[str]:
    """The rows as text, with the cells that they have in common spelt only once."""

    def spelt(*cells: Any) -> str:
        return next(table_lines([cells], form))[:-1]

    gap, named, names = DELIMITERS[form], None, []
    for shared, labels, columns in blocks:
        if labels is not named:
            named, names = labels, [str(it) if type(it) is int else spelt(it) for it in label_cells(labels)]
        start, rows = spelt(*shared), zip(names, *(map(str, column) for column in columns), strict=True)
        yield from (f"{start}{gap}{row}\n" for row in map(gap.join, rows))


def _graph(instance: Instance, form: str, about: dict[str, Any], columns: dict[str, Any]) -> bytes:
    name = ", ".join(f"{key} {value}" for key, value in about.items())  # GEXF keeps only this
    content = as_graph(Contents.of(instance), form, columns, about | {"name": name})
    return _GML_MARK + content if form == "gml" else content.replace(b"?>\n", b"?>\n" + _XML_MARK, 1)


def _holds_answers(stream: IO[bytes]) -> bool:
    first, second = stream.readline(OPENING_BYTES), stream.readline(len(_XML_MARK))
    stream.seek(0)
    if first.startswith(b"{"):
        return all(_JSON_LINE.match(line) for line in stream if line.strip())
    if first.startswith(b"PK\x03\x04"):
        import openpyxl

        sheets = openpyxl.load_workbook(stream, read_only=True).worksheets
        return len(sheets) == 1 and next(sheets[0].values) in _HEADERS
    header = tuple(re.split("[,\t]", first.decode("utf-8-sig").strip()))
    headers = (tuple(f'"{name}"' for name in names) for names in _HEADERS)
    return first == _GML_MARK or second == _XML_MARK or header in headers


ANSWERS = Replaceable("an earlier answer", _holds_answers)
