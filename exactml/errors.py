"""The error for bad input, and the checks that several layers share."""

from numbers import Integral

MAX_VERTICES = 10_000


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class TooLarge(InputError):
    """The input is past a limit on its size."""


def check_size(n: int) -> None:
    """Refuse too many vertices. Call this before allocating anything of size n."""
    if n > MAX_VERTICES:
        raise TooLarge(f"{n:,} vertices is more than the limit of {MAX_VERTICES:,}")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, or say what it should have been."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, got {value!r}")
    number = int(value)
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"between {least} and {most}"
        raise InputError(f"{name} must be {allowed}, got {number}")
    return number
