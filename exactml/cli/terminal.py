"""What commands share of the terminal: exit statuses, plain lines, live progress and Ctrl-C."""

import inspect
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from functools import cache
from typing import Any

import typer

from exactml.base.spelling import as_flag, respelt

_QUIET_SECONDS = 0.5  # a shorter solve shows no progress, and does not wait for rich to load


class Exit(IntEnum):
    PROVEN = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    STOPPED = 3
    INTERRUPTED = 130


def say(line: object, err: bool = False) -> None:
    """Print one line, in which nothing that came from a file can act on the terminal."""
    from exactml.base.wording import printable

    typer.echo(printable(line), err=err)


def shown(file: str) -> str:
    return "standard input" if file == "-" else file


def in_flags(message: object, keep: Iterable[str] = ()) -> str:
    """A message of the library, with flags for the options that it names."""
    from exactml.cli import COMMANDS, command

    names = {name for each in COMMANDS for name in inspect.signature(command(each)).parameters}
    return respelt(message, as_flag, names, keep)


def complain(error: object, keep: Iterable[str] = ()) -> None:
    say(f"error: {in_flags(error, keep)}", err=True)


@contextmanager
def stop_on_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, and a second raises KeyboardInterrupt as usual."""
    stop = threading.Event()

    def interrupt(*_: Any) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def live_progress(describe: Callable[[Any], str]) -> Iterator[Callable[[Any], None] | None]:
    """Yield an `on_progress` that keeps one line current on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from exactml.base.jit import on_compile

    with ExitStack() as stack:

        @cache
        def display() -> Any:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False)
            return stack.enter_context(Live(console=console, transient=True, auto_refresh=False))

        def show(progress: Any) -> None:
            if progress.seconds >= _QUIET_SECONDS:
                display().update(describe(progress), refresh=True)

        stack.enter_context(on_compile(_announce_compilation))
        yield show


@cache
def _announce_compilation() -> None:
    print("Compiling the solver for this machine. Later runs reuse the result.", file=sys.stderr)
