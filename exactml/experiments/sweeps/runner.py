"""`sweep`: run the trials that a folder still lacks, and sum them up."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from exactml.base.arguments import check_size, whole_number
from exactml.base.cores import cores
from exactml.base.output import PathLike
from exactml.base.wording import naming, quoted
from exactml.errors import InputError
from exactml.estimators.methods import check_applies
from exactml.experiments.functions import UserFunction
from exactml.experiments.progress import progress_bar
from exactml.experiments.running import TIME_LIMIT, Method, checked_limit, warm_up
from exactml.experiments.sweeps import replay
from exactml.experiments.sweeps.dispatch import WORKER_BYTES, Dispatcher
from exactml.experiments.sweeps.folder import Held, opened
from exactml.experiments.sweeps.plan import FUNCTION, Design, Plan, Values, methods, numbers, sizes, split
from exactml.experiments.sweeps.points import Source, described, points, source_of
from exactml.experiments.sweeps.results import RESERVED, Sweep
from exactml.experiments.sweeps.sampling import Sampler, own_classes, packed, repeatable_sample, unpacked
from exactml.experiments.sweeps.trials import Trial, without_model
from exactml.models import Model
from exactml.parallel import memory, pool
from exactml.parallel.workers import MAX_WORKERS

MAX_TRIALS = 10_000_000  # over all points and estimators; their records are held in memory


def sweep(
    model: Any,
    *,
    n: Values | None = None,
    signal: Values | None = None,
    snr: Values | None = None,
    k: Values | None = None,
    fraction: Values | None = None,
    axis: str | None = None,
    trials: int = 100,
    estimators: Any = "mle",
    planted_only: bool = False,
    time_limit: float | None = TIME_LIMIT,
    seed: int = 0,
    output: PathLike | None = None,
    unchanged: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **parameters: Any,
) -> Sweep:
    """Measure how often each estimator recovers the planted set, at each size and signal.

    model: a name such as "gaussian-sbm"; a model, whose parameters are then varied; or a function (or
        "file.py:function") that takes `seed`, `n` and the other numbers given here, and returns an `Instance`
        with its planted set.
    n, signal or snr, k or fraction, and any numeric one of the model's `parameters`, such as `weak_ratio`,
        `missing`, `p` or `parts`: a number, several, or text such as "0.4:1.2:0.1".
    axis: the parameter that curves run along. By default a signal with several values, or else another.
    estimators: names, functions from (model, matrix) to the members' indices, or a dict that names them.
    planted_only: for the MLE, ask only whether it is the planted set. The rate is the same, and comes sooner.
    time_limit: in seconds, for one estimator on one instance.
    output: the folder that keeps every finished trial, the tables and the figures. The same call resumes,
        and one with other values, estimators or a longer time limit adds to it.
    unchanged: estimators to resume on your word, without replaying their trials, since they do not repeat.
    workers, scheduler: how many local processes, by default one a core; or the address of a Dask scheduler.
    """
    source = source_of(model)
    if workers is not None and scheduler is not None:
        raise InputError("give only one of workers and scheduler")
    count = cores() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
    named = methods(estimators)
    if planted_only and "mle" not in named.values():
        raise InputError("planted-only is a question about the MLE, which is not among the estimators")
    trusted = [unchanged] if isinstance(unchanged, str) else list(unchanged)
    if unknown := [name for name in trusted if name not in named]:
        raise InputError(f"unchanged takes names of the estimators ({', '.join(named)}), got {unknown[0]!r}")
    if own := isinstance(source, UserFunction):  # its snr is a parameter like any other
        parameters, snr = parameters | {"snr": snr}, None
    fixed, values = split(parameters, own)
    settings = Design(
        model=described(source),
        parameters=fixed,
        values=values,
        along=axis,
        n=sizes("n", getattr(source, "n", None) if n is None else n),
        k=sizes("k", k),
        fraction=numbers("fraction", fraction),
        signal=numbers("signal", signal),
        snr=numbers("snr", snr),
        estimators=list(named),
        planted_only=bool(planted_only),
        time_limit=checked_limit(time_limit),
        seed=whole_number("seed", seed, 0, 2**63 - 1),
    )
    plan, family = _planned(settings, named, source)
    total = whole_number("trials", trials, 1) * len(plan.points) * len(named)
    if total > MAX_TRIALS:
        raise InputError(f"that is {total:,} trials in all, more than the limit of {MAX_TRIALS:,}")

    folder = None if output is None else Path(output)
    with opened(folder, plan) as held:
        _run(held, source, family, named, trusted, trials, count, scheduler, progress)
        asked = {(point.place, name) for point in held.points for name in named}
        kept = [it for it in held.trials if it.trial < trials or (it.place, it.estimator) not in asked]
        whole = result = Sweep.of(held.plan, kept, source)
        if len(own_trials := [it for it in kept if (it.place, it.estimator) in asked]) < len(kept):
            result = Sweep.of(held.plan, own_trials, source)
        if folder is not None:
            from exactml.experiments.sweeps.figures import write_figures

            whole.write_tables(folder)
            write_figures(whole, folder)
    return result


def _planned(settings: Design, named: dict[str, Method], source: Source) -> tuple[Plan, str]:
    """The plan, and the family of its problems."""
    if taken := sorted(RESERVED & settings.values.keys()):
        raise InputError(f"a parameter cannot be called {taken[0]}, which is a column of the results")
    found = {point.place: (point, model) for point, model in points(settings, source)}
    axes = {"k" if name == "fraction" else name for name in settings.dimensions}
    if settings.along not in (None, *axes, replace(settings, along=None).axis):
        raise InputError(f"`axis` must be one of {', '.join(sorted(axes))}, got {quoted(settings.along)}")
    if settings.axis == "n" and len(settings.fraction) > 1:
        raise InputError("curves along n take only one `fraction`")
    plan = Plan(
        settings,
        {name: FUNCTION if isinstance(it, UserFunction) else it for name, it in named.items()},
        [found[place][0] for place in sorted(found)],
        [kind.__name__ for kind in own_classes(source)] if isinstance(source, Model) else [],
    )
    point, first = found[min(found)]
    with naming(f"at {point.where}"):
        sample = repeatable_sample(first) if plan.own else None
    model = sample.model if sample and isinstance(first, Sampler) else found[max(found)][1]
    for method in named.values():
        if isinstance(method, UserFunction):
            check_size(settings.n[-1], what="an estimator that is given the full matrix")
        elif method != "mle":
            check_applies(model if isinstance(model, Model) else without_model(method), method)
    return plan, sample.problem.family if sample else cast(Model, model).family


def _run(
    held: Held,
    source: Source,
    family: str,
    named: dict[str, Method],
    trusted: list[str],
    trials: int,
    workers: int,
    scheduler: str | None,
    progress: bool,
) -> None:
    """Make sure that the user's code still gives the folder's trials, and then run those that it lacks."""
    plan, limit = held.plan, held.plan.settings.time_limit
    recorded = Sweep.of(plan, held.trials, source)
    earlier = {it.key: it for it in recorded.trials}
    replayed = replay.witnesses(recorded, {*trusted, *(plan.methods.keys() - named.keys())})
    resampled = replay.samples(recorded, replayed)
    jobs = partial(_jobs, held, named, trials, earlier)
    left = sum(1 for _ in jobs()) if earlier else trials * len(held.points) * len(named)
    if not (checks := len(replayed) + len(resampled)) + left:
        return

    stored = {point.place: point.model for point in plan.points}
    recipe = cache(lambda place: packed(recorded.model(place) if plan.own else stored[place]))
    warm = partial(_warm_up, list(named.values()), recipe(held.points[0].place), family)
    budget = math.inf if scheduler else memory.available()
    count = int(max(1, min(workers, checks + left, budget / (2 * WORKER_BYTES))))
    with pool(count, scheduler, warm) as runner:
        run = Dispatcher(runner, recipe, plan.settings.planted_only, bool(scheduler), budget).run
        with progress_bar("trials replayed", checks, 0, progress and bool(checks)) as advance:
            for old, new in run(resampled, dict.fromkeys(plan.methods), None):
                replay.confirm_sample(recorded, old, new)
                advance()
            for old, new in run(replayed, named, replay.replay_limit(limit)):
                replay.confirm(recorded, old, new)
                advance()
        total = trials * len(held.points) * len(named)
        with progress_bar("trials", total, total - left, progress) as advance:
            for _, new in run(jobs(), named, limit):
                if before := earlier.get(new.key):
                    replay.confirm_sample(recorded, before, new)
                    if new.exact is None:  # a failure that was known stays known
                        new = replace(new, exact=before.exact)
                ran_out = new.ran_out(plan.measures_errors(new.estimator))
                held.record(replace(new, time_limit=limit) if ran_out else new)
                advance()


def _warm_up(estimators: list[Method], recipe: bytes, family: str) -> None:
    if isinstance(model := unpacked(recipe), Sampler):
        model.function.load()
    for method in estimators:
        warm_up(method, family)


def _jobs(held: Held, named: Iterable[str], trials: int, earlier: Mapping[Any, Trial]) -> Iterator[Trial]:
    """Round after round over all points, so that the pace is even and a stopped sweep has some of each."""
    settings = held.plan.settings
    limit = math.inf if settings.time_limit is None else settings.time_limit
    for trial in range(trials):
        for point in held.points:
            for name in named:
                old = earlier.get((point.place, trial, name))
                if old is None or (old.time_limit is not None and old.time_limit < limit):
                    yield Trial(
                        n=point.n,
                        k=point.k,
                        signal=point.signal,
                        parameters=point.parameters,
                        trial=trial,
                        estimator=name,
                        seed=point.seed(settings.seed, trial),
                    )
