"""What a sweep is to measure: its settings, its points, and the values that users give for them."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.wording import quoted
from exactml.errors import InputError
from exactml.experiments.functions import UserFunction
from exactml.experiments.running import Method, method_of, seed_of
from exactml.models.distributions import LARGEST, real_number

MAX_POINTS = 10_000
FUNCTION = "function"  # stands for a user's estimator or model, which only its behaviour identifies
STRENGTHS = ("signal", "snr", "weak_ratio")  # each sets P, and recovery rises with each
_VECTORS = ("probs_in", "probs_out")
_NOISE = 1e-14  # the relative error that arithmetic leaves in a decimal
Place = tuple[int, int | None, float | None, tuple[tuple[str, float], ...]]  # n, k, the signal and the rest
# A number, several, or text such as "100,400" or "0.4:1.2:0.1", whose end is included.
Values = float | str | Iterable[float | str]


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """The settings of a sweep. In a folder that has grown, each list has the values of all its runs."""

    model: str | dict[str, Any]  # a name, a model's description, or {FUNCTION: its name}
    parameters: dict[str, Any]  # those that are not numbers
    values: dict[str, list[int | float]] = {}  # and those that are
    n: list[int]
    k: list[int]
    fraction: list[float]
    signal: list[float]
    snr: list[float]
    along: str | None = None  # the axis, if the user chose it
    estimators: list[str]
    planted_only: bool
    time_limit: float | None
    seed: int

    @property
    def function(self) -> str | None:
        """The name of the user's function, if that is the model."""
        return None if isinstance(self.model, str) else self.model.get(FUNCTION)

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        """Each number that was given, with its values."""
        own = {name: getattr(self, name) for name in ("n", "k", "fraction", "signal", "snr")}
        return {name: values for name, values in (own | self.values).items() if values}

    @property
    def axis(self) -> str:
        """A strength with several values, or else another parameter that has them."""
        given = self.dimensions
        names = [name for name in (*STRENGTHS, *self.values) if name in given]
        several = [name for name in names if len(given[name]) > 1]
        if self.function:  # it has no signal to fall back on
            names += ["k" if self.k else "n"]
        else:
            names = [name for name in names if name in STRENGTHS] + ["signal"]
        return self.along or (several + names)[0]

    @property
    def k_is_fixed(self) -> bool:
        """Whether k stays the same along each curve, as opposed to moving with the axis."""
        moves = self.axis == "k" or (self.axis == "n" and not self.k) or self.axis not in self.dimensions
        return bool(self.k or self.fraction) and not moves


class Placed(msgspec.Struct, frozen=True, kw_only=True):
    """Where a point or a trial lies. A function's points have only the k and the signal that it was given."""

    n: int
    k: int | None
    signal: float | None
    parameters: dict[str, int | float] = {}  # the other numbers that the model was given

    @property
    def place(self) -> Place:
        return self.n, self.k, self.signal, tuple(sorted(self.parameters.items()))

    @property
    def where(self) -> str:
        return in_words({"n": self.n, "k": self.k, "signal": self.signal} | self.parameters)


class Point(Placed, frozen=True, kw_only=True):
    snr: float | None
    model: dict[str, Any]

    def seed(self, base: int, trial: int) -> int:
        """A function's points may differ in nothing but their parameters."""
        rest = self.place[3] if FUNCTION in self.model else ()
        return seed_of(base, self.n, self.k, self.signal, trial, *rest)


class Implied(msgspec.Struct, frozen=True):
    """What the trials of an earlier version do not state, since their folder had only one value of it."""

    parameters: dict[str, int | float]
    time_limit: float | None


class Plan(msgspec.Struct, frozen=True):
    settings: Design
    methods: dict[str, str]  # for each estimator, its built-in name or FUNCTION
    points: list[Point]
    classes: list[str] = []  # the user's own in the model; the points then only describe their models
    implied: Implied | None = None

    @property
    def own(self) -> bool:
        """Whether the model has code of the user's, which a folder cannot hold and theory does not cover."""
        return bool(self.classes or self.settings.function)

    @property
    def has_k(self) -> bool:
        """Whether k is a parameter of the model."""
        return bool(self.settings.k or self.settings.fraction) or "k" in self.points[0].model

    def measures_errors(self, estimator: str) -> bool:
        """Whether its trials have a Hamming error and an overlap, unless they run out of time."""
        return not (self.settings.planted_only and self.methods.get(estimator) == "mle")


