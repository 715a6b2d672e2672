"""Reading and checking a request in a worker, so that nothing is queued only to be refused."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactml.base.arguments import MAX_DENSE, check_size, check_sparse
from exactml.base.wording import parsing
from exactml.errors import InputError, TooLarge
from exactml.estimators.fitting.scoring import Scoring
from exactml.formats import Contents, load
from exactml.formats.answers import most_solutions
from exactml.formats.labels import plain_members
from exactml.formats.native import as_archive, as_json
from exactml.formats.request import Request, spelt_vertices
from exactml.models import Model, named_model
from exactml.models.sampling import sparse_share
from exactml.problems import Problem
from exactml.problems.positions import as_positions
from exactml.service.tasks import Task

_MAX_LISTED = 50_000_000  # members, over all the solutions of an answer


def solve(
    request: Request, members: list[str] | None, first_line: str | None, body: bytes, search: dict[str, Any]
) -> Task:
    lines = {}
    if first_line is not None:
        lines[first_line], _, body = body.partition(b"\n")
    contents = request.contents(body)
    if contents.model is not None:
        _check_model(contents.model, request.reading["max_dense"])
    problem = contents.instance().problem
    each = problem.n if problem.parts else problem.sizes[-1]
    if (listed := each * most_solutions(problem, search["top"])) > _MAX_LISTED:
        raise TooLarge(
            f"the answer would list {listed:,} members, and the limit is {_MAX_LISTED:,}; lower `top`"
        )
    archive = as_archive(replace(contents, seed=None, optimum=None, best_known=None))
    submitted = _positions(problem, "members", members or (), lines.get("members"))
    search = search | {"start": _positions(problem, "start", search["start"] or (), lines.get("start"))}
    decisive = {name: value for name, value in search.items() if name != "time_limit"}
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode())
    digest.update(archive)
    key = "" if search.get("proof") else digest.hexdigest()  # a kept answer has no proof
    return Task(archive, search, contents.summary(), key, submitted)


def fit(reading: Mapping[str, Any], body: bytes, search: dict[str, Any]) -> Task:
    """It has no key, since its p-value rests on as many draws as there was time for."""
    read = load(body, **reading)
    if not read.missing:  # else the fit itself says why it needs them all
        Scoring(search["fit"], read.pairs, search["k"])
    data = Contents(read.pairs, np.zeros(read.pairs.n), read.labels, read.format, read.notes)
    # The diagonal tells a correlation matrix from other weights.
    diagonal = read.diagonal if read.unused_diagonal is None else read.unused_diagonal
    return Task(as_archive(replace(data, diagonal=diagonal)), search, data.summary(), "")


def sample(named: dict[str, Any], seed: int, form: str, limits: Mapping[str, int]) -> bytes:
    """`limits` are fields of `Reading`."""
    check_sparse(named["n"], max_vertices=limits["max_vertices"])
    _check_model(model := named_model(**named), limits["max_dense"])
    if model.n > limits["max_dense"]:
        expected = (sparse_share(model) or 0) * math.comb(model.n, 2)
        check_sparse(edges=round(expected), max_edges=limits["max_edges"])
    contents = Contents.of(model.sample(seed))
    return as_json(contents) if form == "json" else as_archive(contents)


def _check_model(model: Model, max_dense: int) -> None:
    """Refuse a large one whose weights would be a full matrix. Past MAX_DENSE, 0 always weighs 0."""
    zero = model.contrast.statistic(np.zeros(1))
    if sparse_share(model) is None or (model.n <= MAX_DENSE and (not zero or zero.values.any())):
        check_size(model.n, max_dense, "a statistical model whose weights are not mostly 0")


def _positions(problem: Problem, name: str, texts: Sequence[str], line: bytes | None) -> list[Any] | None:
    """A solution, if one is given. Each text is a part of a partition, whose line is JSON."""
    if not texts and line is None:
        return None
    members: list[Any] = [list(spelt_vertices(name, [text], problem.labels)) for text in texts]
    if "parts" not in problem.shape:
        with parsing(f"a first line with the {name}"):
            last = [(line or b"").decode("utf-8-sig").strip()]
        members = [
            label for labels in (*members, spelt_vertices(name, last, problem.labels)) for label in labels
        ]
    elif line is not None:
        with parsing(f"a first line with the parts of {name} as JSON"):
            parts = json.loads(line)
        if not isinstance(parts, list):
            raise InputError(f"the first line must hold the parts of {name} as a JSON list of lists")
        members += plain_members(parts, problem.shape)
    return as_positions(problem, problem.feasible_mask(members, name))
