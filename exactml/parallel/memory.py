"""How much memory there is for workers, how much one has used, and giving that back."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_WORTH_RELEASING = 64 << 20  # bytes; a full collection takes a tenth of a second
_GROUPS = Path("/sys/fs/cgroup")
_settled = 0  # the bytes that this process held after its last release


def available() -> int:
    """Free bytes, within the limit of the container or the batch job that this process runs in."""
    free = int(psutil.virtual_memory().available)
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition("::/")[2])
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # "max" stands for no limit
                free = min(free, int((_GROUPS / folder / "memory.max").read_text()) - _held())
    return free


def peak() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def released() -> Iterator[None]:
    """After a block that took much memory, free the cycles that hold it, and hand it back to the system."""
    global _settled
    yield
    if peak() > _settled + _WORTH_RELEASING and _held() > _settled + _WORTH_RELEASING:
        gc.collect()
        if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            libc.malloc_trim(0)
        _settled = _held()


def _held() -> int:
    return int(psutil.Process().memory_info().rss)
