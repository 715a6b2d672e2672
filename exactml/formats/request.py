"""The one translation from a user's options to an instance, and from an instance to its answer."""

import csv
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

from exactml.base.arrays import Labels
from exactml.base.labels import Numbers
from exactml.base.options import given
from exactml.base.output import PathLike
from exactml.base.wording import parsing, quoted
from exactml.errors import InputError
from exactml.formats import Contents, Reading, load
from exactml.formats.answers import Answer
from exactml.formats.labels import tidy
from exactml.formats.request_options import Goal
from exactml.models import Instance, named_model
from exactml.models.parameters import Named, Parameters, parse_name
from exactml.problems.results import Ranking, Result

_INTEGER = re.compile("-?[0-9]{1,19}")


@dataclass(frozen=True, kw_only=True)
class Request(Goal):
    """How to read a file, and which problem to pose on it, in the words that a user types."""

    model_options: Mapping[str, Any] = field(default_factory=dict)  # the fields of `Parameters`
    reading: Mapping[str, Any] = field(default_factory=dict)  # the fields of `Reading`

    @classmethod
    def of(cls, typed: Mapping[str, Any], **limits: int) -> Self:
        """From flags or query parameters. `limits` are fields of `Reading` that are not the user's to set."""
        reading = given(Reading, typed) | limits
        return cls(**given(Goal, typed), model_options=given(Parameters, typed), reading=reading)

    def __post_init__(self) -> None:
        super().__post_init__()
        Reading(**self.reading)  # refuses a bad option before any file is read
        stray = [key for key in self.model_options if key != "diagonal"]
        if stray and self.model in (None, "none"):
            raise InputError(f"`{stray[0]}` describes a model, so it needs `model=NAME`")

    def contents(self, file: PathLike | bytes, name: str = "") -> Contents:
        """Read a file and apply the options. `Contents.instance` then builds the problem."""
        reading = dict(self.reading)
        if self.model_options.get("missing") and reading.get("blank") is None:
            reading["blank"] = "missing"
        contents = load(file, name=name, **reading)
        include = spelt_vertices("include", self.include, contents.labels)
        exclude = spelt_vertices("exclude", self.exclude, contents.labels)
        if self.model is not None and self.model != "none":
            return self._modelled(self.model, contents).posed(include=include, exclude=exclude)
        if self.model is not None and contents.model is not None:
            contents = replace(contents, model=None, seed=None, optimum=None, best_known=None)
        cut: dict[str, Any] = {"max_cut": self.max_cut, "parts": self.parts, "imbalance": self.imbalance}
        return contents.posed(self.k, self.bisection, include, exclude, **cut)

    def _modelled(self, name: str, contents: Contents) -> Contents:
        n, named = len(contents.labels), parse_name(name)
        if self.bisection and self.family != named.family:
            raise InputError(f"`bisection=True` needs a model of two communities, not {name}")
        parameters = {**self.model_options, **self._sizes(named, contents)}
        if self.reading.get("diagonal") or ("diagonal" in named.layout and contents.diagonal.any()):
            parameters["diagonal"] = True
        if share := contents.missing:
            parameters.setdefault("missing", share)
        try:
            model = named_model(name, n, **parameters)
        except InputError as error:
            if not str(error).startswith(f"{name} needs"):
                raise
            raise InputError(f"{error}; if that is not known, use exactml fit") from None
        if (model.family, model.shape) != (contents.kind, contents.shape):
            contents = replace(contents, kind=model.family, shape=model.shape, seed=None, planted=None)
        seed = None if contents.model else contents.seed
        return replace(contents, model=model, seed=seed, optimum=None, best_known=None)

    def _sizes(self, named: Named, contents: Contents) -> dict[str, Any]:
        """Those that were given, or else the file's own where they suit the model."""
        k, same = contents.shape.get("k"), contents.kind == named.family
        if self.k is not None or self.parts is not None:
            return {"k": self.k, "parts": self.parts}
        if same and isinstance(k, int) and ("k" in named.layout or contents.model):
            return {"k": k}
        return {} if self.bisection or "k" in named.layout else {"parts": contents.shape.get("parts")}


def answer(instance: Instance, top: int | None = None, file: str | None = None, **options: Any) -> Answer:
    """Solve, or with `top` rank that many solutions. `options` are those of `exactml.solve`."""
    from exactml.solver.api import ranked, solve

    found = solve(instance.problem, **options) if top is None else ranked(instance.problem, top, **options)
    return as_answer(instance, found, file)


def as_answer(instance: Instance, found: Result | Ranking, file: str | None = None) -> Answer:
    """Add what the instance knows, its model and its planted set, to what was found for its problem."""
    problem = instance.problem
    result, ranking = (found.result, found) if isinstance(found, Ranking) else (found, None)
    if instance.model is not None:
        result = instance.model.with_likelihood(instance, result)
    is_planted = None if instance.planted is None else instance.is_planted(result.members)
    return Answer(
        result, problem.family, problem.labels, problem.shape, is_planted, ranking, file, instance.model
    )


def spelt_vertices(option: str, texts: Sequence[str], labels: Labels) -> Iterator[Hashable]:
    """The labels that these texts spell. A text is cut at commas only if it is not itself a label."""
    spelt: dict[str, Hashable] = {}
    for label in labels if texts and not isinstance(labels, Numbers) else ():
        spelt[tidy(str(label))] = label
        if isinstance(label, tuple):
            spelt.setdefault(str(label).replace(" ", ""), label)
    for text in texts:
        with parsing(f"a list for `{option}`"):
            names = [text] if tidy(text) in spelt else next(csv.reader([text], skipinitialspace=True), [])
        names = list(map(tidy, names))
        if isinstance(labels, Numbers):
            numbers = [int(name) for name in names if _INTEGER.fullmatch(name)]
            spelt = {str(number): number for number in compress(numbers, labels.positions(numbers) >= 0)}
        for name in names:
            if name not in spelt:
                raise InputError(f"{option} has {quoted(name)}, which is not a vertex")
            yield spelt[name]
