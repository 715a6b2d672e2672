"""Read a proof into steps, change them, and write them back, by the format in the manual alone."""

import gzip
import hashlib
import io
import json
from copy import deepcopy

import numpy as np

import exactml
from exactml.proofs.grid import Weighed

FIRST_LINE = b"exactml proof 1\n"
RULES = ["branch", "split", "mirror", "widen", "monotone", "balls", "groups", "greedy", "core", "components"]
RULES += ["flow", "ellipsoid", "margins", "doll", "peeling", "sphere", "halves", "prices", "tiles"]


def read(path):
    """Each step as its fields, with the arrays by name under "arrays"."""
    body, steps = io.BytesIO(gzip.decompress(path.read_bytes()[len(FIRST_LINE) + 32 :])), []
    while line := body.readline():
        steps.append(step := json.loads(line))
        step["arrays"] = {
            name: np.frombuffer(body.read(count * np.dtype(kind).itemsize), "<" + kind).copy()
            for name, kind, count in step.get("arrays", [])
        }
    return steps


def encoded(steps):
    parts = []
    for step in steps:
        arrays = step.get("arrays", {})
        listed = [[name, array.dtype.str[1:], array.size] for name, array in arrays.items()]
        parts += [
            json.dumps(step | {"arrays": listed}).encode(),
            b"\n",
            *(it.tobytes() for it in arrays.values()),
        ]
    return b"".join(parts)


def sealed(body):
    return FIRST_LINE + hashlib.sha256(body).digest() + body


def judged(problem, steps, path):
    path.write_bytes(sealed(gzip.compress(steps if isinstance(steps, bytes) else encoded(steps), 1)))
    return exactml.verify(problem, path)


def proven(problem, path, **options):
    exactml.solve(problem, proof=path, **{"threads": 1, "local_search": False} | options)
    return read(path)


def claim_of(problem, members, **fields):
    """A first step that calls these members optimal."""
    arrays = {"solution": problem.mask(members).astype("u1")} | fields.pop("arrays", {})
    claim = {"rule": "claim", "problem": Weighed(problem).digest(), "optimal": 1, "step": 1}
    return claim | fields | {"arrays": arrays}


def lowered(problem, steps, members):
    """The same steps for a worse solution, with the goal that would make it optimal."""
    claim, *rest = deepcopy(steps)
    best, worse = claim["arrays"]["solution"].astype(problem.mask(members).dtype), problem.mask(members)
    claim["goal"] -= int(np.ceil(problem.lead(best, worse) / (claim.get("step") or 1)))
    claim["arrays"]["solution"] = worse.astype("u1")
    return [claim, *rest]


def mutated(steps, rng):
    steps = deepcopy(steps)
    for _ in range(rng.choice([1, 1, 2, 3])):
        step = steps[place := int(rng.integers(len(steps)))]
        match rng.integers(7):
            case 0 if len(steps) > 1:
                del steps[place]
            case 1:
                steps.insert(int(rng.integers(1, len(steps) + 1)), deepcopy(step))
            case 2:
                step["rule"] = str(rng.choice(RULES))
            case 3:
                step["arrays"].pop("fixings", None)
            case 4 | 5 if arrays := [array for array in step["arrays"].values() if array.size]:
                _disturb(arrays[rng.integers(len(arrays))], rng)
            case _:
                names = [
                    *step.keys() - {"rule", "arrays"},
                    "flip",
                    "shift",
                    "vertex_shift",
                    "mirrored",
                    "sizes",
                ]
                value = step.get(name := str(rng.choice(sorted(names))), 0)
                near = (
                    [value + 1, value - 1, -value, value * 2, value / 3]
                    if type(value) in (int, float)
                    else []
                )
                values = [*near, *near, *near, 0, None, "1", [], True, 2**70, -1e300, 1e308, float("nan")]
                step[name] = values[rng.integers(len(values))]
    return steps


def _disturb(array, rng):
    some = rng.integers(array.size, size=rng.choice([1, 1, array.size]))
    with np.errstate(all="ignore"):
        if array.dtype.kind == "f":
            array[some] *= rng.choice([0, -1, 0.99, 1.01, 0.5, 1e30, 1e290, -1e290, np.inf, np.nan])
        else:
            array[some] = (array[some].astype(np.int64) * rng.choice([1, -1]) + rng.integers(-1, 2)).astype(
                array.dtype
            )
