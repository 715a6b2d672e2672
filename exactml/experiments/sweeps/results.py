"""A sweep's trials, and what they add up to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from exactml.base.arguments import one_of
from exactml.base.output import PathLike, write_bytes
from exactml.base.wording import quoted
from exactml.errors import InputError
from exactml.experiments.sweeps import theory
from exactml.experiments.sweeps.folder import read_folder
from exactml.experiments.sweeps.intervals import Rate, half_way, mean_of
from exactml.experiments.sweeps.plan import STRENGTHS, Place, Plan, Point
from exactml.experiments.sweeps.points import Source, arguments, built, source_of
from exactml.experiments.sweeps.sampling import Sampler, checksums, sampled
from exactml.experiments.sweeps.trials import Trial
from exactml.formats.tables.spreadsheets import as_table
from exactml.models import Instance, Model, model_from_dict
from exactml.models.prediction import OneSwap

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class Row:
    """One estimator at one point. docs/sweeps.md defines the columns."""

    n: int
    k: int | None
    signal: float | None
    snr: float | None
    estimator: str
    trials: int
    unresolved: int
    exact_rate: float
    ci_low: float
    ci_high: float
    mean_hamming: float | None
    ties: int | None
    mean_seconds: float
    predicted: float | None
    predicted_with_ties: float | None
    tight_rate: float | None = None
    tight_low: float | None = None
    tight_high: float | None = None
    hamming_low: float | None = None
    hamming_high: float | None = None
    mean_overlap: float | None = None
    overlap_low: float | None = None
    overlap_high: float | None = None
    parameters: dict[str, float] = field(default_factory=dict)  # in a table, each has a column

    @property
    def rate(self) -> Rate:
        return Rate(self.exact_rate * self.trials, self.unresolved, self.trials)


@dataclass(frozen=True)
class Crossing:
    """Where an estimator recovers half of the instances, on the sweep's axis."""

    n: int | None
    k: int | None
    estimator: str
    axis: str
    crossing: float | None
    ci_low: float | None
    ci_high: float | None
    predicted: float | None = None  # where the one-swap prediction does, for the MLE
    predicted_with_ties: float | None = None
    parameters: dict[str, float] = field(default_factory=dict)


class Line(NamedTuple):
    """What stays the same along a curve. n and k are None where they do not."""

    n: int | None
    k: int | None
    estimator: str
    parameters: tuple[tuple[str, float], ...]


_COLUMNS = {
    "trials": Trial.__struct_fields__,
    "summary": tuple(column.name for column in fields(Row)),
    "crossings": tuple(column.name for column in fields(Crossing)),
}
RESERVED = frozenset().union(*_COLUMNS.values()) - {"snr"}  # a parameter's column cannot have these names


