"""Everything that can be said about how to fit. It imports little, so that `--help` can read it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from exactml.base.options import Option, check_options, sizes
from exactml.base.wording import quoted
from exactml.errors import InputError
from exactml.solver.settings import Settings, Stop

FITTED = tuple(
    f"{distribution}-{structure}"
    for distribution in ("bernoulli", "poisson", "gaussian")
    for structure in ("subgraph", "sbm")
)
FIT_HELP = (
    "FAMILY-subgraph (a hidden community) or FAMILY-sbm (two communities), "
    "where FAMILY is bernoulli, poisson or gaussian."
)
_K = "The sizes to choose from, as in 5:30; by default all."
_SAMPLES = "How many samples a correlation matrix was computed from. Its p-value needs that."
_NULL = "What the p-value compares the data with; none skips the test."
_DRAWS = "The most draws from the null; by default from 99 to 999, more for smaller data."
_TIME_LIMIT = "Stop with the best answer so far. inf lifts the limit."

NullName = Literal["auto", "rewire", "shuffle", "correlation", "none"]


def check_name(model: object) -> None:
    if not isinstance(model, str) or model not in FITTED:
        raise InputError(f"a fit takes the name of a model, one of {', '.join(FITTED)}; got {quoted(model)}")


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """The options of `fit`.

    Attributes:
        k: A size, or the least and the greatest; of two communities, that of either one.
        samples: How many samples a correlation matrix was computed from.
        null: "auto" chooses by the data, and "none" skips the test.
        draws: The most draws from the null.
        time_limit: In seconds, of which the test takes at most half. None lifts the limit.
        threads: The most to use; by default one for each core.
        seed: For the heuristics and the draws.
        local_search: False turns the heuristics off, so that the proof itself has to find the best set.
        on_progress: Called with a `FitProgress` a few times a second, on the calling thread.
        stop: An event, or a function that returns True, to end the run with the status "interrupted".
    """

    k: Annotated[int | tuple[int, int] | None, Option(_K, "K|LOW:HIGH", parse=sizes)] = None
    samples: Annotated[int | None, Option(_SAMPLES, "N", 3, 10**15)] = None
    null: Annotated[NullName, Option(_NULL)] = "auto"
    draws: Annotated[int | None, Option(_DRAWS, "N", 19, 10**6)] = None
    time_limit: Annotated[float | None, Option(_TIME_LIMIT, "SECONDS", 0)] = 60.0
    threads: Annotated[int | None, Option("The most threads to use.", "N", 1, 1024)] = None
    seed: Annotated[int, Option("Seeds the heuristics and the draws.", "N", 0)] = 0
    local_search: Annotated[bool, Option("Use heuristics to find good answers early.")] = True
    on_progress: Callable[[Any], object] | None = None
    stop: Stop | None = None

    def __post_init__(self) -> None:
        if self.time_limit is None:
            vars(self).update(time_limit=math.inf)
        check_options(self)
        Settings(on_progress=self.on_progress, stop=self.stop)  # checks those two
