"""A solution to start from: typed labels, an earlier answer, or what a partitioner has saved."""

import io
import json
import os
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from exactml.base.output import OPENING_BYTES
from exactml.base.wording import listed, naming, parsing, quoted
from exactml.errors import InputError
from exactml.formats.labels import plain_members, typed_labels
from exactml.formats.numerals import to_number
from exactml.formats.reading import Reading
from exactml.formats.registry import MAX_FILE_BYTES
from exactml.formats.request import spelt_vertices
from exactml.formats.source import Source, file_bytes
from exactml.formats.tables.spreadsheets import sheet_text
from exactml.formats.tables.table import Table
from exactml.problems import Problem
from exactml.problems.membership import Membership

_FORMS = "an answer saved as JSON or as a table, a list of members, or a part for each vertex"


class Start:
    """`texts` are lists of labels, for a partition one for each part, or else the name of a file."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.content = texts, None
        # Unlike Path's, these tests take a list of labels that is too long for a file's name.
        if len(texts) == 1 and os.path.exists(texts[0]) and not os.path.isdir(texts[0]):  # noqa: PTH110, PTH112
            with naming(texts[0]):  # read once, since it may be a pipe
                source = Source(file_bytes(texts[0], MAX_FILE_BYTES), texts[0], Reading())
                self.content = (sheet_text(source) if source.zipped else source.text).strip()

    def members(self, problem: Problem, file: str) -> list[Any]:
        """A feasible solution to the problem that was read from `file`."""
        if self.content is None:
            members = self._typed(problem)
        else:
            with naming(self.texts[0]):
                members = _saved(self.content, problem, file)
        return problem.members(problem.feasible_mask(members, "start"))

    def _typed(self, problem: Problem) -> list[Any]:
        try:
            lists = [list(spelt_vertices("start", [text], problem.labels)) for text in self.texts]
        except InputError as error:
            one_name = len(self.texts) == 1 and "," not in self.texts[0]
            raise InputError(f"{error}{' or a file' * one_name}") from None
        return lists if problem.parts else [label for labels in lists for label in labels]


def _saved(text: str, problem: Problem, file: str) -> list[Any]:
    if text.startswith(("{", "[")):
        answer = _from_json(text, file)
        if isinstance(answer, dict) and isinstance(answer.get("members"), list):
            return plain_members(answer["members"], problem.shape)
        if isinstance(answer, dict):
            answer = dict(zip(_named(list(answer), problem), answer.values(), strict=True))
        elif isinstance(answer, list):  # of which any inner list is a part, or else a label
            with suppress(InputError):
                return problem.members(problem.feasible_mask(plain_members(answer, problem.shape)))
    elif (records := _records(text)) is not None:
        answer = _from_table(records, problem, file)
    else:
        answer = _from_words(text, problem)
    return problem.members(Membership(problem).mask(answer))


def _from_json(text: str, file: str) -> Any:
    with parsing("JSON"):
        with suppress(ValueError):
            return json.loads(text)
        answers = [json.loads(line) for line in text.split("\n") if line.strip()]
        return _own(answers, file)[0]


def _records(text: str) -> list[dict[str, str]] | None:
    """The rows of a table that has the columns vertex, and member or part. None if it is not one."""
    if not re.search(r"(?i)\bvertex\b", text[:OPENING_BYTES]):
        return None
    table = Table(Source(data := text.encode(), "", Reading(comments=False)), data)
    for top in table.head:
        names = ["part" if name == "member" else name for name in map(str.casefold, top.cells)]
        if {"vertex", "part"} <= {*names}:
            with parsing("a table"):
                _, *rows = table.split(io.StringIO(table.data[top.offset :].decode()))
            return [dict(zip(names, row, strict=False)) for row in rows]
    return None


def _from_table(records: list[dict[str, str]], problem: Problem, file: str) -> dict[Hashable, float]:
    number = cache(lambda cell: to_number(cell, "."))
    rows = _own([row for row in records if row.get("vertex") and number(row.get("rank", "1")) == 1], file)
    labels = _named(list(map(str, typed_labels([row["vertex"] for row in rows]))), problem)
    parts = {label: number(row["part"]) for label, row in zip(labels, rows, strict=True) if row.get("part")}
    if len(parts) != problem.n:
        raise InputError(f"the table places {len(parts):,} vertices, but the problem has {problem.n:,}")
    return parts


def _own(records: list[Any], file: str) -> list[Any]:
    """Those about this file, if they are about several."""
    files = dict.fromkeys(record.get("file") for record in records)
    if len(files) > 1 and not (records := [record for record in records if record.get("file") == file]):
        raise InputError(f"it has answers for {listed(files)}, and none for {quoted(file)}")
    return records


def _from_words(text: str, problem: Problem) -> Any:
    """A number for each vertex, or labels on lines of their own or between commas or spaces."""
    words = text.replace(",", " ").split()
    if len(words) > len({*words}) and all(word.lstrip("-").isdecimal() for word in {*words}):
        return words
    for texts in ([line for line in text.split("\n") if line.strip()], words):
        with suppress(InputError):
            return set(spelt_vertices("start", texts, problem.labels))
    raise InputError(f"expected {_FORMS}")


def _named(names: list[str], problem: Problem) -> list[Hashable]:
    labels = {str(label): label for label in problem.labels}
    if stray := [name for name in names if name not in labels]:
        raise InputError(f"{quoted(stray[0])} is not a vertex")
    return [labels[name] for name in names]
