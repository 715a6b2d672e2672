"""The wording of messages: values, lists, counts, and the place that an error is about."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from exactml.errors import InputError

RANDOMISED = "a randomised test, whose chance of error is at most 2^-100"
_SHORT = reprlib.Repr()
_SHORT.maxstring = 60


def printable(value: object) -> str:
    """Spell out line breaks, escape codes and other characters that act rather than show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


def quoted(value: object) -> str:
    return _SHORT.repr(value)


def listed(values: Iterable[object], most: int = 5) -> str:
    items = list(values)
    return ", ".join(map(quoted, items[:most])) + (", …" if len(items) > most else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Say which file or line an error is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error.__cause__


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Wrap a call to a library's parser, which reports a damaged file by any exception at all."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"not readable as {what}: it is nested too deeply") from None
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"not readable as {what}: {printable(reason)}") from error
