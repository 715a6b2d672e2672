"""A point's model on its way to a folder or a worker, and the instances that it gives."""

import pickle
import random
import sys
import zlib
from collections.abc import Hashable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np

from exactml.errors import InputError
from exactml.experiments.functions import UserFunction, blaming_the_user, pickled
from exactml.models import Instance, Model, model_from_dict
from exactml.models.contrast import Tilted
from exactml.models.frozen import Frozen
from exactml.models.instance import edge_bytes
from exactml.models.subclasses import is_ours, overrides
from exactml.weights import Sparse, Weights

_DENSE_CHECKSUM = 2000  # vertices; past them, sparse data are known by their edges


@dataclass(frozen=True)
class Sampler:
    """A function of the user's as a model, with its arguments at one point."""

    function: UserFunction
    arguments: dict[str, Any]

    def sample(self, seed: int) -> Instance:
        """It may run in the user's own process, whose generators and standard output it leaves alone."""
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            with redirect_stdout(sys.stderr):
                return self.function.call(seed, seed=seed, **self.arguments)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def own_classes(part: Any) -> list[type]:
    """The user's classes in a model. If there are any, `model_from_dict` cannot rebuild it."""
    found = [] if is_ours(type(part)) else [type(part)]
    if isinstance(part, Model):
        found += own_classes(part.inside) + own_classes(part.outside)
    elif isinstance(part, Tilted):
        found += own_classes(part.base) + own_classes(part.towards)
    elif isinstance(part, Frozen) and part.name is None:
        found.append(type(part.law.dist))
    return list(dict.fromkeys(found))


def description(model: Model) -> dict[str, Any]:
    """The model as it comes back from JSON: in full or, with the user's classes, as far as that goes."""

    def stand_in(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else type(value).__name__

    try:
        return dict(msgspec.json.decode(msgspec.json.encode(model.to_dict(), enc_hook=stand_in)))
    except (InputError, TypeError, AttributeError):
        if not own_classes(model):
            raise
        return {"structure": model.structure, **model.sizes}


def packed(model: Model | Sampler | dict[str, Any]) -> bytes:
    """A pickled call that gives the model."""
    if isinstance(model, dict):
        return pickle.dumps(partial(model_from_dict, model))
    if isinstance(model, Sampler):
        return pickle.dumps(partial(Sampler, model.function, model.arguments))
    with blaming_the_user("the model cannot be sent to a worker process: "):
        return pickled(lambda: model, [base for kind in own_classes(model) for base in kind.__mro__])


@lru_cache(maxsize=1024)
def unpacked(recipe: bytes) -> Model | Sampler:
    with blaming_the_user("a worker cannot load the model: "):
        return pickle.loads(recipe)()


def sampled(model: Model | Sampler, seed: int) -> Instance:
    """The model's sample, with the problem that the model poses for those data."""
    with blaming_the_user("the model cannot sample: "):
        instance = model.sample(seed)
        if not isinstance(instance, Instance) or instance.planted is None:
            raise InputError(
                "the model's sample must be an instance with a planted set, "
                "such as exactml.Instance.of(problem, planted=members)"
            )
        if isinstance(model, Sampler):
            if instance.problem.n != (n := model.arguments["n"]):
                raise InputError(f"the model's sample has {instance.problem.n:,} vertices, but n is {n:,}")
        elif overrides(model, "instance", "problem"):
            instance = replace(instance, problem=model.problem(instance.data, labels=instance.problem.labels))
    return instance


def checksums(model: Model | Sampler, instance: Instance, in_full: bool = False) -> dict[str, int]:
    """The fields of a trial that identify its instance. `in_full` adds that of a sparse matrix."""
    found = {"planted": set_checksum(instance, instance.planted or ())}
    problem, observed = instance.problem, instance.observed
    if isinstance(model, Sampler):
        posed = [problem.family, problem.sizes[0], problem.sizes[-1], problem.parts or 0]
        fixed = problem.marked(problem.include).tobytes() + problem.marked(problem.exclude).tobytes()
        start = zlib.crc32(" ".join(map(str, posed)).encode() + fixed)
        found["problem"] = _edge_checksum(problem.pairs, problem.vertex_weights, start)
    if observed is None:
        return found if isinstance(model, Sampler) else found | _matrix_checksum(instance)
    if not isinstance(observed.pairs, Sparse) or problem.n <= _DENSE_CHECKSUM:
        return found | _matrix_checksum(instance)
    found["edges"] = _edge_checksum(observed.pairs, observed.diagonal)
    return found | _matrix_checksum(instance) if in_full else found


def _matrix_checksum(instance: Instance) -> dict[str, int]:
    return {"checksum": zlib.crc32(instance.data.astype("<f8", order="C", copy=False).data)}


def _edge_checksum(pairs: Weights, diagonal: Any, start: int = 0) -> int:
    total = zlib.crc32(diagonal.astype("<f8").data, start)
    for run in edge_bytes(pairs):
        total = zlib.crc32(run, total)
    return total


def set_checksum(instance: Instance, members: Iterable[Hashable]) -> int:
    mask = instance.problem.mask(members)
    return zlib.crc32((mask.astype("<i4") if instance.problem.parts else mask).tobytes())


def repeatable_sample(model: Model | Sampler) -> Instance:
    """Estimators share instances, and a folder keeps only their seeds."""
    if checksums(model, instance := sampled(model, 0)) != checksums(model, sampled(model, 0)):
        raise InputError("the model gives different samples for one seed; draw everything from that seed")
    return instance
