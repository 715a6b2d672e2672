"""What a solve reports, while it runs and when it ends."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

Status = Literal["optimal", "time_limit", "interrupted"]


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The best objective so far, and a proven limit on the optimum."""

    objective: float
    bound: float  # an upper one for a subset, a lower one for a bisection
    engine: str
    nodes: int
    seconds: float

    @property
    def gap(self) -> float:
        return abs(self.bound - self.objective)

    def to_dict(self) -> dict[str, Any]:
        """The fields and the gap, under the names that JSON output uses."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"gap": self.gap}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})


class _Members:
    members: list[Any]  # labels; for a partition, a list of them for each part

    @property
    def parts(self) -> list[list[Hashable]]:
        """A partition's members, by their own name."""
        if not self.members or not isinstance(self.members[0], list):
            raise AttributeError("only a partition has parts; see members")
        return self.members


@dataclass(frozen=True, kw_only=True)
class Result(Progress, _Members):
    """The best set found. It is proven optimal exactly when `status` is "optimal"."""

    status: Status
    members: list[Any]
    randomised: bool = False  # whether the proof rests on a test that errs with a chance of at most 2^-100

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status} | super().to_dict()


@dataclass(frozen=True)
class Solution(_Members):
    members: list[Any]
    objective: float


@dataclass(frozen=True)
class BestKnown(_Members):
    """A solution that is not proven optimal, and a proven limit on the optimum."""

    members: list[Any]
    objective: float
    bound: float


@dataclass(frozen=True)
class Ranking(Sequence[Solution]):
    """The best solutions, best first. The order is proven exactly when `result.status` is "optimal"."""

    solutions: tuple[Solution, ...]
    result: Result  # for the first solution
    ties: int  # how many of the listed solutions are as good as the first, itself included
    ties_capped: bool  # whether the list ended on a tie, so that there may be more
    margin: float | None  # from the first solution to the second: 0 for a tie, None if only one is listed

    @property
    def status(self) -> Status:
        return self.result.status

    @property
    def unique(self) -> bool | None:
        """Whether there is just one optimum; None where the list does not settle it."""
        if self.status != "optimal" or (self.ties == 1 and self.ties_capped):
            return None
        return self.ties == 1

    def __len__(self) -> int:
        return len(self.solutions)

    def __iter__(self) -> Iterator[Solution]:
        return iter(self.solutions)

    def __getitem__(self, index: Any) -> Any:
        return self.solutions[index]


@dataclass(frozen=True)
class Challenge:
    """Whether a given solution is optimal."""

    better: Solution | None  # the first solution found to beat it, which need not be the best
    ties: int  # the solutions found that are as good as it, itself included; 0 if it is beaten
    ties_capped: bool  # whether counting stopped at the cap, so that there may be more
    result: Result  # the best solution found; its status is "interrupted" if `better` ended the search

    @property
    def optimal(self) -> bool | None:
        """None if the run was stopped before it could tell."""
        return False if self.better else True if self.result.status == "optimal" else None
