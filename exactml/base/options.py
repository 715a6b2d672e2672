"""Options, declared once as the fields of a dataclass. Flags and query parameters are derived from them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from decimal import Decimal
from numbers import Real
from types import UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from exactml.base.arguments import one_of, whole_number
from exactml.base.wording import quoted
from exactml.errors import InputError

declaring = dataclass(init=False, repr=False, eq=False)  # for a class with no instances; it loads sooner


class Option(NamedTuple):
    """Annotates a field that users of every interface may set. Of a union, they type the first member."""

    help: str
    metavar: str | None = None
    least: int | None = None
    most: int | None = None
    parse: Callable[[str, str], Any] | None = None  # of its name and its text, for one that is typed as text


class Declared(NamedTuple):
    name: str
    type: Any  # the first member, if the field's is a union
    default: Any
    option: Option

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def typed(self) -> Any:
        """What a flag or a query parameter holds. Numbers come between commas, and texts by repetition."""
        if self.option.parse:
            return str
        return {Sequence[float]: str, Sequence[str]: list[str]}.get(self.type, self.type)

    @property
    def unset(self) -> Any:
        """The default, as that type."""
        return [] if self.default == () else self.default

    def parsed(self, value: Any) -> Any:
        if self.option.parse and isinstance(value, str):
            return self.option.parse(self.name, value)
        if self.type != Sequence[float] or not isinstance(value, str):
            return value
        try:
            return [float(part) for part in value.split(",")]
        except ValueError:
            raise InputError(f"`{self.name}` must be numbers between commas, got {value!r}") from None

    def check(self, value: Any, name: str) -> None:
        """Hold a value to the choices or the range. `name` is what an error calls it."""
        least = self.option.least
        if self.choices:
            one_of(name, str(value), self.choices)
        elif least is None:
            return
        elif self.type is int:
            whole_number(name, value, least, self.option.most)
        elif isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= least:
            raise InputError(f"{name} must be a number, at least {least}, got {value!r}")


def sizes(name: str, text: str) -> int | tuple[int, int]:
    """5, or 5:30 for the least and the most."""
    if not (ends := re.fullmatch(r"\s*([+-]?[0-9]{1,18})\s*(?::\s*([0-9]{1,18})\s*)?", text)):
        raise InputError(f"`{name}` must be a whole number, or a range such as 5:30, got {quoted(text)}")
    return int(ends[1]) if ends[2] is None else (int(ends[1]), int(ends[2]))


def share(name: str, text: str) -> float:
    """3% or 0.03. Other programs spell that as 3, 30 or 1.03, so a bare number has to be below 1."""
    if not (typed := re.fullmatch(r"\s*([0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)\s*(%?)\s*", text)):
        raise InputError(f"`{name}` must be a share such as 3% or 0.03, got {quoted(text)}")
    number = Decimal(typed[1])
    if number >= 1 and not typed[2]:
        raise InputError(f"`{name}={typed[1]}` has several readings; for three in a hundred, give 3% or 0.03")
    return float(number / 100 if typed[2] else number)


def declared(options: Any) -> Iterator[Declared]:
    for field in fields(options):
        match get_args(field.type):
            case (kind, Option() as option):
                first = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
                yield Declared(field.name, first, field.default, option)


def given(options: Any, typed: Mapping[str, Any]) -> dict[str, Any]:
    """Of all that a user typed, the keywords for these options, without those that were left unset."""
    return {
        each.name: each.parsed(value)
        for each in declared(options)
        if (value := typed.get(each.name)) not in (None, []) and not (value is each.default is False)
    }


def check_options(options: Any) -> None:
    for each in declared(options):
        if (value := getattr(options, each.name)) is not each.default:
            each.check(value, each.name)
