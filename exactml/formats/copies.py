"""The instance files that an output may replace, because they can be made again."""

from dataclasses import replace
from typing import IO

from exactml.base.output import PathLike, Replaceable
from exactml.formats.contents import Contents
from exactml.formats.files import format_to_write, load
from exactml.formats.native.data import as_archive, as_json
from exactml.formats.registry import FORMATS
from exactml.formats.source import SMALL_BYTES, drained


def earlier_copy(contents: Contents, path: PathLike, format: str | None = None) -> Replaceable:
    """The files that hold nothing but these data: as `write` would save them now, or with another problem."""
    entry, form = format_to_write(path, format)

    def recognises(stream: IO[bytes]) -> bool:
        fresh = entry.encode(contents, form)
        if entry.holds != "everything":
            return stream.read(len(fresh) + 1) == fresh
        if (content := drained(stream, len(fresh) + SMALL_BYTES)) == fresh:
            return True
        old = load(content, diagonal=True)
        problem = {key: getattr(old, key) for key in ("kind", "shape", "include", "exclude", "model")}
        plain = Contents(contents.pairs, contents.diagonal, contents.labels)
        return any(content == entry.encode(replace(data, **problem), form) for data in (plain, contents))

    return Replaceable("a copy of these data", recognises, "choose another name, or give `force=True`")


def _is_sample(stream: IO[bytes]) -> bool:
    """Whether the file is, byte for byte, what its own model and seed give, with or without an optimum."""
    old = load(content := drained(stream, FORMATS["json"].max_bytes))
    if old.model is None or old.seed is None:
        return False
    fresh = replace(Contents.of(old.model.sample(old.seed)), optimum=old.optimum, seal=old.seal)
    return content == (as_json if content.startswith(b"{") else as_archive)(fresh)


SAMPLE = Replaceable("an unedited sample", _is_sample)
