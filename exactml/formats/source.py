"""A file's bytes, within the limits on size, and the remarks made while reading them."""

import gzip
import io
import zipfile
from functools import cached_property
from pathlib import PurePath
from typing import IO

import chardet

from exactml.errors import InputError
from exactml.formats.reading import Reading
from exactml.formats.text import parsing

MAX_FILE_BYTES = 2 << 30
MAX_EXPANDED_BYTES = 512 << 20  # one triangle of the largest matrix takes 400 MB
_CHUNK = 1 << 24
# One code page only: given several, chardet often takes a few Western names for another alphabet.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def suffix_of(name: str) -> str:
    """The extension that names the format, in lower case: the one before any .gz."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def check_bytes(size: int, limit: int, verb: str = "is") -> None:
    if size > limit:
        amount = f"{limit >> 20:,} MiB" if limit >= 1 << 20 else f"{limit:,} bytes"
        raise InputError(f"the file {verb} more than the limit of {amount}")


def drained(stream: IO[bytes], limit: int) -> bytes:
    """All of a stream whose length is not known in advance."""
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        buffer.write(chunk)
        check_bytes(buffer.tell(), limit)
    return buffer.getvalue()


class Source:
    def __init__(self, data: bytes, name: str, reading: Reading) -> None:
        check_bytes(len(data), reading.max_bytes or MAX_FILE_BYTES)
        self.reading = reading
        self.suffix = suffix_of(name)
        self.max_expanded = reading.max_bytes or MAX_EXPANDED_BYTES
        self.notes: list[str] = []
        self.data = self._gunzipped(data) if data.startswith(b"\x1f\x8b") else data
        self.zipped = self.data.startswith(b"PK\x03\x04")
        if not self.data:
            raise InputError("the file is empty")

    @cached_property
    def text(self) -> str:
        """The content as text, with \\n ending every line."""
        encoding = (
            self.reading.encoding
            or chardet.detect(self.data, max_bytes=len(self.data), include_encodings=_ENCODINGS)["encoding"]
        )
        if encoding is None:
            raise InputError("the file is not text, or holds control characters; --encoding reads it as text")
        if not encoding.lower().startswith(("utf", "ascii")):
            self.notes.append(f"{encoding} text")
        with parsing(f"{encoding} text"):
            text = self.data.decode(encoding).removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    @cached_property
    def archive(self) -> zipfile.ZipFile:
        """The content as a zip archive. zipfile never yields more of a member than its stated size."""
        with parsing("a zip archive"):
            archive = zipfile.ZipFile(io.BytesIO(self.data))
        expanded = sum(member.file_size for member in archive.infolist())
        check_bytes(expanded, max(self.max_expanded, len(self.data)), "expands to")
        return archive

    def _gunzipped(self, data: bytes) -> bytes:
        with parsing("gzip"), gzip.open(io.BytesIO(data)) as stream:
            stream.seek(self.max_expanded + 1)  # measures without keeping anything
            check_bytes(size := stream.tell(), self.max_expanded, "expands to")
            stream.seek(0)
            return stream.read(size)
