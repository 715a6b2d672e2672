"""The endpoints."""

from dataclasses import asdict
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer

from exactml.service import preparing, queries, schemas, tasks
from exactml.service.parts import Service
from exactml.service.store import Row
from exactml.service.tasks import Task
from exactml.service.tokens import TOKEN_FILE, bears, unauthorized

_STOP_WAIT_SECONDS = 0.9
_SUMMARY_LENGTH = 1000  # proxies refuse long headers
_REFUSALS = {
    401: "The token is absent or wrong.",
    403: "The request came from a web page on another origin.",
    404: "There is no such job, or it has no proof.",
    408: "The body arrived too slowly.",
    413: "The body, what it expands to, its vertices or edges, or the answer asked for is over the limit.",
    415: "The body is a form, or is compressed with something other than gzip.",
    422: "The file or a parameter cannot be used.",
    429: "The server is busy. Retry-After gives the seconds to wait.",
    503: "The worker died, the disk is full, or the server is shutting down.",
}
_BODY = {
    "requestBody": {
        "required": True,
        "description": "An instance, a JSON matrix or list of edges, or any other file. It may be gzipped.",
        "content": schemas.DATA | schemas.FILE,
    }
}


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Refusal, "description": _REFUSALS[status]} for status in statuses}


_UPLOAD: dict[str, Any] = {"openapi_extra": _BODY, "responses": _refusals(408, 413, 415, 429)}

public = APIRouter(responses=_refusals(403))
v1 = APIRouter(prefix="/v1", responses=_refusals(401, 403, 422, 503))
BEARER = Depends(HTTPBearer(auto_error=False))  # only documents the token


@public.get("/health", response_model=schemas.Health)
async def health(request: Request) -> Response:
    """The load and the limits."""
    service = _service(request)
    runs, workers = len(service.solvers.runs), service.solvers.workers.count
    load = {"workers": workers, "running": min(runs, workers), "queued": max(runs - workers, 0)}
    limits = asdict(service.limits) | {"max_dense": service.limits.dense}
    return _json({"status": "ok", "version": request.app.version, **load, "limits": limits})


@v1.post("/solve", response_model=schemas.Answer, **_UPLOAD)
async def solve(request: Request, query: Annotated[queries.SolveQuery, Query()]) -> Response:
    """Prove the optimum, or return the best answer and a bound at the time limit."""
    return await _run(request, query)


@v1.post("/fit", response_model=schemas.Fit, **_UPLOAD)
async def fit(request: Request, query: Annotated[queries.FitQuery, Query()]) -> Response:
    """Find a community, its size and its parameters together, and test it against noise."""
    return await _run(request, query)


@v1.post("/jobs", response_model=schemas.Job, status_code=202, **_UPLOAD)
async def submit_job(request: Request, query: Annotated[queries.JobQuery, Query()]) -> Response:
    """Check and store a long solve, to run in its turn."""
    return await _submit(request, query, query.abandon_after)


@v1.post("/jobs/fit", response_model=schemas.Job, status_code=202, **_UPLOAD)
async def submit_fit(request: Request, query: Annotated[queries.FitJobQuery, Query()]) -> Response:
    """Check and store a fit, to run in its turn. By default it gets a solve's time limit, not the longest."""
    return await _submit(request, query, query.abandon_after)


@v1.get("/jobs", response_model=schemas.Page, dependencies=[BEARER], responses=_refusals(429))
async def list_jobs(request: Request, query: Annotated[queries.PageQuery, Query()]) -> Response:
    """A page of jobs, without their answers. It always needs the token, since an id is the key to its job."""
    service = _service(request)
    if not bears(request.headers, service.token):
        raise unauthorized(
            f"listing jobs needs the bearer token in {TOKEN_FILE}, in the server's data folder"
        )
    jobs, following = await service.jobs.page(query.limit, query.before, query.state)
    return _json({"jobs": jobs, "next": following})


