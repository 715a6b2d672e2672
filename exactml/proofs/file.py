"""Reading a proof, one step at a time. Nothing is allocated before its size has been held to a limit."""

import gzip
import hashlib
import json
import sys
import zlib
from collections.abc import Callable
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import NDArray

OPENING = b"exactml proof "
FIRST_LINE = OPENING + b"1\n"
_LONGEST_LINE = 4096


class Rejected(Exception):
    """The file proves nothing, for this reason."""


def require(condition: object, failure: str) -> None:
    """Conditions are worded so that a NaN fails them."""
    if not condition:
        raise Rejected(failure)


class Steps:
    """A cursor on the present step. `tick` is called often enough to report progress from."""

    def __init__(self, stream: BufferedReader, tick: Callable[[], None]) -> None:
        first = stream.read(len(FIRST_LINE))
        require(first.startswith(OPENING), "it is not a proof of exactml")
        require(first == FIRST_LINE, "it is of a version that this release cannot read")
        digest, content = stream.read(32), hashlib.sha256()
        while block := stream.read(1 << 18):
            content.update(block)
            tick()
        require(content.digest() == digest, "it is damaged or cut short")
        stream.seek(len(first) + len(digest))
        self._body = gzip.GzipFile(fileobj=stream)
        self._fields: dict[str, Any] = {}
        self._unread: list[Any] = []
        self.tick, self.count, self.rule = tick, 0, ""
        self.randomised = False  # whether any step so far has been

    def advance(self) -> str:
        """Go on to the next step, and return its rule."""
        require(not self._unread, "it has an array that its rule does not take")
        self.tick()
        self.count, self.rule = self.count + 1, ""
        line = self._read(self._body.readline, _LONGEST_LINE)
        require(line, "the proof ends with a case still open")
        fields = self._fields = self._read(json.loads, line)
        require(line.endswith(b"\n") and isinstance(fields, dict), "it is not a line of JSON")
        rule, self._unread = fields.get("rule"), fields.get("arrays", [])
        require(isinstance(rule, str) and rule.isalpha() and len(rule) < 20, "it names no rule")
        require(isinstance(self._unread, list), "its arrays are not a list")
        self.rule = rule
        return rule

    def finish(self) -> None:
        require(not self._unread and not self._read(self._body.read, 1), "the file goes on after the proof")

    def get(self, name: str) -> Any:
        return self._fields.get(name)

    def whole(self, name: str, least: int, most: int) -> int:
        """Here and in `real`, a field that is left out is 0."""
        value = self._fields.get(name, 0)
        require(type(value) is int and least <= value <= most, f"{name} is not from {least} to {most}")
        return value

    def real(self, name: str, least: float = -sys.float_info.max) -> float:
        value = self._fields.get(name, 0)
        require(
            type(value) in (int, float) and least <= value <= sys.float_info.max, f"{name} is not in range"
        )
        return float(value)

    def has(self, name: str) -> bool:
        """Whether this array comes next."""
        return bool(self._unread) and isinstance(self._unread[0], list) and self._unread[0][:1] == [name]

    def array(
        self, name: str, kind: str, count: int | range, least: float = -np.inf, most: float = np.inf
    ) -> NDArray[Any]:
        """The next array, which has to be of this type and length, and finite within these limits."""
        entry: Any = self._unread.pop(0) if self.has(name) else [name, kind, 0]
        lengths = count if isinstance(count, range) else [count]
        shaped = len(entry) == 3 and entry[1] == kind and type(entry[2]) is int and entry[2] in lengths
        require(shaped, f"{name} is missing, or of the wrong type or length")
        content = self._read(self._body.read, size := entry[2] * np.dtype(kind).itemsize)
        require(len(content) == size, f"{name} is cut short")
        values = np.frombuffer(content, "<" + kind)
        require((np.isfinite(values) & (least <= values) & (values <= most)).all(), f"{name} is not in range")
        return values.astype(np.float64 if kind[0] == "f" else np.int64)

    @staticmethod
    def _read(reader: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return reader(argument)
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
            raise Rejected("it cannot be decoded") from None