def in_words(numbers: Mapping[str, Any]) -> str:
    """As in: n = 100, k = 5, signal 0.4."""
    return ", ".join(
        f"{name} = {value}" if name in ("n", "k") else f"{name} {value:g}"
        for name, value in numbers.items()
        if value is not None
    )


def numbers(name: str, given: Values | None) -> list[float]:
    """The distinct values in order. They are rounded, so that 0.1 + 0.2 is the point 0.3."""
    return [] if given is None else sorted(set(map(rounded, _values(name, given, 0))))


def sizes(name: str, given: Values | None) -> list[int]:
    return [whole_number(name, _whole(x), 1) for x in numbers(name, given)]


def split(parameters: Mapping[str, Any], own: bool) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The parameters that are not numbers, as they come back from JSON, and the values of those that are.

    `own` is for a function of the user's, to which False may mean something.
    """
    fixed, values = {}, {}
    for name, given in sorted(parameters.items()):
        if given is None or (given is False and not own):
            continue
        several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        parts = list(given) if several else [given]
        if name not in _VECTORS and all(map(_is_numeric, parts)):
            values[name] = sorted({_whole(_cleaned(x)) for x in _values(name, parts, -LARGEST)})
            continue
        try:
            plain = np.asarray(parts if several else given).tolist()
            fixed[name] = msgspec.json.decode(msgspec.json.encode(plain))
        except (TypeError, ValueError):
            raise InputError(f"{name} must be numbers, a text, true or false, got {quoted(given)}") from None
    return fixed, values


def methods(given: Any) -> dict[str, Method]:
    """Estimators by name, from one, a list of them, or a mapping from names."""
    if isinstance(given, Mapping):
        named = {str(name): method_of(value) for name, value in given.items()}
    else:
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        found = [
            method_of(x) for part in listed for x in (part.split(",") if isinstance(part, str) else [part])
        ]
        named = {method.name if isinstance(method, UserFunction) else method: method for method in found}
        if len(named) < len(set(found)):
            raise InputError(
                "two estimators have one name; rename one, or pass a dict from names to estimators"
            )
    if not named:
        raise InputError("there are no estimators")
    return named


def rounded(value: float) -> float:
    return float(f"{value:.10g}") + 0.0


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"a sweep has at most {MAX_POINTS:,} points")


def _is_numeric(part: object) -> bool:
    if isinstance(part, str):
        return bool(re.match(r"[-+]?\.?\d", part))
    return isinstance(part, Real) and not isinstance(part, bool)


def _values(name: str, given: Values, least: float) -> set[float]:
    found: set[float] = set()
    for part in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        values = (
            [x for text in part.split(",") for x in _spelt(name, text)] if isinstance(part, str) else [part]
        )
        found.update(real_number(name, value, least) for value in values)
        check_count(len(found))
    if not found:
        raise InputError(f"{name} has no values")
    return found


def _spelt(name: str, text: str) -> list[float]:
    try:
        parts = [Decimal(part) for part in text.split(":")]
        if len(parts) == 1:
            return [float(parts[0])]
        start, stop, step = parts
        if step > 0 and stop >= start:
            check_count(count := int(min((stop - start) / step, Decimal(MAX_POINTS))) + 1)
            return [float(start + index * step) for index in range(count)]
    except InputError:
        raise
    except (ArithmeticError, ValueError):
        pass
    raise InputError(f"{name} takes numbers, or a rising range START:STOP:STEP, got {text!r}")


def _cleaned(value: float) -> float:
    """0.1 + 0.2 becomes 0.3, while log n / n keeps all its digits."""
    return rounded(value) if math.isclose(rounded(value), value, rel_tol=_NOISE) else value


def _whole(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