@v1.get("/jobs/{id}", response_model=schemas.Job, responses=_refusals(404, 429))
async def get_job(request: Request, id: str, query: Annotated[queries.StatusQuery, Query()]) -> Response:
    """A job, with its best objective and bound while it runs, and its answer afterwards."""
    service = _service(request)
    return _job(await service.callers.attended(request, service.jobs.status(id, query.wait)))


@v1.get(
    "/jobs/{id}/proof",
    response_class=Response,
    responses={200: {"content": schemas.FILE}, **_refusals(404, 429)},
)
async def get_proof(request: Request, id: str) -> Response:
    """The proof of a finished job that asked for one. `exactml verify` checks it against your own file."""
    return Response(await _service(request).jobs.proof(id), media_type="application/octet-stream")


@v1.delete(
    "/jobs/{id}",
    response_model=schemas.Job,
    responses={202: {"model": schemas.Job, "description": "It is still stopping."}, **_refusals(404)},
)
async def stop_job(request: Request, id: str) -> Response:
    """Stop a job and keep its best answer. A finished job is left as it is."""
    jobs = _service(request).jobs
    await jobs.stop(id)
    job = await jobs.status(id, _STOP_WAIT_SECONDS)
    return _job(job, 200 if job["finished"] else 202)


@v1.post("/score", response_model=schemas.Score, **_UPLOAD)
async def score(request: Request, query: Annotated[queries.ScoreQuery, Query()]) -> Response:
    """Compare an answer with the optimum, and with the planted set."""
    async with _service(request).intake.task(request, query) as (task, known):
        answer, headers = await _answer(request, task, known)
        verdict = await _read(request, tasks.judge, task, answer)
    return _json(msgspec.Raw(verdict), headers=headers)


@v1.get("/sample", responses={200: {"content": schemas.INSTANCE | schemas.FILE}, **_refusals(413, 429)})
async def sample(request: Request, query: Annotated[queries.SampleQuery, Query()]) -> Response:
    """An instance of a model with its planted set, as `exactml generate` writes it."""
    limits = _service(request).limits.reading
    file = await _read(request, preparing.sample, query.keywords(), query.seed, query.format, limits)
    return Response(
        file, media_type="application/json" if query.format == "json" else "application/octet-stream"
    )


@v1.get("/thresholds", response_model=schemas.Thresholds, responses=_refusals(413, 429))
async def thresholds(request: Request, query: Annotated[queries.ModelQuery, Query()]) -> Response:
    """Where a model stands against the limits of recovery. A P or k left out is set at the threshold."""
    return _json(msgspec.Raw(await _read(request, tasks.thresholds, query.keywords())))


def _service(request: Request) -> Service:
    return request.app.state.service


async def _read(request: Request, function: Any, *args: Any) -> Any:
    service = _service(request)
    return await service.callers.attended(request, service.readers.call(function, *args))


async def _run(request: Request, query: queries.UploadQuery) -> Response:
    async with _service(request).intake.task(request, query) as (task, known):
        answer, headers = await _answer(request, task, known)
    return _json(msgspec.Raw(answer), headers=headers)


async def _submit(request: Request, query: queries.UploadQuery, abandon_after: float | None) -> Response:
    jobs = _service(request).jobs
    async with _service(request).intake.task(request, query) as (task, known):
        id = await jobs.submit(task, known, abandon_after)
    return _job(await jobs.status(id), 202, {"Location": f"/v1/jobs/{id}"})


async def _answer(request: Request, task: Task, known: str | None) -> tuple[str, dict[str, str]]:
    service = _service(request)
    answer = known or (await service.callers.attended(request, service.solvers.solve(task))).answer
    summary = task.summary.encode("unicode_escape").decode()[:_SUMMARY_LENGTH].strip()
    return answer, {"Exactml-Cache": "hit" if known else "miss", "Exactml-Summary": summary}


def _job(job: Row, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return _json(job | {"answer": msgspec.Raw(job["answer"] or "null")}, status, headers)


def _json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content) + b"\n", status, headers, "application/json")
