"""Whether a user's estimator or model is still the one that gave a folder's trials.

Only behaviour can tell, since code may depend on anything. So some recorded trials are run again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import zip_longest

from exactml.errors import InputError
from exactml.experiments.sweeps.plan import FUNCTION
from exactml.experiments.sweeps.results import Sweep
from exactml.experiments.sweeps.trials import CHECKSUMS, TIE_CAP, Trial

# For each estimator, replays beyond the first round stop at this many, or at this much recorded time.
_COUNT, _SECONDS = 200, 10.0
_SLOWDOWN, _GRACE_SECONDS = 4, 10.0  # a replay may run on a slower or busier machine


def replay_limit(limit: float | None) -> float | None:
    return None if limit is None else _SLOWDOWN * limit + _GRACE_SECONDS


def witnesses(recorded: Sweep, spared: Collection[str]) -> list[Trial]:
    """The trials to run again: finished ones whose estimator depends on code of the user's."""
    plan, finished = recorded.plan, defaultdict(list)
    doubted = {name for name, kind in plan.methods.items() if plan.classes or kind == FUNCTION} - {*spared}
    for trial in recorded.trials:
        if trial.estimator in doubted and not trial.ran_out(plan.measures_errors(trial.estimator)):
            finished[trial.estimator].append(trial)
    return [trial for trials in finished.values() for trial in _spread(trials)]


def samples(recorded: Sweep, replayed: list[Trial]) -> list[Trial]:
    """The trials whose instances are only to be drawn again: some at each point where none is replayed."""
    if not recorded.plan.own:
        return []
    covered = {trial.place for trial in replayed}
    known = [it for it in recorded.trials if it.identified and it.place not in covered]
    return list(_spread(list({(it.place, it.trial): it for it in known}.values())))


def _spread(trials: list[Trial]) -> Iterator[Trial]:
    """A success and a failure at every point, since an edit may touch only one of them; then more of each."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.place, trial.exact == 1].append(trial)
    count, seconds = 0, 0.0
    for depth, layer in enumerate(zip_longest(*groups.values())):
        for trial in filter(None, layer):
            count, seconds = count + 1, seconds + trial.seconds
            if depth and (count > _COUNT or seconds > _SECONDS):
                return
            yield trial


def confirm_sample(recorded: Sweep, old: Trial, new: Trial) -> None:
    if old.differs(new, *CHECKSUMS):
        raise recorded.other_sample(old)


def confirm(recorded: Sweep, old: Trial, new: Trial) -> None:
    """Refuse unless a replayed trial came out as it did before."""
    confirm_sample(recorded, old, new)
    # Past the cap on ties, the outcome is the solver's arbitrary choice.
    outcome = ("ties",) if old.ties == TIE_CAP else ("answer", "exact", "hamming", "ties")
    if new.exact is None or old.differs(new, *outcome):
        subject = f"the estimator {old.estimator}" + " or the model" * bool(recorded.plan.classes)
        found = "runs far past the time limit" if new.exact is None else "gives another answer"
        raise InputError(
            f"{subject} has changed since the folder's trials: at {old.where} it now {found}. "
            "Choose another folder; or, if it is the same but does not repeat itself, "
            f"resume with `unchanged={old.estimator}`"
        )
