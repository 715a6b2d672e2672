"""Small graphs, and a form of them that does not depend on the order of the vertices."""

import numpy as np

from exactml.formats import Contents, load

PEOPLE = [
    ("Ann Lee", "José", 2.5),
    ("José", "Zoë", 1.25),
    ("Zoë", "Ann Lee", 3),
    ("Bob", "Zoë", -0.5),
    ("Bob", "Muñoz", 12.75),
]


def pairs(edges):
    return {frozenset(edge[:2]): edge[2] if edge[2:] else 1 for edge in edges}


def pairs_of(contents):
    assert np.array_equal(contents.data, contents.data.T, equal_nan=True)
    labels = contents.labels
    return pairs((labels[i], labels[j], weight) for i, j, weight in zip(*contents.edges(), strict=True))


def loaded(text, name="graph.txt", **reading):
    return load(text.encode() if isinstance(text, str) else text, name=name, **reading)


def random_contents(seed, weights="real", labels=None):
    """A graph of 5 to 80 vertices, of any density, whose last vertex is isolated."""
    rng = np.random.default_rng(seed)
    n = len(labels) if labels else int(rng.choice([5, 9, 20, 80]))
    values = {
        "real": rng.normal(size=(n, n)) * 10.0 ** rng.integers(-12, 12),
        "whole": rng.integers(1, 50, (n, n)).astype(float),
        "none": np.ones((n, n)),
    }[weights]
    present = rng.random((n, n)) < rng.choice([0.1, 0.5, 1])
    present[0, 1], present[:, -1] = True, False
    upper = np.triu(np.where(present, values, 0), 1)
    return Contents.of_matrix(
        upper + upper.T, tuple(labels or range(1, n + 1)), kind="subset", shape={"k": 3}
    )
