"""Everything that can be said about how to solve. It imports little, so that `--help` can read it."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from exactml.base.options import Option, check_options
from exactml.errors import InputError

Engine = Literal["auto", "bnb", "cpsat", "brute"]
Stop = Callable[[], bool] | threading.Event
ENGINES = get_args(Engine)
MAX_RANKED = 10_000


@dataclass(frozen=True, kw_only=True)
class Tactics:
    """Which means a search may use, and when. It is complete with any, so each can be tested alone."""

    doll: bool = True
    peeling: bool = True
    greedy: bool = True
    fixing: bool = True
    sphere: bool = True
    cuts: bool = True
    products: bool = True
    products_up_to: float = 0.0  # the smaller side's share up to which they serve, lopsided or not
    cores: bool = True
    flow: bool = True
    contraction: bool = True
    monotone: bool = True
    splitting: bool | None = None  # of a range of sizes: always, never, or by default where it seems to pay
    spectral: bool = True
    spectral_from: int = 600  # vertices: with fewer, the dense searches are as quick. 0 tries any weights
    pricing: bool = True  # of a partition's vertices
    covering: bool = True  # exact cover by the listed parts
    most_columns: int = 4000  # parts listed at a time; past it, a partition's search branches on a vertex
    sparse_only: bool = False  # use the searches for sparse graphs, and no others, whatever the weights
    group_edges: float = 20  # the fewest for each group, for contraction to pay
    open_bytes: int = 256 << 20  # of subproblems waiting in order of bound; past it, searches go depth first
    work_alone: float = 100_000  # before other threads are worth starting
    first_turn: float = 10_000  # branch and bound's work, before CP-SAT is so much as imported
    progress_seconds: float = 0.2  # between two reports


@dataclass(frozen=True)
class Settings:
    """The options of `solve` and its relatives.

    Attributes:
        engine: What proves it: "auto", "bnb", "cpsat" or "brute".
        presolve: Bound the problem and fix vertices before the engine starts.
        time_limit: In seconds.
        threads: The most to use; by default one for each core. With one, a seed gives the same members.
        seed: For the heuristics and the relaxations' starting points.
        local_search: False turns the heuristics off, so that the proof itself has to find the optimum.
        start: The members of a feasible solution to beat.
        on_progress: Called with a `Progress` a few times a second, on the calling thread.
        stop: An event, or a function that returns True, to end the run with the status "interrupted".
        proof: A file in which `solve` leaves a proof, for `verify`. Such a run does without CP-SAT.
    """

    engine: Annotated[Engine, Option("What proves it.")] = "auto"
    presolve: Annotated[bool, Option("Fix vertices before the search.")] = True
    time_limit: Annotated[float | None, Option("Stop with the best answer so far.", "SECONDS", 0)] = None
    threads: Annotated[int | None, Option("The most threads to use.", "N", 1, 1024)] = None
    seed: Annotated[int, Option("Seeds the heuristics.", "N", 0)] = 0
    local_search: Annotated[bool, Option("Use heuristics to find good answers early.")] = True
    start: Iterable[Hashable] | None = None
    on_progress: Callable[[Any], object] | None = None
    stop: Stop | None = None
    proof: str | os.PathLike[str] | None = None
    # For tests and tools, and no part of the manual.
    tactics: Tactics = field(default=Tactics(), kw_only=True)
    on_claim: Callable[[Any], object] | None = field(default=None, kw_only=True)  # see `core.claims`

    def __post_init__(self) -> None:
        check_options(self)
        if self.on_progress is not None and not callable(self.on_progress):
            raise InputError(f"on_progress must be a function, got {self.on_progress!r}")
        if self.stop is not None and not callable(getattr(self.stop, "is_set", self.stop)):
            raise InputError(f"stop must be a function or an event, got {self.stop!r}")

    def stopped(self) -> bool:
        asked: Any = getattr(self.stop, "is_set", self.stop)
        return asked is not None and bool(asked())
