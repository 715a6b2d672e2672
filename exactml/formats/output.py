"""Writing a file without ever leaving half of one."""

import gzip
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from exactml.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, keep: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or is one of the files to `keep`."""
    target = Path(os.path.realpath(path))
    for other in map(Path, keep):
        if target == Path(os.path.realpath(other)) or (
            target.is_file() and other.is_file() and target.samefile(other)
        ):
            raise InputError(f"{path} would overwrite {other}; choose another name")
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not _is_device(path) and not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(path if Path(path).exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def write_bytes(path: PathLike, content: bytes) -> None:
    """Replace the file in one step. A link is followed, and an existing file keeps its permissions."""
    if os.fspath(path).lower().endswith(".gz"):
        content = gzip.compress(content, 6, mtime=0)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".exactml-{secrets.token_hex(6)}.tmp")
    try:
        check_output(path)
        if _is_device(path):
            Path(path).write_bytes(content)
            return
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _is_device(path: PathLike) -> bool:
    """A pipe or a terminal is written to, never replaced."""
    return Path(path).exists() and not Path(path).is_file()
