"""Everything that can be said about how to find a posterior. It imports little, so `--help` can read it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from exactml.base.options import Option, check_options
from exactml.errors import InputError
from exactml.solver.settings import Settings, Stop

MAX_SETS = 5e9
SAMPLING_SECONDS = 60.0

_METHOD = "Enumerate every set, or run a Markov chain. By default the first, where there are few enough."
_TIME = f"Stop the chain, converged or not. By default after {SAMPLING_SECONDS:g} seconds."
_TOLERANCE = "Run the chain until five standard errors of every probability are within this."


@dataclass(frozen=True, kw_only=True)
class Weighing:
    """The options of `posterior`.

    Attributes:
        method: "exact", "sampled", or "auto" for the first where it is within `max_sets` and `time_limit`.
        max_sets: The most sets to enumerate.
        tolerance: The chain has converged once five standard errors of every marginal are within this.
        time_limit: In seconds. Without one the chain gets 60, and enumeration takes what it needs.
        seed: For the chain. A converged result depends on it alone, not on `threads` or the clock.
        threads: The most to use; by default one for each core.
        start: The members from which one run begins; by default a quick estimate. The others begin at random.
        on_progress: Called with the chain's `Sampling` so far a few times a second, on the calling thread.
        stop: An event, or a function that returns True, to end with the status "interrupted".
    """

    method: Annotated[Literal["auto", "exact", "sampled"], Option(_METHOD)] = "auto"
    max_sets: Annotated[float, Option("The most sets to enumerate.", "NUMBER", 1)] = MAX_SETS
    tolerance: Annotated[float, Option(_TOLERANCE, "NUMBER", 0)] = 0.02
    time_limit: Annotated[float | None, Option(_TIME, "SECONDS", 0)] = None
    seed: Annotated[int, Option("Seeds the chain.", "N", 0)] = 0
    threads: Annotated[int | None, Option("The most threads to use.", "N", 1, 1024)] = None
    start: Iterable[Hashable] | None = None
    on_progress: Callable[[Any], object] | None = None
    stop: Stop | None = None

    def __post_init__(self) -> None:
        check_options(self)
        if self.tolerance == 0:
            raise InputError("`tolerance` must be above 0")
        Settings(on_progress=self.on_progress, stop=self.stop)  # refuses what cannot be called

    def stopped(self) -> bool:
        return Settings(stop=self.stop).stopped()
