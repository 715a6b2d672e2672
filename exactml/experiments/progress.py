"""A progress bar with the time left."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(noun: str, total: int, done: int = 0, shown: bool = True) -> Iterator[Callable[[], None]]:
    """Yield what to call after each step. The bar shows on a terminal's standard error, and in notebooks."""
    if not shown or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), f"{noun},", TimeRemainingColumn(), "left"
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=3600,  # steps differ a thousandfold in length
    ) as bar:
        task = bar.add_task(noun, total=total, completed=done)
        yield lambda: bar.advance(task)
