"""What a check has to meet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec

from exactml.experiments.checks.outcomes import Outcome
from exactml.formats.text import counted, listed
from exactml.models.distributions import real_number

_SAME_GAP = 1 + 1e-12  # two sets of one decimal value may differ in their last bits


class Gate(msgspec.Struct):
    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Gates:
    min_optimal_rate: float | None = None
    max_gap: float | None = None
    max_relative_gap: float | None = None
    baseline: list[Outcome] | None = None

    def __post_init__(self) -> None:
        for name, most in (("min_optimal_rate", 1), ("max_gap", 1e308), ("max_relative_gap", 2)):
            if (value := getattr(self, name)) is not None:
                real_number(name.replace("_", "-"), value, 0, most)

    def apply(self, outcomes: list[Outcome]) -> Iterator[Gate]:
        """Judge the run, and note on each outcome the gates that it breaks."""
        if self == Gates():
            yield _each("all-optimal", outcomes, lambda it: it.status == "optimal", "optimal")
        if self.min_optimal_rate is not None:
            rate = sum(it.status == "optimal" for it in outcomes) / len(outcomes)
            passed, wanted = rate >= self.min_optimal_rate, f"{100 * self.min_optimal_rate:g}%"
            for outcome in outcomes:
                outcome.violations += ["min-optimal-rate"] * (not passed and outcome.status != "optimal")
            yield Gate("min-optimal-rate", passed, f"{rate:.1%} are optimal, and {wanted} must be")
        if (gap := self.max_gap) is not None:
            yield _each("max-gap", outcomes, lambda it: _within(it.gap, gap), f"within {gap:g}")
        if (share := self.max_relative_gap) is not None:
            wanted = f"within {100 * share:g}%"
            yield _each("max-relative-gap", outcomes, lambda it: _within(it.relative_gap, share), wanted)
        if self.baseline is not None:
            yield _no_regression(outcomes, self.baseline)


def _within(gap: float | None, most: float) -> bool:
    """Having no answer is worse than any gap."""
    return gap is not None and gap <= (most if isinstance(gap, int) else most * _SAME_GAP)


def _each(name: str, outcomes: list[Outcome], holds: Callable[[Outcome], bool], wanted: str) -> Gate:
    broken = [outcome for outcome in outcomes if not holds(outcome)]
    for outcome in broken:
        outcome.violations.append(name)
    return Gate(name, not broken, f"{len(outcomes) - len(broken):,} of {len(outcomes):,} are {wanted}")


def _no_regression(outcomes: list[Outcome], baseline: list[Outcome]) -> Gate:
    """Problems are matched by their hashes. A new one has to be solved optimally, and none may be missing."""
    before = {outcome.problem_hash: outcome.gap for outcome in baseline}

    def holds(outcome: Outcome) -> bool:
        allowed = before.get(outcome.problem_hash, 0)
        return allowed is None or _within(outcome.gap, allowed)

    gate = _each("baseline", outcomes, holds, "no worse than the baseline")
    present = {outcome.problem_hash for outcome in outcomes}
    if new := len(present - before.keys()):
        gate.message += f"; it lacks {counted(new, 'problem')}, where only the optimum passes"
    if missing := [outcome.instance for outcome in baseline if outcome.problem_hash not in present]:
        return Gate(
            gate.name, False, f"{gate.message}; missing from the suite or changed: {listed(missing, 3)}"
        )
    return gate
