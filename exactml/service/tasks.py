"""What the workers run: calls to the library, with bytes and plain values on either side."""

import errno
import gc
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

import exactml
from exactml.formats import Contents, load
from exactml.formats.labels import plain_members
from exactml.formats.request import answer
from exactml.models import Gaussian, HiddenCommunity, Observations, TwoCommunities, named_model
from exactml.problems.positions import as_members
from exactml.service.channel import Channel

T = TypeVar("T")
OUT_OF_MEMORY = errno.ENOMEM  # a worker's exit status


@dataclass(frozen=True)
class Task:
    """A validated solve or fit. The database stores these fields, so their meaning is fixed."""

    archive: bytes  # the data as .npz; for a solve, with its problem posed
    search: dict[str, Any]  # keywords for `answer`, with `start` as positions; or "fit" and that model's
    summary: str  # what was read, and what was set aside
    key: str  # equal for two tasks only if a proven answer to one answers the other; "" keeps no answer
    members: list[Any] | None = None  # the positions of an answer to score, which is never stored

    def contents(self) -> Contents:
        return load(self.archive, max_bytes=1 << 31)


class Outcome(NamedTuple):
    status: str
    answer: str  # as JSON


def warm_solver() -> None:
    """Load the kernels that most solves need, compiling them if this is the first run."""
    die_first()
    for model in (
        HiddenCommunity(60, 6, Gaussian(2), Gaussian(0)),
        TwoCommunities(60, Gaussian(1), Gaussian(0)),
    ):
        model.sample(0).solve(threads=1)
    gc.freeze()  # so that later collections pass over all that is loaded


def guarded(function: Callable[..., T], *args: Any) -> T:
    """Leave on running out of memory, so that the next task gets a fresh worker."""
    try:
        return function(*args)
    except Exception as error:
        if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):
            os._exit(OUT_OF_MEMORY)
        raise


def run(task: Task, channel: Channel) -> Outcome:
    watched = {"on_progress": channel.report, "stop": channel.stopped}
    return (_fit if "fit" in task.search else _solve)(task.contents(), **task.search, **watched)


def _solve(contents: Contents, start: list[Any] | None, **options: Any) -> Outcome:
    instance = contents.instance()
    found = answer(instance, start=start and as_members(instance.problem, start), **options)
    return Outcome(found.result.status, found.to_json())


def _fit(contents: Contents, fit: str, **options: Any) -> Outcome:
    data = Observations(contents.pairs, contents.diagonal)
    found = exactml.fit(data, fit, labels=contents.labels, **options)
    return Outcome(found.status, json.dumps(found.to_dict(), allow_nan=False, default=np.generic.item))


def judge(task: Task, best: str) -> str:
    """Compare the task's members with the best answer, and with the planted set if there is one."""
    instance, found = task.contents().instance(), json.loads(best)
    problem = instance.problem
    submitted = problem.mask(as_members(problem, task.members))
    lead = problem.advantage(problem.mask(plain_members(found["members"], problem.shape)), submitted)
    planted = (
        None if instance.planted is None else asdict(exactml.score(instance, problem.members(submitted)))
    )
    verdict = {
        "optimal": False if lead > 0 else True if found["status"] == "optimal" else None,
        "objective": problem.score(submitted),
        "shortfall": max(lead, 0),
        "planted": planted,
        "best": found,
    }
    return json.dumps(verdict, default=np.generic.item)


def thresholds(model: dict[str, Any]) -> str:
    return json.dumps(exactml.thresholds(named_model(**model, default_signal=1)).to_dict())


def die_first() -> None:
    """Ask Linux to kill this process rather than the server when the machine runs out of memory."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
