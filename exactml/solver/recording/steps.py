"""The steps of a proof file: where they wait, and how they are written."""

import gzip
import hashlib
import io
import json
import pickle
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any, NamedTuple

from numpy.typing import NDArray

from exactml.proofs.file import FIRST_LINE

Arrays = dict[str, NDArray[Any]]  # in the order in which the rule reads them

_HELD_BYTES = 32 << 20


class Step(NamedTuple):
    fields: dict[str, Any]
    arrays: Arrays


@dataclass(eq=False)
class Parcel:
    """A step's arrays, or where they are on disk."""

    arrays: Arrays | int = field(default_factory=dict)


class Store:
    """Holds the latest parcels in memory, as most are soon outdone, and the rest in a temporary file."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._held: dict[Parcel, int] = {}  # their sizes, the oldest first
        self._room = _HELD_BYTES
        self._lock = threading.Lock()

    def put(self, arrays: Arrays) -> Parcel:
        parcel = Parcel(arrays)
        if size := sum(array.nbytes for array in arrays.values()):
            with self._lock:
                self._held[parcel] = size
                self._room -= size
                while self._room < 0:
                    self._room += self._held.pop(oldest := next(iter(self._held)))
                    place = self._file.seek(0, io.SEEK_END)
                    pickle.dump(oldest.arrays, self._file)
                    oldest.arrays = place
        return parcel

    def discard(self, parcel: Parcel) -> None:
        with self._lock:
            self._room += self._held.pop(parcel, 0)

    def get(self, parcel: Parcel) -> Arrays:
        if not isinstance(parcel.arrays, int):
            return parcel.arrays
        self._file.seek(parcel.arrays)
        return pickle.load(self._file)

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._folder)


def packed(steps: Iterable[Step]) -> bytes:
    """A whole proof file."""
    body = io.BytesIO()
    with gzip.GzipFile(fileobj=body, mode="wb", compresslevel=1, mtime=0) as stream:
        for fields, arrays in steps:
            line = {name: value for name, value in fields.items() if value != 0 or name in ("vertex", "goal")}
            if arrays:
                line["arrays"] = [[name, array.dtype.str[1:], array.size] for name, array in arrays.items()]
            stream.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
            for array in arrays.values():
                stream.write(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    return b"".join([FIRST_LINE, hashlib.sha256(body.getbuffer()).digest(), body.getbuffer()])
