"""What a check has to meet. A gate passes only if it would whatever the unproven optima turn out to be."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import msgspec

from exactml.base.wording import counted, listed
from exactml.experiments.checks.outcomes import Outcome, Range
from exactml.models.distributions import real_number

_FINITE = 1e308


class Gate(msgspec.Struct):
    name: str
    passed: bool
    message: str
    undecided: bool = False  # it has not passed, but a proof might yet let it

    @property
    def verdict(self) -> str:
        return "Passed" if self.passed else "UNDECIDED" if self.undecided else "FAILED"


@dataclass(frozen=True)
class Gates:
    min_optimal_rate: float | None = None
    max_gap: float | None = None
    max_relative_gap: float | None = None
    baseline: list[Outcome] | None = None
    require_proof: bool = False

    def __post_init__(self) -> None:
        for name, most in (("min_optimal_rate", 1), ("max_gap", _FINITE), ("max_relative_gap", _FINITE)):
            if (value := getattr(self, name)) is not None:
                real_number(name.replace("_", "-"), value, 0, most)

    def apply(self, outcomes: list[Outcome]) -> Iterator[Gate]:
        """Judge the run, and note on each outcome the gates that it does not pass."""
        if self.require_proof:
            yield _verified(outcomes)
        if replace(self, require_proof=False) == Gates():
            yield _each("all-optimal", outcomes, lambda it: it.is_optimal, "optimal")
        if self.min_optimal_rate is not None:
            yield _rate(outcomes, self.min_optimal_rate)
        if (gap := self.max_gap) is not None:
            yield _each("max-gap", outcomes, lambda it: _within(it.gap_range, gap), f"within {gap:g}")
        if (share := self.max_relative_gap) is not None:
            wanted = f"within {100 * share:g}%"
            yield _each(
                "max-relative-gap", outcomes, lambda it: _within(it.relative_gap_range, share), wanted
            )
        if self.baseline is not None:
            yield _no_regression(outcomes, self.baseline)


def _within(gaps: Range | None, most: float) -> bool | None:
    """Having no answer is worse than any gap. A limit is met despite rounding: 0.24 / 0.8 is 30%."""
    may, must = (
        gap is not None
        and (gap <= most or (isinstance(gap, float) and math.isclose(gap, most, rel_tol=1e-12)))
        for gap in gaps or (None, None)
    )
    return must or (None if may else False)


def _each(name: str, outcomes: list[Outcome], holds: Callable[[Outcome], bool | None], wanted: str) -> Gate:
    """`holds` gives None where only a proof could tell."""
    verdicts = [holds(outcome) for outcome in outcomes]
    for outcome, verdict in zip(outcomes, verdicts, strict=True):
        outcome.violations += [name] * (not verdict)
    message = f"{verdicts.count(True):,} of {len(outcomes):,} are {wanted}{_open(verdicts.count(None))}"
    return Gate(name, all(verdicts), message, None in verdicts and False not in verdicts)


def _verified(outcomes: list[Outcome]) -> Gate:
    gate = _each(
        "require-proof", outcomes, lambda it: it.optimum_source == "verified", "backed by a valid proof"
    )
    if first := next((it for it in outcomes if it.proof_failure), None):
        gate.message += f"; for {first.instance}, {first.proof_failure}"
    return gate


def _rate(outcomes: list[Outcome], least: float) -> Gate:
    verdicts = [outcome.is_optimal for outcome in outcomes]
    rate, unknown = verdicts.count(True) / len(outcomes), verdicts.count(None)
    for outcome in outcomes:
        outcome.violations += ["min-optimal-rate"] * (rate < least and not outcome.is_optimal)
    message = f"{rate:.1%} are optimal, and {100 * least:g}% must be{_open(unknown)}"
    hope = (verdicts.count(True) + unknown) / len(outcomes)
    return Gate("min-optimal-rate", rate >= least, message, rate < least <= hope)


def _open(count: int) -> str:
    return f"; {count:,} more may be, but that is not proven" if count else ""


def _no_regression(outcomes: list[Outcome], baseline: list[Outcome]) -> Gate:
    """Problems are matched by their hashes. A new one has to be solved optimally, and none may be missing."""
    before = {outcome.problem_hash: outcome for outcome in baseline}
    answered = any(outcome.objective is not None for outcome in outcomes)

    def holds(outcome: Outcome) -> bool | None:
        if (earlier := before.get(outcome.problem_hash)) is None:
            return outcome.is_optimal
        if outcome.objective is None:  # a hard problem may time out again, but a crash is always a fault
            return answered and outcome.status == earlier.status == "timeout"
        return outcome.over_baseline is None or outcome.over_baseline >= 0

    gate = _each("baseline", outcomes, holds, "no worse than the baseline")
    if any(it.objective is None and "baseline" in it.violations for it in outcomes):
        gate.message += "; it excuses no crash, no invalid answer, and no run without any answer"
    present = {outcome.problem_hash for outcome in outcomes}
    if new := len(present - before.keys()):
        gate.message += f"; it lacks {counted(new, 'problem')}, where only the optimum passes"
    if missing := [outcome.instance for outcome in baseline if outcome.problem_hash not in present]:
        return Gate(
            gate.name, False, f"{gate.message}; missing from the suite or changed: {listed(missing, 3)}"
        )
    return gate
