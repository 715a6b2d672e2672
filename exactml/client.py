"""Solving and fitting on a machine that runs `exactml serve`, with the results of a local run."""

import json
import math
import os
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self
from urllib.parse import urlencode

import httpx

from exactml.base.labels import checked_labels
from exactml.base.options import declared
from exactml.base.output import PathLike, write_bytes
from exactml.base.wording import printable
from exactml.errors import InputError
from exactml.estimators.fitting.options import Fitting, check_name
from exactml.estimators.fitting.results import Fit, FitProgress
from exactml.formats import Contents
from exactml.formats.answers import Answer
from exactml.formats.native import as_archive
from exactml.formats.request import as_answer
from exactml.models import Instance
from exactml.problems import Problem, check_problem
from exactml.problems.positions import as_members, as_positions
from exactml.problems.results import Progress, Ranking, Result, Solution
from exactml.solver.settings import Settings, Stop

_POLL_SECONDS = 0.2
_OUTAGE_SECONDS = 60  # either side waits this long for the other, once a job is accepted
_PASSING = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Json = dict[str, Any]


class Client:
    """The service at `url`. Only the weights are sent: labels, models and planted sets stay here.

    token: by default, that of the environment variable EXACTML_TOKEN.
    patience: for how many seconds to keep asking a server that says it is busy.
    """

    def __init__(self, url: str, token: str | None = None, patience: float = 600) -> None:
        token = (os.environ.get("EXACTML_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("a token must be one line of ASCII text")
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not the address of a server: {error}") from None
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.patience = patience
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(_OUTAGE_SECONDS, connect=10),
            trust_env=address.host not in _LOOPBACK,  # to a proxy, loopback is another machine
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def solve(self, problem: Problem, **options: Any) -> Result:
        """`exactml.solve`, within the server's longest time limit. A `proof` is saved on this machine."""
        return self._search(problem, None, **options).result

    def ranked(self, problem: Problem, count: int, **options: Any) -> Ranking:
        """`exactml.ranked`, within the server's longest time limit."""
        return self._search(problem, count, **options)

    def answer(
        self, instance: Instance, top: int | None = None, file: str | None = None, **options: Any
    ) -> Answer:
        """The result, with its likelihood and whether it is the planted set."""
        ranking = self._search(instance.problem, top, **options)
        return as_answer(instance, ranking.result if top is None else ranking, file)

    def fit(
        self,
        data: Any,
        model: str,
        *,
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
        **options: Any,
    ) -> Fit:
        """`exactml.fit`, by default with the server's time limit for a solve."""
        from exactml.estimators.fitting.api import fit
        from exactml.estimators.fitting.data import complete_data

        check_name(model)
        settings = Fitting(**options)
        pairs, diagonal, names = complete_data(data, labels, weight)
        query = {
            each.name: getattr(settings, each.name) for each in declared(Fitting) if each.name in options
        }
        if isinstance(settings.k, tuple | list):
            query["k"] = ":".join(map(str, settings.k))
        body = as_archive(Contents(pairs, diagonal, checked_labels(range(pairs.n), pairs.n)))
        found = self._run(("fit", "jobs/fit"), query | {"model": model}, body, FitProgress, settings)
        if found is None:
            return fit(pairs, model, labels=names, k=settings.k, null="none", stop=lambda: True)
        return Fit.from_dict(found | {"members": [names[place] for place in found["members"]]})

    def _search(
        self,
        problem: Problem,
        top: int | None,
        *,
        start: Iterable[Hashable] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        stop: Stop | None = None,
        proof: PathLike | None = None,
        **options: Any,
    ) -> Ranking:
        check_problem(problem)
        if unknown := options.keys() - {each.name for each in declared(Settings)}:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if proof is not None:
            _check_path(proof)
        query = options | {"top": top}
        if query.get("time_limit") is None:
            query["time_limit"] = math.inf
        body = _numbered(problem)
        if start is not None:
            positions = as_positions(problem, problem.feasible_mask(start, "start"))
            start, query["first_line"] = as_members(problem, positions), "start"
            line = json.dumps(positions) if problem.parts else ",".join(map(str, positions))
            body = line.encode() + b"\n" + body
        found = self._run(
            ("solve", "jobs"), query, body, Progress, Settings(on_progress=on_progress, stop=stop), proof
        )
        if found is not None:
            return _ranking(found, problem)
        from exactml.solver.api import ranked, solve

        if top is not None:
            return ranked(problem, top, start=start, stop=lambda: True)
        result = solve(problem, start=start, stop=lambda: True, proof=proof)
        return Ranking((Solution(result.members, result.objective),), result, 1, True, None)

    def _run(
        self,
        routes: tuple[str, str],
        query: Json,
        body: bytes,
        progress: Any,
        watch: Settings | Fitting,
        proof: PathLike | None = None,
    ) -> Json | None:
        """The answer from the first route or, if somebody watches or wants a proof, from a job at the second.

        None if it was stopped while it waited its turn. The caller then owes an answer and a true bound.
        """
        on_progress, stopped = watch.on_progress, Settings(stop=watch.stop).stopped
        if on_progress is None and watch.stop is None and proof is None:
            return self._send(routes[0], query, body, stopped)
        report = None if on_progress is None else lambda values: on_progress(progress.from_dict(values))
        job = self._send(
            routes[1],
            query | {"abandon_after": _OUTAGE_SECONDS, "proof": None if proof is None else True},
            body,
            stopped,
        )
        if (found := job and self._follow(job, report, stopped)) is None and not stopped():
            raise InputError(f"{self.url}: the job was stopped before it had an answer")
        if job and found and proof is not None:
            content = self._proof(job["id"])
            write_bytes(_check_path(proof), content)
        return found

    def _proof(self, id: str) -> bytes:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = self._http.get(f"v1/jobs/{id}/proof")
            except httpx.HTTPError as error:
                raise self._unreachable(error) from error
            if response.status_code not in _PASSING or time.monotonic() > deadline:
                break
            time.sleep(1)
        if not response.is_success:
            self._content(response)  # raises, with the server's reason
        return response.content

    def _send(self, route: str, query: Json, body: bytes, stopped: Callable[[], bool]) -> Json | None:
        """Post until the server has room, or return None if stopped before then."""
        given = urlencode({name: value for name, value in query.items() if value is not None}, safe=",")
        timeout = httpx.Timeout(_OUTAGE_SECONDS, connect=10, read=None)
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = self._http.post(f"v1/{route}?{given}", content=body, timeout=timeout)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._unreachable(error) from error
            pause = response.headers.get("Retry-After", "")
            resume = time.monotonic() + (int(pause) if pause.isdecimal() else 1)
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS or resume > deadline:
                return self._content(response)
            while time.monotonic() < resume:
                if stopped():
                    return None
                time.sleep(_POLL_SECONDS)

    def _follow(
        self, job: Json, on_progress: Callable[[Json], object] | None, stopped: Callable[[], bool]
    ) -> Json | None:
        """Wait for a job's answer, through a restart of the server or a full disk if need be."""
        path, heard = f"v1/jobs/{job['id']}", time.monotonic()
        deleting = False
        try:
            while job["finished"] is None:
                if on_progress and job["progress"]:
                    on_progress(job["progress"])
                deleting = stopped() and not deleting  # in turns: a full disk may refuse every DELETE
                late = time.monotonic() - heard > _OUTAGE_SECONDS
                try:
                    reply = (
                        self._http.delete(path)
                        if deleting
                        else self._http.get(f"{path}?wait={_POLL_SECONDS}")
                    )
                except httpx.HTTPError as error:
                    if stopped() or late:
                        raise self._unreachable(error) from error
                else:
                    if late or reply.status_code not in _PASSING:
                        job, heard = self._content(reply), time.monotonic()
                        continue
                time.sleep(_POLL_SECONDS)
        finally:
            if job["finished"] is None:  # Ctrl-C, or an error in `on_progress`: free the worker
                with suppress(httpx.HTTPError):
                    self._http.delete(path, timeout=2)
        if job["state"] == "failed":
            raise InputError(f"{self.url}: {printable(job['error'])}")
        return job["answer"]

    def _content(self, response: httpx.Response) -> Json:
        try:
            content = response.json()
        except ValueError:
            content = None
        match content:
            case {"members": _} | {"id": _, "finished": _} if response.is_success:
                return content
            case {"detail": str(detail)}:
                raise InputError(f"{self.url}: {printable(detail)}")
        raise InputError(f"{self.url} does not answer as exactml serve does (HTTP {response.status_code})")

    def _unreachable(self, error: Exception) -> InputError:
        return InputError(f"cannot reach {self.url}: {printable(error) or type(error).__name__}")


def _check_path(proof: PathLike) -> PathLike:
    from exactml.solver.recording import check_path  # the solver is slow to import

    return check_path(proof)


def _numbered(problem: Problem) -> bytes:
    """The problem as a file, with positions for labels, since a label may be any Python object."""
    include, exclude = (
        tuple(problem.positions(known).tolist()) for known in (problem.include, problem.exclude)
    )
    labels = checked_labels(range(problem.n), problem.n)
    contents = Contents.of(Instance.of(problem))
    return as_archive(replace(contents, labels=labels, include=include, exclude=exclude))


def _ranking(found: Json, problem: Problem) -> Ranking:
    """An answer's JSON in the problem's own labels. One without a list is a list of one."""
    solutions = tuple(
        Solution(as_members(problem, one["members"]), one["objective"])
        for one in found.get("solutions", [found])
    )
    result = Result.from_dict(found | {"members": as_members(problem, found["members"])})
    return Ranking(
        solutions, result, found.get("ties", 1), found.get("ties_capped", True), found.get("margin")
    )
