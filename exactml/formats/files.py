"""Reading and writing a file, in whichever format."""

import os
import sys
from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import count
from operator import ne
from typing import Any

from exactml.base.arguments import one_of
from exactml.base.output import PathLike, Replaceable, write_bytes
from exactml.base.wording import naming
from exactml.errors import InputError, TooLarge
from exactml.formats.contents import Contents
from exactml.formats.reading import Reading
from exactml.formats.recognition import recognised
from exactml.formats.registry import FORMATS, LARGER, MAX_FILE_BYTES, SUFFIXES, TABLES, WRITERS, Format
from exactml.formats.source import Source, file_bytes, suffix_of
from exactml.models import Instance
from exactml.problems.sizes import Size


def read(
    path: PathLike | bytes,
    *,
    k: Size | None = None,
    bisection: bool = False,
    max_cut: bool = False,
    parts: int | None = None,
    imbalance: float | None = None,
    include: Iterable[Hashable] = (),
    exclude: Iterable[Hashable] = (),
    **reading: Any,
) -> Instance:
    """Read an instance file, or any graph or matrix file with the problem to pose on it.

    `k` asks for a `Subset`, `bisection` for a `Bisection`, `max_cut` for a `MaxCut` and `parts` for a
    `Partition`; `k` and `imbalance` are as those take them. None is needed where the file states its problem.
    `reading` are the fields of `Reading`. `load` gives the data without a problem.
    """
    with naming("the data" if isinstance(path, bytes) else path):
        cut: dict[str, Any] = {"max_cut": max_cut, "parts": parts, "imbalance": imbalance}
        return load(path, **reading).posed(k, bisection, include, exclude, **cut).instance()


def load(path: PathLike | bytes, *, name: str = "", **reading: Any) -> Contents:
    """What a file holds. `path` may be "-" for standard input, or the bytes of a file called `name`."""
    how = Reading(**reading)
    if not isinstance(path, bytes):
        name, path = name or os.fspath(path), file_bytes(path, how.max_bytes or MAX_FILE_BYTES)
    source = Source(path, name, how)
    del path  # so that the source alone holds the bytes
    entry = FORMATS[form := how.format or recognised(source)]
    if len(source.data) > (how.max_bytes or entry.max_bytes):
        raise TooLarge(
            f"the file is more than the limit of {entry.max_bytes >> 20:,} MiB for {form}; {LARGER}"
        )
    return replace(entry.read(source), notes=tuple(source.notes))


def write(
    instance: Instance | Contents,
    path: PathLike,
    *,
    format: str | None = None,
    over: Replaceable | None = None,
) -> list[str]:
    """Save atomically, in the format that the extension names, and return what that format cannot hold.

    .json and .npz hold everything. A further .gz, .bz2 or .xz compresses, and "-" is standard output.
    A file already there is replaced, unless `over` is given and does not recognise it.
    """
    contents = Contents.of(instance) if isinstance(instance, Instance) else instance
    if not isinstance(contents, Contents):
        raise InputError(f"expected an instance, such as Instance.of(problem), got {type(instance).__name__}")
    entry, form = format_to_write(path, format)
    content = entry.encode(contents, form)
    if path == "-":
        sys.stdout.buffer.write(content)
    else:
        write_bytes(path, content, over)
    return _left_out(contents, entry)


def format_to_write(path: PathLike, format: str | None) -> tuple[Format, str]:
    """The format, with the name that its writer is given: its own, or the kind of table."""
    one_of("the format to write", format, [*WRITERS, *TABLES])
    suffix = suffix_of(os.fspath(path))
    by_name = {**SUFFIXES, ".txt": "tsv", ".dat": "kcluster"}.get(suffix)
    name = format or ("json" if path == "-" else by_name)
    if name is None:
        raise InputError(f"cannot tell the format of {path} from its name; end it in .json, .npz, .csv, …")
    if name not in (*WRITERS, *TABLES):
        raise InputError(f"{suffix} files are read but not written; end {path} in .json, .npz, .csv, …")
    if name in ("edges", "matrix"):
        return FORMATS[name], by_name if by_name and by_name in TABLES else "csv"
    return FORMATS["edges" if name in TABLES else name], name


def _left_out(contents: Contents, entry: Format) -> list[str]:
    """What a file in this format will lack."""
    first = entry.first_id
    lost = {
        "labels": first is not None and any(map(ne, contents.labels, count(first))),
        "problem": contents.kind and entry.holds != "k",
        "include and exclude": contents.include or contents.exclude,
        "model": contents.model,
        "planted set": contents.planted is not None,
        "optimum": contents.optimum,
        "best known answer": contents.best_known,
    }
    return [what for what, gone in lost.items() if gone and entry.holds != "everything"]
