"""The shapes of bodies, for the OpenAPI document. The library writes the bodies themselves."""
# mypy: disable-error-code="valid-type, misc"

import json
from dataclasses import fields
from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic import BaseModel, ConfigDict, create_model

from exactml import models
from exactml.estimators.fitting import results as fits
from exactml.formats.native import Document
from exactml.models.prediction import OneSwap
from exactml.problems import FAMILIES, results
from exactml.service.store import JobState

Label = str | int | float | list[Any]
Number = int | float
Ratio = float | Literal["Infinity", "-Infinity"]

EXAMPLE = {
    "format": "exactml",
    "version": 1,
    "problem": {"type": "subset", "k": 2},
    "labels": ["Ann", "Bob", "Cy"],
    "data": {"edges": [["Ann", "Bob", 2.5], ["Bob", "Cy"]]},
}
FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_DOCUMENT = {"$ref": "#/components/schemas/Document"}
_PLAIN = [
    {
        "title": "Rows or edges",
        "description": "A matrix's rows, or edges such as [from, to, weight]; each a list or a record.",
        "type": "array",
        "items": {"type": ["array", "object"]},
    },
    {
        "title": "Columns or keys",
        "description": "The same by columns, or under a key such as matrix or edges, beside nodes or labels.",
        "type": "object",
    },
]
INSTANCE = {"application/json": {"schema": _DOCUMENT, "example": EXAMPLE}}
DATA = {"application/json": {"schema": {"anyOf": [_DOCUMENT, *_PLAIN]}, "example": EXAMPLE}}


def instance_components() -> dict[str, Any]:
    """The schemas of the instance format, from the types that read it."""
    _, components = msgspec.json.schema_components([Document], ref_template="#/components/schemas/{name}")
    return json.loads(json.dumps(components).replace('"_', '"').replace("/_", "/"))


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def _like(kind: type, types: dict[Any, Any], **more: Any) -> Any:
    """The shape of a class of the library. `types` are those that JSON has in place of some of its own."""
    own: dict[str, Any] = {field.name: types.get(field.type, field.type) for field in fields(kind)}
    return create_model(kind.__name__, __base__=_Shape, __doc__=kind.__doc__, **own | more)


_RESULTS = {float: Number, list[Any]: list[Label]}
_MODELS: dict[Any, Any] = {float: Ratio, float | None: Ratio | None, models.Model: dict[str, Any]}
_MODELS |= {models.Model | None: dict[str, Any] | None, OneSwap | None: dict[str, float] | None}

Progress = _like(results.Progress, _RESULTS, gap=Number)
Result = _like(results.Result, _RESULTS, gap=Number, randomised=(bool, False))  # older jobs lack it
Solution = _like(results.Solution, _RESULTS)
FitProgress = _like(fits.FitProgress, {})
FitSize = create_model("FitSize", __base__=_Shape, __doc__=fits.Size.__doc__, **fits.Size.__annotations__)
Thresholds = _like(models.Thresholds, _MODELS)


class Refusal(_Shape):
    detail: str
    """One line that names the cause."""


class Answer(Result):
    """What `exactml solve --json` prints. It is proven exactly when its status is optimal."""

    problem: Literal[*FAMILIES]
    n: int
    k: int | tuple[int, int] | None = None
    """One size, or the least and the most. A partition has none."""
    parts: int | None = None
    """Of a partition, whose members are then a list of labels for each part."""
    imbalance: float | None = None
    """Of a partition."""
    chance_of_error: float | None = None
    """If the proof is randomised: the most that it can be, for any input."""
    log_likelihood_ratio: Ratio | None = None
    """Under a model."""
    model: dict[str, Any] | None = None
    """Under a model: its structure, and the P (inside) and Q (outside) in use."""
    is_planted: bool | None = None
    """If the file has a planted set."""
    solutions: list[Solution] | None = None
    """With top, as are unique, margin, ties and ties_capped."""
    unique: bool | None = None
    margin: Number | None = None
    ties: int | None = None
    ties_capped: bool | None = None


class Fit(FitProgress):
    """What `exactml fit --json` prints. No set of any allowed size scores higher if its status is optimal."""

    problem: Literal[*FAMILIES]
    n: int
    status: results.Status
    fit: str
    """The model's name."""
    model: dict[str, Any]
    """With the fitted size, P (inside) and Q (outside)."""
    signal: Ratio
    log_likelihood_ratio: float
    """No evidence by itself, as it is large on noise too."""
    p_value: float | None
    null: str
    """What the p-value compares the data with, or why there is none."""
    randomised: bool
    open_sizes: list[int]
    members: list[Label]
    sizes: list[FitSize]


class ListedJob(_Shape):
    id: str
    """The key to the job: whoever has it can read and stop the job."""
    state: JobState
    created: datetime
    started: datetime | None
    finished: datetime | None
    summary: str
    """What was read, and what was set aside."""
    progress: Progress | FitProgress | None
    """While it runs."""
    error: str | None
    """Why it failed, or why its proof was not kept."""


class Job(ListedJob):
    answer: Answer | Fit | None
    """Once it is done, or has been stopped after it began."""


class Page(_Shape):
    jobs: list[ListedJob]
    """Newest first."""
    next: int | None
    """The `before` of the next page, if there is one."""


class Recovery(_Shape):
    exact: bool
    hamming: int
    overlap: float


class Score(_Shape):
    optimal: bool | None
    """Null if the time limit came before either a better answer or a proof."""
    objective: Number
    """Of the submitted members."""
    shortfall: Number
    """How much better the best answer is."""
    planted: Recovery | None
    """The submitted members against the planted set, if the file has one."""
    best: Answer


class Health(_Shape):
    status: Literal["ok"]
    version: str
    workers: int
    running: int
    queued: int
    limits: dict[str, Number]
