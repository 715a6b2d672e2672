"""Pajek .net files.

networkx's reader would misread them without a word: it takes an adjacency list for weighted edges, drops a
weight that it cannot parse, and merges vertices that share a label.
"""

import re

import numpy as np

from exactml.errors import InputError, check_size
from exactml.formats.assemble import from_edges, from_matrix, typed_labels
from exactml.formats.cells import to_number
from exactml.formats.contents import Contents
from exactml.formats.source import Source
from exactml.formats.text import quoted

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SECTIONS = ("*network", "*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_STYLES = ("c", "l", "p", "w", "s", "a")  # may follow an edge's ends in place of a weight


def read_pajek(source: Source) -> Contents:
    names: list[str] = []
    edges: list[tuple[int, int, float, int]] = []
    entries: list[float] = []
    section, directed = "", False

    def vertex(word: str) -> int:
        if not (word.isdecimal() and len(word) < 10 and 1 <= int(word) <= len(names)):
            raise InputError(f"*Vertices allows vertices from 1 to {len(names)}, got {quoted(word)}")
        return int(word) - 1

    for number, line in enumerate(source.text.split("\n"), 1):
        words = [inside or bare for inside, bare in _WORD.findall(line)]
        if not words or words[0].startswith("%"):
            continue
        try:
            if words[0].startswith("*"):
                section = words[0].lower()
                if section not in _SECTIONS or (section == "*vertices" and names):
                    raise InputError(f"{quoted(words[0])} is not part of a single network")
                if section == "*vertices":
                    if not re.fullmatch(r"\d{1,18}", "".join(words[1:2])):
                        raise InputError("*Vertices must be followed by their number")
                    check_size(n := int(words[1]))
                    names = [str(index + 1) for index in range(n)]
            elif section == "*vertices":
                names[vertex(words[0])] = words[1] if words[1:] else words[0]
            elif section == "*matrix":
                entries += [to_number(word, None) for word in words]
            elif section.endswith("list"):
                edges += [(vertex(words[0]), vertex(word), 1.0, number) for word in words[1:]]
            elif section in ("*edges", "*arcs") and words[1:]:
                weight = to_number(words[2], None) if words[2:] and words[2] not in _STYLES else 1.0
                edges.append((vertex(words[0]), vertex(words[1]), weight, number))
            else:
                raise InputError(f"{quoted(line)} is neither a vertex nor an edge")
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        directed |= section.startswith("*arcs") and not words[0].startswith("*")

    labels, n = tuple(typed_labels(names)), len(names)
    if len(set(labels)) < n:
        source.notes.append("labels repeat, so they are set aside")
        labels = tuple(range(1, n + 1))
    if section in _SECTIONS[:2]:
        raise InputError("the file ends before its *Edges, *Arcs or *Matrix")
    if entries or section == "*matrix":
        if edges or len(entries) != n * n:
            raise InputError(f"*Matrix must be the only list of edges, and hold {n} × {n} numbers")
        return Contents(from_matrix(source, np.reshape(entries, (n, n)), labels), labels, "Pajek")
    table = np.reshape(edges, (-1, 4))
    tails, heads, _, lines = table.T
    ends = (tails.astype(int), heads.astype(int))
    data = from_edges(source, labels, ends, table[:, 2], lambda edge: int(lines[edge]), directed)
    return Contents(data, labels, "Pajek")
