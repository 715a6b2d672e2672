"""A sweep on disk, as docs/sweeps.md specifies it: its plan, and a log with a line for each trial."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from exactml.base.output import write_bytes
from exactml.base.wording import naming, parsing
from exactml.errors import InputError
from exactml.experiments.stored import read_stamped, stamped
from exactml.experiments.sweeps.growth import grown
from exactml.experiments.sweeps.plan import FUNCTION, Implied, Plan, Point
from exactml.experiments.sweeps.trials import Trial

FORMAT, VERSION = "exactml-sweep", 3
PLAN, LOG = "sweep.json", "trials.jsonl"
_WRITTEN = (LOG, "summary.csv", "crossings.csv", "recovery.png", "recovery.pdf", "phase.png", "phase.pdf")
_SYNC_SECONDS = 1.0  # a line survives the process at once, and a power cut after a flush to the disk


class Held(NamedTuple):
    plan: Plan  # of the folder, with what this run adds
    points: list[Point]  # those that this run asks for
    trials: list[Trial]  # a trial that was run again is there twice
    record: Callable[[Trial], None]  # adds one to that list and to the log


class _Stamp(msgspec.Struct):
    version: int


def read_folder(folder: Path) -> tuple[Plan, list[Trial]]:
    plan = read_stamped(folder / PLAN, FORMAT, VERSION, Plan)
    if read_stamped(folder / PLAN, FORMAT, VERSION, _Stamp).version < VERSION:
        plan = _upgraded(plan)
    decoder, trials = msgspec.json.Decoder(Trial), []
    for number, line in enumerate(_whole_lines(folder).splitlines(), 1):
        try:
            trials.append(decoder.decode(line))
        except msgspec.DecodeError:
            with (
                naming(f"{folder / LOG}, line {number}"),
                parsing("a trial (delete the line to run it again)"),
            ):
                raise
    return plan, [_completed(plan, trial) for trial in trials]


def _upgraded(plan: Plan) -> Plan:
    """Versions 1 and 2 have one value of each parameter. Version 1 has a hash of a function's code."""
    old = plan.settings
    numbers = {name: it for name, it in old.parameters.items() if type(it) in (int, float)}
    settings = replace(
        old,
        parameters={name: it for name, it in old.parameters.items() if name not in numbers},
        values={name: [it] for name, it in numbers.items()},
    )
    methods = {
        name: FUNCTION if re.fullmatch("[0-9a-f]{16}", it) else it for name, it in plan.methods.items()
    }
    points = [replace(point, parameters=numbers) for point in plan.points]
    return Plan(settings, methods, points, plan.classes, Implied(numbers, old.time_limit))


def _completed(plan: Plan, trial: Trial) -> Trial:
    if plan.implied is None:
        return trial
    if trial.time_limit is None and trial.ran_out(plan.measures_errors(trial.estimator)):
        trial = replace(trial, time_limit=plan.implied.time_limit)
    return trial if trial.parameters else replace(trial, parameters=plan.implied.parameters)


@contextmanager
def opened(folder: Path | None, plan: Plan) -> Iterator[Held]:
    """A folder with trials keeps its stored plan until one is added, since the new one may yet be refused."""
    trials: list[Trial] = []
    points = plan.points
    if folder is None:
        yield Held(plan, points, trials, trials.append)
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0):
            stored, trials = _stored(folder)
            if planned := not (stored and trials):
                _write_plan(folder, plan)
            elif stored:
                plan, points = grown(folder, stored, plan, {trial.estimator for trial in trials})
            with (folder / LOG).open("ab") as log:
                log.truncate(len(_whole_lines(folder)))
                synced = time.monotonic()

                def record(trial: Trial) -> None:
                    nonlocal synced, planned
                    if not planned:
                        _write_plan(folder, plan)
                        planned = True
                    log.write(msgspec.json.encode(trial) + b"\n")
                    log.flush()
                    trials.append(trial)
                    if time.monotonic() - synced > _SYNC_SECONDS:
                        os.fsync(log.fileno())
                        synced = time.monotonic()

                yield Held(plan, points, trials, record)
                os.fsync(log.fileno())
                if stored and not planned and plan.settings.along != stored.settings.along:
                    _write_plan(folder, plan)
    except Timeout:
        raise InputError(f"another sweep is running in {folder}") from None
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot keep a sweep in {folder}: {reason}") from error


def _whole_lines(folder: Path) -> bytes:
    """The log, without a last line that was cut short."""
    content = (folder / LOG).read_bytes() if (folder / LOG).exists() else b""
    return content[: content.rfind(b"\n") + 1]


def _stored(folder: Path) -> tuple[Plan | None, list[Trial]]:
    if (folder / PLAN).exists():
        return read_folder(folder)
    if taken := [name for name in _WRITTEN if (folder / name).exists()]:
        raise InputError(
            f"{folder} is not a sweep's folder, and its {taken[0]} would be lost; choose another"
        )
    return None, []


def _write_plan(folder: Path, plan: Plan) -> None:
    write_bytes(folder / PLAN, json.dumps(stamped(plan, FORMAT, VERSION), indent=1).encode() + b"\n")
