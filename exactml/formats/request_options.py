"""What a user can ask of a file's data. It imports little, so that `--help` can read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from exactml.base.options import Option, share, sizes
from exactml.errors import InputError
from exactml.solver.settings import MAX_RANKED, Settings

_K = "Find the heaviest K vertices, or any number in a range such as 5:30. For a cut, the size of one side."
_IMBALANCE = "Let a side or a part be larger than an equal one by this share, as in 3% or 0.03."
_MODEL = "Find the MLE under this model (see generate). 'none' takes a saved model's data as plain weights."
_TOP = "List the N best solutions, and say whether the optimum is unique."
_CLASHES = (
    ("max_cut", "bisection", "that is the lightest cut; for the heaviest into halves, give `imbalance=0`"),
    ("parts", "bisection", "that is a cut into two"),
    ("parts", "max_cut", "the heaviest cut has two sides"),
    ("parts", "k", "the parts are equal, or within `imbalance`"),
    ("parts", "include", "the parts have no names, and so no members"),
    ("parts", "exclude", "the parts have no names, and so no members"),
    ("imbalance", "k", "both set the sizes"),
    ("imbalance", "model", "a model fixes the sizes, and exactml fit finds them"),
    ("max_cut", "model", "a model poses its own problem"),
)


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The problem to pose, in place of the file's own."""

    k: Annotated[int | tuple[int, int] | None, Option(_K, "K", parse=sizes)] = None
    bisection: Annotated[bool, Option("Find the lightest cut into two halves.")] = False
    max_cut: Annotated[bool, Option("Find the heaviest cut; by default its sides have any size.")] = False
    parts: Annotated[int | None, Option("Find the lightest cut into R equal parts.", "R", 2)] = None
    imbalance: Annotated[float | None, Option(_IMBALANCE, "SHARE", parse=share)] = None
    include: Annotated[Sequence[str], Option("Members, between commas. May be repeated.", "LABELS")] = ()
    exclude: Annotated[Sequence[str], Option("Vertices known not to be members.", "LABELS")] = ()
    model: Annotated[str | None, Option(_MODEL, "MODEL")] = None

    def __post_init__(self) -> None:
        modelled = self.model not in (None, "none")
        stated = {name: getattr(self, name) is not None for name in ("k", "parts", "imbalance")}
        stated["model"] = modelled
        for one, other, advice in _CLASHES:
            if all(stated.get(name, getattr(self, name)) for name in (one, other)):
                raise InputError(f"`{one}` does not go with `{other}`: {advice}")
        if modelled and isinstance(self.k, tuple | list):
            raise InputError("a model has one size, so `k` cannot be a range; exactml fit finds the size")

    @property
    def family(self) -> str | None:
        """The one that is asked for. A size alone asks for a subset, and an imbalance alone for none."""
        asked = {"bisection": self.bisection, "max-cut": self.max_cut, "partition": self.parts is not None}
        return next((name for name in asked if asked[name]), None if self.k is None else "subset")


@dataclass(frozen=True, kw_only=True)
class Search(Settings):
    """The options of `request.answer`."""

    top: Annotated[int | None, Option(_TOP, "N", 1, MAX_RANKED)] = None
