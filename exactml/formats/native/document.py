"""What an instance file says about its data: the vertices, the problem, the model and the optimum."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.arrays import Labels
from exactml.base.labels import checked_labels
from exactml.base.wording import parsing
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.labels import plain_labels, plain_members
from exactml.formats.source import Source
from exactml.models import model_from_dict
from exactml.problems import FAMILIES
from exactml.problems.results import BestKnown, Solution

VERSION = 3  # a file is written in the earliest version that can hold it
_FIRST = {"subset": {"n", "k"}, "bisection": {"n"}}  # the families of version 1, and their models' sizes

Number = int | float | None
Shape = TypeVar("Shape")
Family: Any = Literal[tuple(FAMILIES)]


class _Strict(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Stamp(msgspec.Struct):
    """The part that every version shares."""

    format: Any = None
    version: Any = None


class _Problem(_Strict):
    type: Family
    k: int | tuple[int, int] | None = None
    parts: int | None = None
    imbalance: int | float | None = None
    include: list[Any] = []
    exclude: list[Any] = []


class _Optimum(_Strict):
    objective: int | float
    members: list[Any]
    seal: str | None = None


class _BestKnown(_Strict):
    objective: int | float
    bound: int | float
    members: list[Any]
    seal: str


class Data(_Strict):
    matrix: list[list[Number]] | None = None
    upper: list[list[Number]] | None = None
    edges: list[Annotated[list[Any], msgspec.Meta(min_length=2, max_length=3)]] | None = None
    diagonal: list[Number] | None = None


class Document(_Strict):
    format: Literal["exactml"]
    version: int
    description: str | None = None
    problem: _Problem | None = None
    n: int | None = None
    labels: list[Any] | None = None
    model: dict[str, Any] | None = None
    seed: int | None = None
    planted: list[Any] | None = None
    optimum: _Optimum | None = None
    best_known: _BestKnown | None = None
    data: Data | None = None


def read_document(source: Source, text: str | bytes) -> Document:
    stamp = _decoded(text, _Stamp)
    if stamp.format != "exactml" or stamp.version is None:
        raise InputError('an instance file needs "format": "exactml" and "version": 1')
    if whole_number("version", stamp.version, 1) > VERSION:
        raise InputError(
            f"the file is in version {stamp.version} of the format, and this exactml reads up to version "
            f"{VERSION}; upgrade exactml"
        )
    document = _decoded(text, Document)
    if source.reading.weight is not None:
        raise InputError("an instance file has one set of weights, so `weight` does not apply")
    if document.model:  # it is for the model to say whether the diagonal counts and pairs may be missing
        diagonal = bool(document.model.get("diagonal"))
        source.reading = replace(source.reading, diagonal=diagonal, blank="missing")
    return document


def _decoded(text: str | bytes, shape: type[Shape]) -> Shape:
    with parsing("an instance"):
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.DecodeError as error:
            if not (offset := re.search(r" \(byte (\d+)\)", str(error))):
                raise
            data, at = text.encode() if isinstance(text, str) else text, int(offset[1])
            line, near = data.count(b"\n", 0, at) + 1, data[max(at - 8, 0) : at + 12].decode(errors="ignore")
            raise InputError(f"{str(error)[: offset.start()]} on line {line}, near {near!r}") from None


def vertices(source: Source, document: Document, rows: int | None) -> Labels:
    labels = document.labels
    counts = {'"n"': document.n, '"labels"': None if labels is None else len(labels), '"data"': rows}
    stated = {name: count for name, count in counts.items() if count is not None}
    if not stated:
        raise InputError('the file must give its vertices, as "n" or as "labels"')
    source.check_size(n := max(stated.values()))
    if min(stated.values()) != n:
        found = ", ".join(f"{count} in {name}" for name, count in stated.items())
        raise InputError(f"the numbers of vertices differ: {found}")
    whole_number("n", n, 1)
    return checked_labels(range(n) if labels is None else plain_labels(labels), n)


def described(contents: Contents, document: Document) -> Contents:
    """The data, with all that the document says of them."""
    known: dict[str, Any] = {"seed": document.seed}
    if problem := document.problem:
        shape = contents.shape_for(
            problem.type, k=problem.k, parts=problem.parts, imbalance=problem.imbalance
        )
        contents = replace(contents, kind=problem.type, shape=shape)
        known |= {"include": plain_labels(problem.include), "exclude": plain_labels(problem.exclude)}
    if document.model is not None:
        model = model_from_dict(document.model)
        family, shape = model.family, model.shape
        if contents.kind not in (None, family) or contents.shape not in ({}, shape):
            sizes = ", ".join(f"{name} = {size}" for name, size in shape.items())
            raise InputError(f'"problem" contradicts "model", which asks for a {family} with {sizes}')
        contents = replace(contents, model=model, kind=family, shape=shape)
    if document.planted is not None:
        known["planted"] = plain_members(document.planted, contents.shape)
    if optimum := document.optimum:
        solution = Solution(plain_members(optimum.members, contents.shape), optimum.objective)
        known |= {"optimum": solution, "seal": optimum.seal}
    if best := document.best_known:
        if optimum:
            raise InputError('an instance has either "optimum" or "best_known"')
        members = plain_members(best.members, contents.shape)
        known |= {"best_known": BestKnown(members, best.objective, best.bound), "seal": best.seal}
    return replace(contents, **known)


def header(contents: Contents) -> dict[str, Any]:
    """The document without its data, and without the keys that say nothing."""
    labels = contents.labels
    document = Document("exactml", 1, n=len(labels), seed=contents.seed)
    if contents.kind:
        include, exclude = (list(plain_labels(given)) for given in (contents.include, contents.exclude))
        document.problem = _Problem(contents.kind, **contents.shape, include=include, exclude=exclude)
    if not all(type(label) is int and label == index for index, label in enumerate(labels)):
        document.labels = list(plain_labels(labels))
    if contents.model:
        document.model = contents.model.to_dict()
    if contents.planted is not None:
        document.planted = plain_members(contents.planted, contents.shape)
    if optimum := contents.optimum:
        members = plain_members(optimum.members, contents.shape)
        document.optimum = _Optimum(optimum.objective, members, contents.seal)
    elif (best := contents.best_known) and contents.seal:
        members = plain_members(best.members, contents.shape)
        document.best_known = _BestKnown(best.objective, best.bound, members, contents.seal)
    document.version = _earliest_version(contents)
    return msgspec.to_builtins(document, enc_hook=np.generic.item)


def _earliest_version(contents: Contents) -> int:
    kind, sizes = contents.kind, {*contents.model.sizes} if contents.model else set()
    if kind and (kind not in _FIRST or sizes - _FIRST[kind] or isinstance(contents.shape.get("k"), tuple)):
        return 3
    return 2 if contents.best_known and contents.seal and not contents.optimum else 1
