"""Suites of instances: freezing one with its optima, and listing what one holds."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from exactml.base.arguments import whole_number
from exactml.base.output import PathLike
from exactml.errors import InputError
from exactml.experiments.checks.proofs import prove, verified
from exactml.experiments.progress import progress_bar
from exactml.formats import SAMPLE, Contents, read, write
from exactml.formats.files import format_to_write
from exactml.formats.registry import SUFFIXES
from exactml.formats.source import suffix_of
from exactml.models import Instance, Model
from exactml.problems import Problem
from exactml.problems.results import Result

MAX_COUNT = 100_000
REPORT_FORMAT = "exactml-check"
Entry = Path | Instance


def solved(
    instance: Instance, path: Path, format: str | None, proof: bool, time_limit: float | None
) -> tuple[Instance, Result]:
    """The instance for that file, with its optimum if that is proven in time."""
    if format_to_write(path, format)[1] == "json":
        Contents.of(instance).check_objects("JSON")  # before a proof is spent on it
    if proof:
        result = prove(instance, path, verified(instance.problem, path), time_limit=time_limit)
    else:
        result = instance.solve(time_limit=time_limit)
    return instance.sealed(result) if result.status == "optimal" else instance, result


def freeze(
    model: Model,
    folder: PathLike,
    count: int,
    *,
    seed: int = 0,
    name: str = "instance",
    format: str = "json",
    solve: bool = True,
    proof: bool = False,
    time_limit: float | None = None,
    on_result: Callable[[Result], object] = lambda _: None,
) -> dict[Path, bool]:
    """Save the samples of `count` seeds from `seed` on, and say of each file whether it holds its optimum.

    A file that is already there is kept, so the same call resumes, and a larger count extends. It gains
    an optimum only if nobody has edited it. With `proof`, each gets one beside it, and an optimum counts only
    if that shows it. `on_result` is told of each solve.
    """
    model.check_samplable()
    seeds = range(whole_number("seed", seed, 0), seed + whole_number("count", count, 1, MAX_COUNT))
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    paths = {each: Path(folder, f"{name}-{each:04}.{format}") for each in seeds}
    proven = {}
    for each, path in paths.items():
        if path.exists():
            if ((old := read(path)).model, old.seed) != (model, each):
                raise InputError(f"{path} holds a sample of another model; choose another folder or seed")
            proven[path] = bool(old.optimum and old.seal)
    with progress_bar("instances", count) as advance:
        for each, path in paths.items():
            result = None
            if path not in proven or (solve and not proven[path] and SAMPLE.holds(path)):
                instance = model.sample(each)
                if solve:
                    instance, result = solved(instance, path, None, proof, time_limit)
                write(instance, path)
                proven[path] = instance.optimum is not None
            elif proof and proven[path]:
                instance = read(path)
                if (earlier := verified(instance.problem, path)).status != "optimal":
                    result = prove(instance, path, earlier, time_limit=time_limit)
                    proven[path] = result.status == "optimal"
            if result:
                on_result(result)
            advance()
    return {path: proven[path] for path in paths.values()}


def entries(suite: Any) -> list[tuple[str, Entry]]:
    """The named entries of a file, a folder, an instance, a problem, or a list of those."""
    several = isinstance(suite, Iterable) and not isinstance(suite, str | bytes)
    found: dict[str, Entry] = {}
    for index, item in enumerate(suite if several else [suite]):
        if isinstance(item, Instance | Problem):
            found[f"instance {index}"] = item if isinstance(item, Instance) else Instance.of(item)
        elif not isinstance(item, str | os.PathLike):
            raise InputError(f"a suite is files, folders, instances or problems, got {type(item).__name__}")
        elif not (path := Path(item)).exists():
            raise InputError(f"there is no file or folder {item}")
        elif files := list(_files(path)) if path.is_dir() else [path]:
            found |= {file.as_posix(): file for file in files}
        else:
            raise InputError(f"there are no instance files in {item}")
    if not found:
        raise InputError("the suite is empty")
    return list(found.items())


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and _holds_data(path):
            yield path


def _holds_data(path: Path) -> bool:
    """A suite may keep its baseline and its README beside its instances."""
    suffix = suffix_of(path.name)
    if suffix == ".json" and os.access(path, os.R_OK):
        with path.open("rb") as stream:
            return f'"{REPORT_FORMAT}"'.encode() not in stream.read(64)
    return suffix in (*SUFFIXES, ".txt", ".dat") and path.stem.upper() not in ("README", "LICENSE")
