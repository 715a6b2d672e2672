"""What a fit reports, while it runs and when it ends."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

from exactml.models import Model, model_from_dict
from exactml.models.instance import json_number
from exactml.problems.results import Status

LEVEL = 0.05  # at or under which a p-value is called evidence


class Size(NamedTuple):
    """What is known of the sets of one size."""

    k: int
    score: float | None  # the best that was seen, if any
    bound: float  # proven
    state: Literal["solved", "bounded", "open"]  # its best set is known; it cannot win; or neither


@dataclass(frozen=True, kw_only=True)
class FitProgress:
    """The best set so far, and how far the proof and the test have come."""

    k: int
    score: float
    bound: float  # on the score of any set
    open: int  # sizes that could still hold a better one
    draws: int  # from the null
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(FitProgress)}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class Fit(FitProgress):
    """The set with the best score. No set of any allowed size scores higher if `status` is "optimal".

    Attributes:
        name: The model's name, as it was given.
        model: The model with the fitted size, P and Q.
        members: The community or, of two, the smaller one.
        score: `log_likelihood_ratio` less log C(n, k).
        log_likelihood_ratio: Against the best model with no community. It is large on noise too.
        p_value: None if there is no test.
        null: What the p-value compares the data with, in words; or why there is no p-value.
        randomised: Whether a bound rests on the solver's randomised test.
        sizes: What is known of each size.
    """

    name: str
    status: Status
    model: Model
    members: list[Hashable]
    log_likelihood_ratio: float
    p_value: float | None
    null: str
    randomised: bool
    sizes: tuple[Size, ...] = field(repr=False)

    @property
    def open_sizes(self) -> list[int]:
        """Those that could still hold a better set."""
        return [size.k for size in self.sizes if size.state == "open"]

    @property
    def significant(self) -> bool | None:
        """Whether the p-value is at most 0.05; None without one."""
        return None if self.p_value is None else self.p_value <= LEVEL

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        own = ("log_likelihood_ratio", "p_value", "null", "randomised", "open_sizes", "members")
        return (
            {
                "problem": self.model.family,
                "n": self.model.n,
                "k": self.k,
                "status": self.status,
                "fit": self.name,
            }
            | super().to_dict()
            | {"model": self.model.to_dict(), "signal": json_number(self.model.signal)}
            | {name: getattr(self, name) for name in own}
            | {"sizes": [size._asdict() for size in self.sizes]}
        )

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        sizes = tuple(Size(**size) for size in values["sizes"])
        model = model_from_dict(values["model"])
        return super().from_dict(values | {"name": values["fit"], "model": model, "sizes": sizes})