@dataclass(frozen=True)
class Sweep:
    plan: Plan = field(repr=False)
    trials: list[Trial] = field(repr=False)
    source: Source | None = field(default=None, repr=False, compare=False)  # the model, if it is the user's

    @classmethod
    def load(cls, folder: PathLike, model: Any = None) -> "Sweep":
        """Every trial in a folder, whether or not its sweep has finished.

        A folder holds no code. If its model is a function or has classes of yours, `instance` needs that
        `model` again.
        """
        return cls.of(*read_folder(Path(folder)), None if model is None else source_of(model))

    @classmethod
    def of(cls, plan: Plan, trials: Iterable[Trial], source: Source | None = None) -> "Sweep":
        """Put the trials in an order that does not depend on when each one ended. A later run of one wins."""
        keyed = {each.key: each for each in trials}
        return cls(plan, [keyed[key] for key in sorted(keyed)], source)

    @cached_property
    def summary(self) -> list[Row]:
        """A row for each point and estimator, from its trials up to the first that has not ended.

        When a sweep is stopped, the later trials that did end are the quick ones, and so a biased sample.
        """
        groups = defaultdict(list)
        for trial in self.trials:
            groups[trial.place, trial.estimator].append(trial)
        rows = []
        for point in self.plan.points:
            for name in self.plan.settings.estimators:
                unbroken = takewhile(lambda it: it[0] == it[1].trial, enumerate(groups[point.place, name]))
                if trials := [trial for _, trial in unbroken]:
                    rows.append(_row(self.plan, point, trials))
        return rows

    @cached_property
    def curves(self) -> dict[Line, list[Row]]:
        """The rows along the axis."""
        settings, curves = self.plan.settings, defaultdict(list)
        axis, k_is_fixed = settings.axis, settings.k_is_fixed
        for row in self.summary:
            held = arguments(settings, self.point(row))
            n, k = None if axis == "n" else row.n, row.k if k_is_fixed else None
            rest = tuple(item for item in held.items() if item[0] not in ("n", "k", axis))
            curves[Line(n, k, row.estimator, tuple(sorted(rest)))].append(row)
        return {line: sorted(rows, key=self.position) for line, rows in curves.items()}

    @cached_property
    def crossings(self) -> list[Crossing]:
        """Where each curve reaches 50%, with a 95% interval: one for each n and estimator."""
        axis, found = self.plan.settings.axis, []
        for line, rows in self.curves.items():
            xs, rates = list(map(self.position, rows)), [row.rate for row in rows]
            measured = half_way(
                xs, rates, may_fall=axis not in STRENGTHS or bool(self.plan.settings.function)
            )
            predicted = theory.predicted_crossings(self.prediction(rows))
            values: Any = (*line[:3], axis, *measured, *predicted, dict(line.parameters))
            found.append(Crossing(*values))
        return found

    def prediction(self, rows: list[Row]) -> dict[float, OneSwap]:
        """The one-swap prediction along a curve. It is for the MLE of a built-in model alone."""
        if self.plan.own or self.plan.methods[rows[0].estimator] != "mle":
            return {}
        return theory.prediction(self.plan.settings, self._along(rows))

    def threshold(self, rows: list[Row], ratio: str) -> float | None:
        """Where a curve's signal, or its weak ratio, is 1."""
        return None if self.plan.own else theory.threshold(self.plan.settings, self._along(rows), ratio)

    def _along(self, rows: list[Row]) -> dict[float, Point]:
        return {self.position(row): self.point(row) for row in rows}

    def position(self, row: Row) -> float:
        axis = self.plan.settings.axis
        return float(row.parameters[axis] if axis in row.parameters else getattr(row, axis))

    def point(self, at: Row | Trial) -> Point:
        return self._points[at.n, at.k, at.signal, tuple(sorted(at.parameters.items()))]

    @cached_property
    def _points(self) -> dict[Place, Point]:
        return {point.place: point for point in self.plan.points}

    def model(self, place: Place) -> Model | Sampler:
        plan, point = self.plan, self._points[place]
        if not plan.own:
            return model_from_dict(point.model)
        if self.source is None:
            name = quoted(plan.settings.function or plan.classes[0])
            code = f"is the function {name}" if plan.settings.function else f"has the class {name}"
            raise InputError(
                f"the sweep's model {code}, which a folder does not hold; "
                "give that model to Sweep.load(folder, model)"
            )
        return built(plan.settings, self.source, arguments(plan.settings, point))

    def instance(self, trial: Trial) -> Instance:
        """The instance that a trial ran on, with its planted set."""
        instance = sampled(model := self.model(trial.place), trial.seed)
        if not trial.identified:  # it was killed, so another trial must vouch for the sampler
            if others := [it for it in self.trials if it.identified]:
                self.instance(min(others, key=lambda it: it.place != trial.place))
            return instance
        found = checksums(model, instance, in_full=trial.checksum is not None)
        if any(getattr(trial, name) not in (None, value) for name, value in found.items()):
            raise self.other_sample(trial)
        return instance

    def other_sample(self, trial: Trial) -> InputError:
        cause = "the model or numpy has changed" if self.plan.own else "numpy has changed"
        other = "samples other data" + " or poses another problem" * bool(self.plan.settings.function)
        return InputError(
            f"{cause} since the folder's trials: at {trial.where} it now {other}. "
            "Use the one that ran them, or another folder"
        )

    def to_frame(self, table: str = "trials") -> "DataFrame":
        """The "trials", the "summary" or the "crossings" as a data frame. Each parameter has a column."""
        import pandas

        one_of("table", table, _COLUMNS)
        header, *rows = self._table(table)
        return pandas.DataFrame(rows, columns=header)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: self._table(name) for name in ("summary", "crossings")}
        return {name: [dict(zip(it[0], row, strict=True)) for row in it[1:]] for name, it in tables.items()}

    def write_tables(self, folder: Path) -> None:
        for name in ("summary", "crossings"):
            write_bytes(folder / f"{name}.csv", as_table(self._table(name), "csv"))

    def _table(self, name: str) -> list[list[Any]]:
        """The header, and then the rows."""
        records = getattr(self, name)
        extra = sorted(records[0].parameters) if records else []
        own = [column for column in _COLUMNS[name] if column not in ("parameters", *extra)]
        rows = ([*(getattr(it, key) for key in own), *map(it.parameters.get, extra)] for it in records)
        return [own + extra, *rows]


def _rate(outcomes: list[Any]) -> Rate:
    return Rate(float(sum(filter(None, outcomes))), outcomes.count(None), len(outcomes))


def _row(plan: Plan, point: Point, trials: list[Trial]) -> Row:
    rate, tight = _rate([trial.exact for trial in trials]), _rate([trial.tight for trial in trials])
    errors = [trial.hamming for trial in trials if trial.hamming is not None]
    overlaps = [trial.overlap for trial in trials if trial.overlap is not None]
    unknown = len(trials) - len(errors)
    hamming, overlap = mean_of(errors, unknown, point.n, step=1), mean_of(overlaps, unknown, 1)
    predicted = None if plan.own else theory.predicted(model_from_dict(point.model))
    ties = [trial.ties > 1 for trial in trials if trial.ties is not None]
    tightness = zip(("tight_rate", "tight_low", "tight_high"), (tight.least, *tight.interval), strict=True)
    return Row(
        n=point.n,
        k=point.k,
        signal=point.signal,
        snr=point.snr,
        estimator=trials[0].estimator,
        trials=rate.trials,
        unresolved=rate.unresolved,
        exact_rate=rate.least,
        ci_low=rate.interval[0],
        ci_high=rate.interval[1],
        mean_hamming=hamming[0],
        hamming_low=hamming[1],
        hamming_high=hamming[2],
        mean_overlap=overlap[0],
        overlap_low=overlap[1],
        overlap_high=overlap[2],
        parameters=point.parameters,
        ties=sum(ties) if ties else None,
        mean_seconds=fmean(trial.seconds for trial in trials),
        predicted=predicted.strict if predicted else None,
        predicted_with_ties=predicted.with_ties if predicted else None,
        **(dict(tightness) if plan.methods[trials[0].estimator] == "sdp" else {}),
    )
