"""What the service will take on. Each field is a flag of `exactml serve`."""

import math
from dataclasses import dataclass
from typing import Annotated

from exactml.base.arguments import MAX_DENSE, MAX_EDGES, MAX_VERTICES
from exactml.base.options import Option, check_options, declared
from exactml.errors import InputError

_DENSE = "Vertices in a full matrix or a dense model: 5000, or --max-vertices if that is at most 10000."
_USUAL_DENSE = 5_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    time_limit: Annotated[float, Option("For a solve or a fit that names none.", "SECONDS")] = 60
    max_time_limit: Annotated[float, Option("For any solve, and a job that names none.", "SECONDS")] = 86_400
    max_wait: Annotated[float, Option("For a solve to get a worker.", "SECONDS")] = 30
    max_stall: Annotated[float, Option("For a caller to send or read 256 KiB.", "SECONDS")] = 30
    max_body_mib: Annotated[float, Option("A body, as sent and as it expands.", "MIB")] = 256
    max_vertices: Annotated[int, Option("In an instance.", "N", 1, MAX_VERTICES)] = 2_000_000
    max_edges: Annotated[int, Option("In a graph past --max-dense.", "N", 1, MAX_EDGES)] = 12_500_000
    max_dense: Annotated[int | None, Option(_DENSE, "N", 1, MAX_DENSE)] = None
    max_queue: Annotated[int, Option("Solves and jobs that wait for a worker.", "N", 0)] = 64
    max_jobs: Annotated[int, Option("Finished jobs to keep.", "N", 1, 10**12)] = 10_000
    max_results: Annotated[int, Option("Proven results to keep.", "N", 0, 10**12)] = 100_000
    max_proofs_mib: Annotated[float, Option("Jobs' proofs to keep, in all.", "MIB")] = 1024

    def __post_init__(self) -> None:
        check_options(self)
        for name, kind, *_ in declared(self):
            if kind is float and not 0 < (value := getattr(self, name)) < math.inf:
                raise InputError(f"`{name}` must be a number above 0, got {value:g}")

    @property
    def dense(self) -> int:
        """The most vertices of a full matrix or a dense model."""
        usual = self.max_vertices if self.max_vertices <= MAX_DENSE else _USUAL_DENSE
        return min(self.max_dense or usual, self.max_vertices)

    @property
    def reading(self) -> dict[str, int]:
        """As fields of `Reading`."""
        same = {name: getattr(self, name) for name in ("max_bytes", "max_vertices", "max_edges")}
        return same | {"max_dense": self.dense}

    @property
    def max_bytes(self) -> int:
        return math.ceil(self.max_body_mib * 2**20)

    @property
    def proofs_bytes(self) -> int:
        return math.ceil(self.max_proofs_mib * 2**20)

    @property
    def proof_bytes(self) -> int:
        """The longest proof. It is held in memory as a body is."""
        return min(self.proofs_bytes, self.max_bytes)

    def seconds(self, asked: float | None, job: bool) -> float:
        """The time limit of a request that asked for this one. Infinity asks for the longest."""
        if asked is None or asked == math.inf:
            short = asked is None and not job
            return min(self.time_limit, self.max_time_limit) if short else self.max_time_limit
        if asked > self.max_time_limit:
            raise InputError(
                f"a time limit of {asked:g} s is more than this server's {self.max_time_limit:g} s"
            )
        return asked
