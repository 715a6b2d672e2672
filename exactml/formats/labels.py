"""Vertices' labels: from text, into a spreadsheet's cells, and to and from JSON."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from exactml.base.wording import quoted
from exactml.errors import InputError

_MAX_NESTING = 8  # of tuples within a label
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?|[0-9]\.[0-9]{18}e\+0[0-9]")  # 7, 7.0, or numpy.savetxt's
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_ACTIVE = re.compile(
    r"'*(\s*[=+\-@].*|[\t\r].*|[$(.]?\d[\d.,/:\-+e%) ]*|true|false"
    r"|(jan|feb|mar|march|apr|may|jun|jul|aug|sept?|oct|nov|dec)[- ]?\d+)",
    re.IGNORECASE | re.DOTALL,
)


def tidy(name: str) -> str:
    """Remove the differences between two names that cannot be seen."""
    return unicodedata.normalize("NFC", name.replace("\xa0", " ").strip().strip("\ufeff\u200b\0"))


def typed_labels(names: Sequence[str]) -> list[Hashable]:
    """Integers if every name is plainly one, and otherwise the names as typed: 007 is not 7."""
    names = list(map(tidy, names))
    if all(map(_WHOLE.fullmatch, names)):
        if "." not in "".join(names):
            return list(map(int, names))
        numbers = list(map(Decimal, names))
        if all(number == int(number) for number in numbers):
            return list(map(int, numbers))
    return [name[1:] if name.startswith("'") and _ACTIVE.fullmatch(name) else name for name in names]


def guarded(label: str) -> str:
    """Put an apostrophe before a label that a spreadsheet would not keep as text. `typed_labels` drops it."""
    return "'" + label if _ACTIVE.fullmatch(label) else label


def label_cells(labels: Iterable[Any]) -> list[Any]:
    """Labels for `as_table`. Only short integers stay numbers: a spreadsheet rounds long ones."""
    return [label if type(label) is int and abs(label) < 10**11 else str(label) for label in labels]


def plain_label(value: Any, depth: int = 0) -> Hashable:
    """A label as both Python and JSON can have it: a list becomes a tuple, and numpy's numbers Python's."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple) and depth < _MAX_NESTING:
        return tuple(plain_label(part, depth + 1) for part in value)
    raise InputError(f"a label in a file must be a string, a number or a tuple of them, got {quoted(value)}")


def plain_labels(values: Iterable[Any]) -> tuple[Hashable, ...]:
    labels = tuple(values)
    return labels if {*map(type, labels)} <= {int, str} else tuple(map(plain_label, labels))


def plain_members(members: list[Any], shape: Mapping[str, Any]) -> list[Any]:
    """A solution to a problem of this shape. Only that tells a part from a label that is a tuple."""
    if "parts" not in shape:
        return list(plain_labels(members))
    if not all(isinstance(part, list | tuple) for part in members):
        raise InputError(f"each of a partition's parts must be a list of labels, got {quoted(members)}")
    return [list(plain_labels(part)) for part in members]
