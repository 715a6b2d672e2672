"""Answers in words."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from exactml.base.wording import RANDOMISED, counted
from exactml.formats.answers import Answer
from exactml.models import Instance, LikelihoodResult
from exactml.problems import Problem
from exactml.problems.results import Progress, Ranking

SCREENFUL = 500  # members that a run's answers may print to a terminal, and as many again for its lists
_MOST, _FEWEST = 100, 20  # members on one line, and on a line of a list that is cut short
_REST = "(--json and -o list all)"
_NO_EVIDENCE = "which is not evidence: the best of many sets scores high on noise too"
_NO_FINDING = "Noise has an optimum as well. To test whether there is a community at all, use exactml fit."


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.12g}"


def standing(problem: Problem, progress: Progress) -> str:
    limit = "at most" if problem.sense > 0 else "at least"
    return f"found {number(progress.objective)}, {limit} {number(progress.bound)}"


def progress_line(problem: Problem, progress: Progress) -> str:
    return f"{standing(problem, progress)}, gap {progress.gap:.4g} ({_effort(progress)})"


def report(instance: Instance, answer: Answer, room: int | None = None) -> Iterator[str]:
    """`room` is the most members to print for the answer, and again for its list."""
    problem, result = instance.problem, answer.result
    goal = problem.goal
    proven = result.status == "optimal" or (answer.ranking is not None and result.gap == 0)
    if problem.include or problem.exclude:
        goal += f" ({len(problem.include)} included, {len(problem.exclude)} excluded)"
    weighs = f"{goal} weighs {number(result.objective)} ({_effort(result)})."
    reason = "Interrupted" if result.status == "interrupted" else "Stopped at the time limit"
    if result.status == "optimal":
        yield f"Proven optimal: {weighs}"
    elif proven:
        yield f"{reason}. The optimum is proven, and the list is not: {weighs}"
    else:
        yield f"{reason}, not proven: {standing(problem, result)}, for {goal} ({_effort(result)})."
    if result.randomised:
        yield f"The {'proof' if proven else 'bound'} rests on {RANDOMISED}."
    yield from _solution(problem, result.members, _MOST if room is None else min(room, _MOST))
    if isinstance(result, LikelihoodResult):
        yield f"Log-likelihood ratio: {result.log_likelihood_ratio:.8g}, {_NO_EVIDENCE}."
        if instance.planted is None:
            yield _NO_FINDING
    if instance.planted is not None:
        yield _against_planted(instance, answer, "The MLE" if proven and instance.model else "The answer")
    if answer.ranking is not None:
        yield from _ranking(problem, answer.ranking, room)
    stored = instance.optimum
    if stored and problem.advantage(problem.mask(result.members), problem.feasible_mask(stored.members)) > 0:
        yield f"The optimum stored in the file, {number(stored.objective)}, is worse than this answer."


def _effort(progress: Progress) -> str:
    return f"{progress.engine}, {counted(progress.nodes, 'node')}, {progress.seconds:.2f} s"


def member_list(members: Sequence[Hashable], most: int) -> str:
    names = [f'"{it}"' if isinstance(it, str) and "," in it else str(it) for it in members[:most]]
    if rest := len(members) - len(names):
        names.append(
            f"and {rest:,} more {_REST}" if names else f"{counted(rest, 'vertex', 'vertices')} {_REST}"
        )
    return ", ".join(names) or "none"


def _solution(problem: Problem, members: list[Any], most: int) -> Iterator[str]:
    if problem.parts:
        for index, part in enumerate(members):
            yield f"Part {index} ({len(part):,}): {member_list(part, most // len(members))}"
    else:
        size = f" ({len(members):,})" if not problem.fixed_terms else ""
        yield f"{problem.side}{size}: {member_list(members, most)}"


def _against_planted(instance: Instance, answer: Answer, subject: str) -> str:
    problem = instance.problem
    truth = "the planted partition" if problem.parts else "the planted set"
    if answer.is_planted:
        return f"{subject} is {truth}."
    found, planted = problem.mask(answer.result.members), problem.mask(instance.planted or ())
    wrong = problem.distance(found, planted)
    differences = f"{subject} is not {truth}: they differ on {counted(wrong, 'vertex', 'vertices')}"
    if problem.misfit(planted):
        return f"{differences}."
    if problem.advantage(found, planted) == 0:
        return f"{differences}, and tie."
    return f"{differences}, and {truth} scores {number(problem.score(planted))}."


def _length(problem: Problem, members: list[Any]) -> int:
    return problem.n if problem.parts else len(members)


def _exchanged(problem: Problem, first: list[Any], other: list[Any], most: int) -> str:
    """How to get a solution from the first, for those whose first few members would look alike."""
    old = problem.mask(first)
    new = problem.aligned(problem.mask(other), old)
    if problem.parts:
        moved = {part: problem.labelled((new == part) & (old != part)) for part in sorted({*new[new != old]})}
        moves = (
            f"{member_list(labels, most // len(moved))} in part {part}" for part, labels in moved.items()
        )
        return f"the first, with {' and '.join(moves)}"
    gained, lost = (member_list(problem.members(it), most // 2) for it in (new & ~old, old & ~new))
    if not (old & ~new).any():
        return f"the first, with {gained}"
    return (
        f"the first, with {gained} in place of {lost}" if (new & ~old).any() else f"the first, without {lost}"
    )


def _ranking(problem: Problem, ranking: Ranking, room: int | None) -> Iterator[str]:
    if ranking.status != "optimal":
        yield "The best found so far, in an order that is not proven:"
    elif ranking.unique is None:
        yield "One solution cannot show whether the optimum is unique; --top 2 does."
    elif not ranking.unique:
        yield f"The optimum is not unique: {'at least ' * ranking.ties_capped}{ranking.ties} solutions tie."
    elif ranking.margin is None:
        yield "The optimum is unique: there is no other solution."
    else:
        yield f"The optimum is unique, by a margin of {number(ranking.margin)} over the runner-up."
    shown, most = ranking.solutions, _MOST
    if room is not None:
        most = min(_MOST, max(_FEWEST, room // len(ranking)))
        shown = shown[: room // max(1, min(most, max(_length(problem, it.members) for it in shown)))]
    width = max((len(number(solution.objective)) for solution in shown), default=0)
    for rank, solution in enumerate(shown, 1):
        if rank > 1 and _length(problem, solution.members) > most:
            listed = _exchanged(problem, shown[0].members, solution.members, most)
        else:
            lists = solution.members if problem.parts else [solution.members]
            listed = " | ".join(member_list(it, most // len(lists)) for it in lists)
        yield f"{rank:>4}. {number(solution.objective):>{width}}  {listed}"
    if rest := len(ranking) - len(shown):
        yield f"Not shown: {counted(rest, 'solution')} {_REST}"
