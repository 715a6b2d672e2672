"""The proof that a suite keeps beside an instance file."""

import os
from pathlib import Path
from typing import Any

from exactml.base.output import PathLike, write_bytes
from exactml.errors import InputError
from exactml.models import Instance
from exactml.problems import Problem
from exactml.problems.results import Result
from exactml.proofs.checking import Checking, Verdict, verify


def proof_of(file: PathLike) -> Path:
    return Path(f"{os.fspath(file)}.proof")


def verified(problem: Problem, file: PathLike, time_limit: float | None = None) -> Verdict:
    """What the file's proof shows. One that cannot be read, or checked in time, is rejected."""

    def watch(progress: Checking) -> None:
        if time_limit is not None and progress.seconds > time_limit:
            raise InputError(f"its proof was not checked in {time_limit:g} s; see `reference_time_limit`")

    try:
        return verify(problem, proof_of(file), watch)
    except InputError as error:
        return Verdict(status="rejected", failure=str(error))


def prove(instance: Instance, file: PathLike, earlier: Verdict, **options: Any) -> Result:
    """Solve, and leave a proof for the file, unless its `earlier` one shows a tighter bound."""
    path, sense = proof_of(file), instance.problem.sense
    kept = path.read_bytes() if earlier else b""
    result = instance.solve(proof=path, **options)
    if (
        result.status != "optimal"
        and earlier.bound is not None
        and sense * (result.bound - earlier.bound) > 0
    ):
        write_bytes(path, kept)
    return result
