"""What the workers run: calls to the library, with bytes and plain values on either side."""

import errno
import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

import exactml
from exactml.errors import InputError
from exactml.formats import Contents, load
from exactml.formats.labels import plain_members
from exactml.formats.request import answer
from exactml.models import Gaussian, HiddenCommunity, Observations, TwoCommunities, named_model
from exactml.problems.positions import as_members
from exactml.service.channel import Channel
from exactml.service.limits import Limits

T = TypeVar("T")
OUT_OF_MEMORY = errno.ENOMEM  # a worker's exit status
_LEAST_FILE_BYTES = 64 << 20  # so that compiled kernels can still be saved


@dataclass(frozen=True)
class Task:
    """A validated solve or fit. The database stores these fields, so their meaning is fixed."""

    archive: bytes  # the data as .npz; for a solve, with its problem posed
    search: dict[
        str, Any
    ]  # keywords for `answer`, with positions for `start` and true for `proof`; or for a "fit"
    summary: str  # what was read, and what was set aside
    key: str  # equal for two tasks only if a proven answer to one answers the other; "" keeps no answer
    members: list[Any] | None = None  # the positions of an answer to score, which is never stored

    def contents(self) -> Contents:
        return load(self.archive, max_bytes=1 << 31)


class Outcome(NamedTuple):
    status: str
    answer: str  # as JSON
    proof: bytes | None = None
    error: str | None = None  # why a proof that was asked for is not there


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


def run(task: Task, channel: Channel, limits: Limits) -> Outcome:
    options: dict[str, Any] = task.search | {"on_progress": channel.report, "stop": channel.stopped}
    if not options.pop("proof", False):
        return (_fit if "fit" in options else _solve)(task.contents(), **options)
    try:
        with files_within(max(limits.proofs_bytes, _LEAST_FILE_BYTES)):  # a long proof's steps wait on disk
            outcome = _solve(task.contents(), proof=channel.proof, **options)
    except OSError as error:
        raise InputError(f"cannot write the proof: {error.strerror}") from None
    except InputError as error:  # the server's folders are no business of the caller's
        raise InputError(str(error).replace(str(channel.proof), "the proof")) from error.__cause__
    if (size := channel.proof.stat().st_size) > (most := limits.proof_bytes):
        return outcome._replace(error=f"its proof has {size:,} bytes, and this server keeps at most {most:,}")
    return outcome._replace(proof=channel.proof.read_bytes())


@contextmanager
def files_within(size: int) -> Iterator[None]:
    """Make a write fail that would take any file of this process past so many bytes, except on Windows."""
    with ExitStack() as stack:
        with suppress(ImportError, OverflowError):
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
            stack.callback(resource.setrlimit, resource.RLIMIT_FSIZE, (soft, hard))
            resource.setrlimit(
                resource.RLIMIT_FSIZE, (size if soft == resource.RLIM_INFINITY else min(size, soft), hard)
            )
        yield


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
