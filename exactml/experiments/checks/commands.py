"""A heuristic in any language: a program that reads a problem from a file and prints or saves its answer."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np

from exactml.base.arguments import one_of
from exactml.base.arrays import Labels, Mask
from exactml.base.labels import Numbers
from exactml.base.wording import listed
from exactml.errors import InputError
from exactml.experiments.functions import MAX_MESSAGE
from exactml.formats import write
from exactml.formats.registry import SUFFIXES, WRITERS
from exactml.models import Instance
from exactml.parallel.workers import ending
from exactml.problems import Problem
from exactml.problems.membership import Membership

_MAX_OUTPUT, _BYTES_A_VERTEX = 16 << 20, 32
_PIPE_BYTES = 1 << 20  # the most that a pipe holds
_COMPLAINT_BYTES = 8192  # kept from the end of standard error
_POLL_SECONDS = 0.001
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")


class Output(NamedTuple):
    printed: str
    saved: dict[str, str]  # the .part files beside the input, by name


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    format: str
    scratch: Path  # the parent's to delete, since a worker may be killed

    @classmethod
    def of(cls, text: str, format: str, scratch: Path) -> "Command":
        """The text is split as a shell would, but no shell runs it."""
        one_of("the input format", format, list(WRITERS))
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"cannot split the command into words: {error}") from error
        if not words or shutil.which(words[0]) is None:
            raise InputError(f"cannot run {words[0] if words else text!r}: there is no such program")
        return cls(tuple(words), format, scratch)

    def run(self, problem: Problem, seed: int) -> Output:
        suffix = next((end for end, name in SUFFIXES.items() if name == self.format), ".txt")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            path = Path(folder, "problem" + (".csv" if self.format in ("edges", "matrix") else suffix))
            write(Instance.of(problem), path, format=self.format)
            words = self._filled(problem, path, seed)
            most = max(_MAX_OUTPUT, _BYTES_A_VERTEX * problem.n)
            with path.open("rb") as stdin:
                printed = _output(words, stdin, most)
            return Output(printed, {it.name: _saved(it, most) for it in sorted(path.parent.glob("*.part*"))})

    def _filled(self, problem: Problem, path: Path, seed: int) -> list[str]:
        parts = len(problem.split(np.zeros(problem.n, dtype=bool)))
        if parts == 1 and any("{parts}" in word for word in self.words):
            raise InputError(f"the command has {{parts}}, which does not apply to {problem.goal}")
        k = ":".join(map(str, np.ravel(problem.k)))
        values = {"input": path, "n": problem.n, "k": k, "parts": parts, "seed": seed % 2**31}
        names = re.compile(rf"\{{({'|'.join(values)})\}}")
        return [names.sub(lambda name: str(values[name[1]]), word) for word in self.words]

    def mask(self, problem: Problem, output: Output) -> Mask:
        """The answer that it has printed or, if that is a log or nothing, the one that it has saved."""
        first, labels = WRITERS[self.format].first_id, problem.labels
        membership = Membership(problem, first, self.format != "edges" or _count_up(labels))
        named = first is None and not isinstance(labels, Numbers)
        answer, is_log = _parsed(
            output.printed, {_spelling(label): label for label in labels} if named else {}
        )
        if not (is_log and output.saved):
            mask = membership.mask(answer)
            if output.saved and _doubtful(problem, answer, mask):
                raise InputError(
                    f"the command saved {listed(output.saved)}, and printed another answer, or perhaps "
                    "its weight; for the file to count, print nothing or a log with words in it"
                )
            return mask
        if len(output.saved) > 1:
            raise InputError(f"the command saved several answers, {listed(output.saved)}; keep just one")
        return membership.vector(next(iter(output.saved.values())).split())


def _doubtful(problem: Problem, answer: Any, mask: Mask) -> bool:
    """Whether what was printed could be a cut's weight. Under a range, any numbers may pass for members."""
    numbers = isinstance(answer, list) and len(answer) < problem.n and all(type(it) is int for it in answer)
    return problem.misfit(problem.oriented(mask)) is not None or (numbers and len(problem.sizes) > 1)


def _count_up(labels: Labels) -> bool:
    """Whether the labels of a list of edges are themselves an order."""
    return labels[0] in (0, 1) and all(label == place for place, label in enumerate(labels, labels[0] == 1))


def _saved(path: Path, most: int) -> str:
    if path.stat().st_size > most:
        raise ChildProcessError(f"the command saved more than {most >> 20} MiB in {path.name}")
    return path.read_text("utf-8-sig", errors="replace")


def _output(words: list[str], stdin: IO[bytes], most: int) -> str:
    """What the command has printed when it exits. Its children may hold the pipes open for longer."""
    printed, complaints, ended = bytearray(), b"", False
    with subprocess.Popen(
        words, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        pipes = cast(list[IO[bytes]], [process.stdout, process.stderr])
        try:
            for pipe in pipes:
                os.set_blocking(pipe.fileno(), False)
            while not ended:
                ended = process.poll() is not None
                out, err = (pipe.read(_PIPE_BYTES) or b"" for pipe in pipes)
                printed += out
                complaints = (complaints + err)[-_COMPLAINT_BYTES:]
                if len(printed) > most:
                    raise ChildProcessError(f"the command printed more than {most >> 20} MiB")
                time.sleep(0 if out or err else _POLL_SECONDS)
        finally:
            with suppress(OSError):  # what it left running would slow the next answers
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
    if process.returncode:
        last = complaints.decode(errors="replace").strip().rpartition("\n")[2][:MAX_MESSAGE]
        raise ChildProcessError(f"the command {ending(process.returncode)}" + (last and f": {last}"))
    return printed.decode("utf-8-sig", errors="replace").strip()


def _spelling(label: Any) -> str:
    return json.dumps(label, default=str) if isinstance(label, list | tuple) else str(label)


def _parsed(printed: str, labels: dict[str, Hashable]) -> tuple[Any, bool]:
    """JSON, or words on lines of their own or between spaces or commas, and whether that is only a log."""

    def named(item: Any) -> Any:
        if (word := _spelling(item)) in labels:
            return labels[word]
        if isinstance(item, list):
            return list(map(named, item))
        return int(word) if _WHOLE.fullmatch(word) else item

    with suppress(ValueError, RecursionError):
        answer = json.loads(printed)
        if isinstance(answer, dict) and isinstance(answer.get("members"), list):
            members = list(map(named, answer["members"]))
            with suppress(TypeError):  # a set is never taken for a vector, and parts make no set
                return set(members) if len(set(members)) == len(members) else members, False
            return members, False
        if isinstance(answer, list):
            return list(map(named, answer)), False
    lines = (line.strip() for line in printed.splitlines())
    words = [
        word for line in lines for word in ([line] if line in labels else line.replace(",", " ").split())
    ]
    is_log = not words or not all(word in labels or _WHOLE.fullmatch(word) for word in set(words))
    return list(map(named, words)), is_log
