"""One run's proof: the settings that it needs, the claim that it begins with, and the file."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from exactml.base.arrays import EPSILON, Mask
from exactml.base.output import (
    COMPRESSIONS,
    PathLike,
    Replaceable,
    check_output,
    is_device,
    opening,
    write_bytes,
)
from exactml.errors import InputError
from exactml.proofs.file import OPENING
from exactml.proofs.grid import Weighed
from exactml.solver.core.solutions import Precision
from exactml.solver.parts.engines import Dividing
from exactml.solver.recording.divisions import Divisions
from exactml.solver.recording.selections import Selections
from exactml.solver.recording.steps import Step, Store, packed
from exactml.solver.scaling import Scaled
from exactml.solver.settings import Settings
from exactml.weights.storage import middle

_PROOF = Replaceable("an earlier proof", opening(OPENING))


class _Everywhere(Precision):
    """One error for all subproblems, so that a proof has one goal."""

    def between(self, differing: Mask) -> float:
        return self.error


def check_path(path: object) -> PathLike:
    """Refuse one that cannot be written, or whose file would be lost."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`proof` must be the path of a file, got {path!r}")
    if os.fspath(path) == "-":
        raise InputError("a proof goes to a file, and not to standard output")
    if Path(path).suffix.lower() in COMPRESSIONS:
        raise InputError(f"a proof is compressed already, so its name cannot end in {Path(path).suffix}")
    check_output(path, over=_PROOF)
    return path


class Recorder:
    """It blunts `scaled.precision`, so it comes before anything that reads that. Run with its `settings`."""

    def __init__(self, scaled: Scaled, settings: Settings) -> None:
        if settings.engine == "cpsat":
            raise InputError("CP-SAT can leave no proof, so give either `proof` or `engine=cpsat`")
        path = check_path(settings.proof)
        self._path, self._scaled, self._listener = path, scaled, settings.on_claim
        self._store = Store(None if is_device(path) else str(Path(os.path.realpath(path)).parent))
        problem, precision = scaled.problem, scaled.precision
        self._given = Weighed(problem)
        self._tolerance = problem.resolution.tolerance and min(
            problem.resolution.tolerance, self._given.most_tolerance()
        )
        # The checker allows for the floats' own rounding twice. A pair is in the error twice already.
        again = 2 * EPSILON * float(np.abs(scaled.whole.vertex).sum()) if precision.error else 0.0
        scaled.precision = _Everywhere(*precision)._replace(
            error=precision.error + again, tolerance=self._tolerance / precision.step
        )
        # The checker has no rule for a partition's blocks.
        spectral = settings.tactics.spectral and not self._given.divided
        self.settings = replace(
            settings,
            engine="brute" if settings.engine == "brute" else "bnb",
            tactics=replace(settings.tactics, spectral=spectral),
            on_claim=self._hear,
        )

    def follow(self, task: object) -> None:
        scaled = self._scaled
        self._dividing = task if isinstance(task, Dividing) else None
        self._proof: Selections | Divisions = (
            Divisions(self._dividing.whole, self._store)
            if self._dividing
            else Selections(scaled.whole, scaled.known(), self._store, scaled.problem.mirrored)
        )

    def write(self, solution: Any, target: float, optimal: bool, complete: bool) -> None:
        """`complete` says that the search came to its end."""
        proof, claim = self._proof, self._claim(optimal)
        unit, total = 1, 0
        if self._dividing:
            claim["unit"] = unit = int(self._dividing.unit)
            total = int(self._dividing.whole.pairs.degree.sum() / 2) // unit
        by_force = isinstance(proof, Divisions) and complete and self.settings.engine == "brute"
        steps: Iterable[Step] = ()
        if (bound := -math.inf if by_force else proof.bound) < math.inf:
            goal = int(target) if bound < unit * target else int(bound) // unit + 1
            claim["goal"] = goal - total
            steps = (
                proof.every_partition()
                if isinstance(proof, Divisions) and by_force
                else proof.steps(unit * goal)
            )
        outliers = self._scaled.problem.resolution.outliers
        arrays = {"solution": solution.astype("u1")}
        if len(outliers.sizes):
            arrays |= {"tiers": outliers.sizes, "shrunk": outliers.shrunk}
        write_bytes(self._path, packed(chain([Step(claim, arrays)], steps)), _PROOF)

    def close(self) -> None:
        self._store.close()

    def _hear(self, claim: Any) -> None:
        self._proof.hear(claim)
        if self._listener:
            self._listener(claim)

    def _claim(self, optimal: bool) -> dict[str, Any]:
        problem = self._scaled.problem
        resolution, offsets = problem.resolution, np.zeros(2)
        if problem.fixed_terms:
            medians = np.array([problem.pairs.centre, middle(problem.vertex_weights)])
            offsets = resolution._replace(levels=None).counted(medians)
        return {
            "rule": "claim",
            "problem": self._given.digest(),
            "optimal": int(optimal),
            "tolerance": float(self._tolerance),
            "offset": float(offsets[0]),
            "vertex_offset": float(offsets[1]),
            "step": 0 if resolution.levels else float(self._scaled.precision.step),
        }
