"""An answer as JSON, and as a table of vertices."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from exactml.formats.output import PathLike, write_bytes
from exactml.formats.source import suffix_of
from exactml.formats.spreadsheets import TABLES, as_table, label_cells
from exactml.matrices import Labels
from exactml.result import Ranking, Result


@dataclass(frozen=True)
class Answer:
    """A result with what it says about its instance. It holds no weights, so that many can be kept."""

    result: Result
    problem: str
    labels: Labels
    k: int
    is_planted: bool | None = None  # None without a planted set
    ranking: Ranking | None = None
    file: str | None = None

    def to_dict(self) -> dict[str, Any]:
        about = {"file": self.file, "problem": self.problem, "n": len(self.labels), "k": self.k}
        values = {key: value for key, value in about.items() if value is not None} | self.result.to_dict()
        if self.is_planted is not None:
            values["is_planted"] = self.is_planted
        if self.ranking is not None:
            values |= {key: getattr(self.ranking, key) for key in ("unique", "margin", "ties", "ties_capped")}
            values["solutions"] = list(map(asdict, self.ranking))
        return values

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, default=np.generic.item)


def write_answers(answers: Sequence[Answer], path: PathLike) -> None:
    """A row for each vertex if the name ends in .csv, .tsv or .xlsx, and otherwise a line of JSON each."""
    if (form := suffix_of(str(path))[1:]) not in TABLES:
        write_bytes(path, "".join(answer.to_json() + "\n" for answer in answers).encode())
        return
    rows: list[Sequence[Any]] = [("file", "status", "rank", "objective", "vertex", "member")]
    for answer in answers:
        solutions: Any = answer.ranking or [answer.result]
        cells = list(zip(answer.labels, label_cells(answer.labels), strict=True))
        for rank, solution in enumerate(solutions, 1):
            shared = answer.file, answer.result.status, rank, solution.objective
            members = set(solution.members)
            rows += [(*shared, cell, int(label in members)) for label, cell in cells]
    write_bytes(path, as_table(rows, form))
