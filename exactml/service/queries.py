"""The query parameters: the library's declared options, and the few that only the service has."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from exactml.base.options import declared, given
from exactml.base.spelling import as_parameter, respelt
from exactml.errors import InputError
from exactml.estimators.fitting.options import FIT_HELP, FITTED, Fitting, check_name
from exactml.formats.reading import FORMATS, Reading
from exactml.formats.request import Request
from exactml.formats.request_options import Goal, Search
from exactml.models.parameters import MAX_N, MODEL_NAMES, Parameters
from exactml.service import preparing
from exactml.service.limits import Limits
from exactml.service.store import JobState
from exactml.service.tasks import Task

Real = Annotated[float, Field(allow_inf_nan=False)]
Size = Annotated[int, Field(ge=0, le=MAX_N)]
Whole = Annotated[int, Field(lt=2**63)]

Preparer = Callable[[bytes, dict[str, Any]], Task]  # from a body and `search()`; a reader calls it

_FIRST_LINE = (
    "For a list too long for a URL: the body's first line is this parameter, and the file follows. "
    "For a partition, that line is a JSON list of the parts."
)
_PARTS = "between commas. For a partition, repeat it for each part."


class _Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _derived(*groups: type, without: str = "", **changes: dict[str, Any]) -> Any:
    """A parameter for each option of these dataclasses. `changes` has keywords for the Field of some."""
    fields: dict[str, Any] = {}
    for each in (each for group in groups for each in declared(group) if each.name != without):
        kind = {float: Real, int: Whole}.get(each.typed, each.typed)
        about: dict[str, Any] = {
            "description": each.option.help,
            "ge": each.option.least,
            "le": each.option.most,
        }
        field = Field(each.unset, **about | changes.get(each.name, {}))
        fields.setdefault(each.name, (kind | None if each.default is None else kind, field))
    return create_model("Derived", __base__=_Query, **fields)


def _one_of(*choices: str) -> dict[str, Any]:
    """For the interactive docs. The library does the checking."""
    return {"json_schema_extra": {"enum": list(choices)}}


_UPLOADED: dict[str, Any] = {
    "format": _one_of(*FORMATS),
    "encoding": {"pattern": "^[A-Za-z0-9_-]{1,30}$"},
    "threads": {
        "description": "The most threads to use; by default a worker's share of the cores.",
        "le": None,
    },
}
_Solving = _derived(Goal, Search, Reading, Parameters, model=_one_of(*MODEL_NAMES, "none"), **_UPLOADED)
_Fitting = _derived(Fitting, Reading, without="diagonal", **_UPLOADED)
_Model = _derived(Parameters, signal={"examples": [1.5]})


class UploadQuery(_Query):
    """One that comes with a file. `search` has the defaults too, so a stored job keeps its meaning."""

    time_limit: float | None = Field(None, ge=0, description="In seconds; inf asks for the server's longest.")

    def search(self) -> dict[str, Any]:
        raise NotImplementedError

    def preparer(self, limits: Limits) -> Preparer:
        raise NotImplementedError


class _Job(_Query):
    abandon_after: Real | None = Field(None, gt=0, description="Stop after this many seconds unasked about.")


class SolveQuery(UploadQuery, _Solving):  # type: ignore[misc, valid-type]
    start: list[str] = Field([], description=f"The members of a solution to beat, {_PARTS}")
    first_line: Literal["start"] | None = Field(None, description=_FIRST_LINE)

    def search(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in declared(Search)} | {
            "start": self.start or None
        }

    def preparer(self, limits: Limits, members: list[str] | None = None) -> Preparer:
        return partial(preparing.solve, Request.of(dict(self), **limits.reading), members, self.first_line)


class JobQuery(_Job, SolveQuery):
    proof: bool = Field(
        False, description="Keep a proof, for GET /v1/jobs/{id}/proof and exactml verify.", examples=[True]
    )

    def search(self) -> dict[str, Any]:
        if self.proof and (self.top is not None or self.engine == "cpsat"):
            raise InputError("`proof` is for one optimum without CP-SAT, so not with `top` or `engine=cpsat`")
        return super().search() | ({"proof": True} if self.proof else {})


class ScoreQuery(SolveQuery):
    members: list[str] = Field([], description=f"The answer to score, {_PARTS}", examples=[["Ann", "Cy"]])
    first_line: Literal["start", "members"] | None = Field(None, description=_FIRST_LINE)  # type: ignore[assignment]

    def preparer(self, limits: Limits, members: list[str] | None = None) -> Preparer:
        if not self.members and self.first_line != "members":
            raise InputError("give the answer to score as members, or in the body with first_line=members")
        return super().preparer(limits, self.members)


class FitQuery(UploadQuery, _Fitting):  # type: ignore[misc, valid-type]
    model: str = Field(
        description=FIT_HELP, examples=["gaussian-subgraph"], json_schema_extra={"enum": [*FITTED]}
    )

    def search(self) -> dict[str, Any]:
        check_name(self.model)
        return {each.name: each.parsed(getattr(self, each.name)) for each in declared(Fitting)} | {
            "fit": self.model
        }

    def preparer(self, limits: Limits) -> Preparer:
        return partial(preparing.fit, given(Reading, dict(self)) | limits.reading)


class FitJobQuery(_Job, FitQuery):
    pass


class ModelQuery(_Model):  # type: ignore[misc, valid-type]
    model: str = Field(description="The model.", examples=["gaussian-sbm"], **_one_of(*MODEL_NAMES))
    n: Size = Field(description="The number of vertices.", examples=[100])
    k: Size | None = Field(None, description="The size of a hidden community, or of one of two unequal ones.")
    parts: Size | None = Field(None, description="For an -sbm model: the number of equal communities.")

    def keywords(self) -> dict[str, Any]:
        """For `named_model`."""
        return {"name": self.model, "n": self.n, "k": self.k, "parts": self.parts} | given(
            Parameters, dict(self)
        )


class SampleQuery(ModelQuery):
    seed: Whole = Field(0, ge=0, description="The same seed gives the same instance.")
    format: Literal["json", "npz"] = Field("json", description="The form of the instance file.")


class PageQuery(_Query):
    limit: int = Field(50, ge=1, le=500, description="The most jobs to list.")
    before: Size | None = Field(None, description="The `next` of the page before.")
    state: JobState | None = Field(None, description="List only the jobs in this state.")


class StatusQuery(_Query):
    wait: float = Field(0, ge=0, le=60, description="Seconds to wait for the job to finish.")


def in_parameters(message: object) -> str:
    """A message of the library, with query parameters for the options that it names."""
    return respelt(message, as_parameter, JobQuery.model_fields | FitQuery.model_fields)
