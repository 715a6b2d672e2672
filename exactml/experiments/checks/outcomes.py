"""An answer, scored again and set against the optimum, or what is known of it, and the planted set."""

import math
from contextlib import suppress

import msgspec

from exactml.base.arrays import Mask
from exactml.errors import InputError
from exactml.experiments.checks.heuristics import Reply
from exactml.experiments.checks.references import Reference, Source, reference
from exactml.models import Instance
from exactml.problems import Problem
from exactml.problems.positions import as_members, as_positions
from exactml.proofs.checking import Verdict

Number = int | float
Range = tuple[Number | None, Number | None]  # the least and the most; None for infinity


class Outcome(msgspec.Struct, kw_only=True):
    """docs/checks.md defines the fields."""

    instance: str
    problem_hash: str
    status: str
    optimum: Number | None
    optimum_source: Source
    proof_failure: str | None = None
    best_known: Number | None = None
    bound: Number | None = None
    objective: Number | None = None
    gap: Number | None = None
    relative_gap: float | None = None
    gap_range: Range | None = None
    relative_gap_range: Range | None = None
    over_baseline: Number | None = None
    positions: list[int | list[int]] | None = None
    moved: int = 0
    hamming: int | None = None
    planted_is_optimal: bool | None = None
    blame: str | None = None
    seconds: float = 0.0
    message: str | None = None
    violations: list[str] = []

    def __post_init__(self) -> None:
        self.settle()

    def settle(self) -> None:
        """A proven optimum implies the ranges and the bound, which reports before version 3 lack."""
        if self.optimum is not None:
            self.best_known = self.bound = self.optimum
            if self.gap is not None:  # version 1 divided by the larger of the objective and the optimum
                self.relative_gap = share = _share(self.gap, self.optimum)
                self.gap_range, self.relative_gap_range = (self.gap, self.gap), (share, share)

    @property
    def is_optimal(self) -> bool | None:
        """None where that is not known."""
        return None if self.status == "unproven" else self.status == "optimal"

    @property
    def optimum_text(self) -> str:
        ends = sorted({it for it in (self.best_known, self.bound) if it is not None})
        return " to ".join(f"{it:.12g}" for it in ends)

    @property
    def finding(self) -> str:
        return self._standing + (f"; no valid proof: {self.proof_failure}" if self.proof_failure else "")

    @property
    def _standing(self) -> str:
        if self.objective is None or self.is_optimal:
            return ": ".join(filter(None, [self.status, self.message]))
        known = "is" if self.optimum is not None else "is not proven: it lies from"
        return f"scores {self.objective:.12g}, but the optimum {known} {self.optimum_text}"


def judge(
    name: str,
    digest: str,
    instance: Instance,
    reply: Reply,
    earlier: Outcome | None,
    limit: float | None,
    proof: Verdict | None,
) -> Outcome:
    """`earlier` is the baseline's outcome on the same problem, and `limit` the time for a reference solve."""
    problem, found = instance.problem, reply.mask
    planted = before = None
    if instance.planted is not None:
        with suppress(InputError):  # include or exclude may rule it out
            planted = problem.feasible_mask(instance.planted)
    if earlier and earlier.positions is not None:
        try:
            members = as_members(problem, earlier.positions)
        except (IndexError, ValueError):
            raise InputError("the baseline's positions are not those of this problem's vertices") from None
        before = problem.feasible_mask(members, "the baseline's answer")
    known = reference(instance, [it for it in (found, before, planted) if it is not None], limit, proof)
    at_best = True if known.proven else None
    outcome = Outcome(
        instance=name,
        problem_hash=digest,
        status=reply.failure or ("optimal" if known.proven else "unproven"),
        optimum=known.objective if known.proven else None,
        optimum_source=known.source,
        proof_failure=None if proof is None else proof.failure,
        best_known=known.objective,
        bound=known.bound,
        moved=reply.moved,
        seconds=reply.seconds,
        message=reply.message,
    )
    if instance.planted is not None:
        beaten = planted is None or problem.advantage(known.best, planted) > 0
        outcome.planted_is_optimal = False if beaten else at_best
    if found is not None:
        _score(outcome, problem, found, known)
        if before is not None:
            outcome.over_baseline = problem.advantage(found, before)
        elif earlier:
            outcome.over_baseline = _over_version_1(problem, outcome, earlier)
        if instance.planted is not None:
            outcome.hamming = problem.distance(found, problem.mask(instance.planted))
    if outcome.is_optimal is False:
        outcome.blame = "both" if outcome.planted_is_optimal is False else "heuristic"
    elif outcome.is_optimal and outcome.hamming:
        outcome.blame = "tie" if outcome.planted_is_optimal else "mle"
    return outcome


def _score(outcome: Outcome, problem: Problem, found: Mask, known: Reference) -> None:
    outcome.objective, outcome.positions = problem.score(found), as_positions(problem, found)
    if least := max(0, problem.advantage(known.best, found)):
        outcome.status = "suboptimal"
    elif known.stored not in (None, known.objective):
        outcome.message = f"the best known answer stored in the file, {known.stored:.12g}, is beaten"
    if known.proven:
        outcome.gap = least
        outcome.settle()
        return
    most = max(least, abs(known.bound - outcome.objective))
    # gap / |optimum| is monotone in the optimum on either side of 0, and infinite at 0.
    shares = [_share(least, known.objective), _share(most, known.bound)]
    finite = [share for share in shares if share is not None]
    unlimited = None in shares or known.objective * known.bound < 0
    outcome.gap_range = least, most
    outcome.relative_gap_range = min(finite, default=None), None if unlimited else max(finite)


def _over_version_1(problem: Problem, now: Outcome, earlier: Outcome) -> float | None:
    """It kept no set to compare with, only two numbers, each with the rounding of its float weights."""
    if earlier.gap is None or earlier.objective is None or now.objective is None:
        return None
    same = math.isclose(now.objective, earlier.objective, rel_tol=1e-15) or (
        now.gap is not None and math.isclose(now.gap, earlier.gap, rel_tol=1e-12)
    )
    if same and not problem.integral:
        return 0
    return problem.sense * (now.objective - earlier.objective) if now.gap is None else earlier.gap - now.gap


def _share(gap: float, optimum: float) -> float | None:
    """None where it would be infinite, as JSON has no such number."""
    if not gap:
        return 0.0
    return share if optimum and math.isfinite(share := gap / abs(optimum)) else None
