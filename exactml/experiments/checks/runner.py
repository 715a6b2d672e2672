"""`check`: put each problem of a suite to a heuristic, and judge its answers."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from exactml import formats
from exactml.base.arguments import whole_number
from exactml.base.output import PathLike
from exactml.base.wording import counted, naming
from exactml.errors import InputError
from exactml.experiments.checks.commands import Command
from exactml.experiments.checks.gates import Gate, Gates
from exactml.experiments.checks.heuristics import KERNIGHAN_LIN, Heuristic, Reply, ask, blinded, prepare
from exactml.experiments.checks.outcomes import Outcome, judge
from exactml.experiments.checks.proofs import verified
from exactml.experiments.checks.references import REFERENCE_TIME_LIMIT
from exactml.experiments.checks.reports import Report
from exactml.experiments.checks.suites import Entry, entries
from exactml.experiments.functions import UserFunction
from exactml.experiments.progress import progress_bar
from exactml.experiments.running import TIME_LIMIT, checked_limit, method_of, seed_of
from exactml.models import Instance
from exactml.models.instance import problem_hash
from exactml.parallel import completed
from exactml.parallel.workers import WorkerDied, Workers
from exactml.problems import Problem


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a check. `report` holds what had been judged, and never passes."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.gates[0].message)
        self.report = report


def check(
    suite: Any,
    heuristic: str | Callable[[Problem], Any] | None = None,
    *,
    command: str | None = None,
    input_format: str = "json",
    min_optimal_rate: float | None = None,
    max_gap: float | None = None,
    max_relative_gap: float | None = None,
    baseline: PathLike | Report | None = None,
    require_proof: bool = False,
    time_limit: float | None = TIME_LIMIT,
    reference_time_limit: float | None = REFERENCE_TIME_LIMIT,
    rebalance: bool = False,
    workers: int = 1,
    seed: int = 0,
    read: Callable[[Path], Instance] = formats.read,
    progress: bool = True,
) -> Report:
    """Score a heuristic against proven optima. With no gate named, every answer must be optimal.

    suite: files, folders, instances or problems. An optimum that is not stored with its seal is solved for.
    heuristic: a function from a problem to its answer, "module:function", "file.py:function" or a name.
    command: in its place, a program such as "./solver {input}", which gets a file in `input_format`.
    min_optimal_rate, max_gap, max_relative_gap, baseline: the gates. A baseline is an earlier report.
    require_proof: verify the FILE.proof beside each file, judge by what it shows, and fail if there is none.
    time_limit: the heuristic's, in seconds for each instance.
    reference_time_limit: the solver's or the verifier's. Without a proof by then, a gap is a range.
    rebalance: move vertices until an answer of the wrong size has the right one, rather than call it invalid.
    read: turns a file into an instance, as `functools.partial(exactml.read, k=5)` does for plain graphs.

    Ctrl-C raises a KeyboardInterrupt whose `report` is the incomplete report.
    """
    if (heuristic is None) == (command is None):
        raise InputError("give either a heuristic or a command")
    earlier = baseline if baseline is None or isinstance(baseline, Report) else Report.load(baseline)
    if earlier is not None and not earlier.complete:
        raise InputError("the baseline is incomplete, as its run was interrupted; run that check again")
    answers = None if earlier is None else earlier.instances
    gates = Gates(min_optimal_rate, max_gap, max_relative_gap, answers, require_proof)
    limit, listed = checked_limit(time_limit), entries(suite)
    reference_limit = checked_limit(reference_time_limit, "the reference's time limit")
    if require_proof and (loose := [name for name, entry in listed if isinstance(entry, Instance)]):
        raise InputError(f"`require_proof` needs files, since a proof is kept beside one; {loose[0]} is none")
    whole_number("seed", seed, 0)
    before = {it.problem_hash: it for it in gates.baseline or ()}
    outcomes: dict[str, Outcome] = {}
    with tempfile.TemporaryDirectory(prefix="exactml-") as scratch:
        tried: Heuristic
        if command is None:
            tried = method_of(heuristic, [KERNIGHAN_LIN])
        else:
            tried = Command.of(command, input_format, Path(scratch))
        title = command or (tried.name if isinstance(tried, UserFunction) else str(tried))

        def start(case: _Case) -> Future[Reply]:
            blind, own_seed = blinded(case.instance, tried), seed_of(seed, case.digest)
            return pool.submit(ask, tried, blind, own_seed, rebalance, timeout=limit)

        try:
            with (
                Workers(workers, partial(prepare, tried)) as pool,
                progress_bar("instances", len(listed), shown=progress) as advance,
            ):
                for case, future in completed(pool, _cases(listed, read), start):
                    with naming(case.name):
                        reply = _reply(future, limit)
                        proof = (
                            verified(case.instance.problem, case.name, reference_limit)
                            if require_proof
                            else None
                        )
                        outcomes[case.name] = judge(
                            *case, reply, before.get(case.digest), reference_limit, proof
                        )
                    advance()
        except KeyboardInterrupt:
            if len(outcomes) < len(listed):  # else there is nothing left to stop
                raise Interrupted(_incomplete(title, listed, outcomes, gates)) from None
    ordered = [outcomes[name] for name, _ in listed]
    return Report(heuristic=title, gates=list(gates.apply(ordered)), instances=ordered)


def _incomplete(
    title: str, listed: list[tuple[str, Entry]], outcomes: dict[str, Outcome], gates: Gates
) -> Report:
    """The instances say which gates they break, but no gate is decided on a part of the suite."""
    if ordered := [outcomes[name] for name, _ in listed if name in outcomes]:
        rate = None if gates.min_optimal_rate is None else 0  # no one instance breaks a rate
        list(replace(gates, min_optimal_rate=rate).apply(ordered))
    gate = Gate(
        "complete", False, f"interrupted after {len(ordered):,} of {counted(len(listed), 'instance')}"
    )
    unchecked = [name for name, _ in listed if name not in outcomes]
    return Report(heuristic=title, gates=[gate], instances=ordered, unchecked=unchecked)


class _Case(NamedTuple):
    name: str
    digest: str
    instance: Instance


def _cases(listed: list[tuple[str, Entry]], read: Callable[[Path], Instance]) -> Iterator[_Case]:
    for name, entry in listed:
        instance = entry if isinstance(entry, Instance) else read(entry)
        yield _Case(name, problem_hash(instance.problem), instance)


def _reply(future: Future[Reply], limit: float | None) -> Reply:
    try:
        return future.result()
    except TimeoutError as error:
        return Reply(None, "timeout", str(error), limit or 0.0)
    except WorkerDied as error:
        return Reply(None, "crashed", str(error))
