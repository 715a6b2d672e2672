"""Files that are no proof at all are rejected at once, in little memory."""

import gzip
import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import exactml
from tests.proofs import forging

PROBLEM = exactml.Bisection(nx.karate_club_graph())
CLAIM = forging.encoded([forging.claim_of(PROBLEM, range(17), goal=0, optimal=0)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.proof"


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


def test_any_flipped_bit_or_lost_end(path):
    exactml.solve(PROBLEM, proof=path)
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [*range(0, 60, 3), *rng.integers(len(content), size=20), len(content) - 1]:
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :],
        ):
            path.write_bytes(damaged)
            verdict = exactml.verify(PROBLEM, path)
            assert not verdict and verdict.objective is None
            assert place < 16 or verdict.failure == "it is damaged or cut short"


@pytest.mark.parametrize(
    ("content", "failure"),
    [
        (b"", "not a proof"),
        (b"PK\x03\x04" + bytes(100), "not a proof"),
        (b"exactml proof 2\n" + bytes(100), "version"),
        (forging.sealed(b"not gzip"), "cannot be decoded"),
        (forging.sealed(gzip.compress(CLAIM)[:-30]), "cannot be decoded"),
    ],
)
def test_foreign_files(content, failure, path):
    path.write_bytes(content)
    assert failure in exactml.verify(PROBLEM, path).failure


HOSTILE = {
    "zeros": (b"", "cannot be decoded"),
    "nesting": (b"[" * 4000 + b"\n", "cannot be decoded"),
    "a list": (b"[]\n", "not a line of JSON"),
    "no claim": (line(rule="doll"), "begin with a claim"),
    "control characters": (CLAIM + line(rule="\x1b[2J"), "names no rule"),
    "unknown rule": (CLAIM + line(rule="trust"), "no such rule"),
    "huge array": (CLAIM + line(rule="ellipsoid", arrays=[["diagonal", "f8", 10**12]]), "type or length"),
    "negative length": (CLAIM + line(rule="groups", arrays=[["counts", "u4", -1]]), "type or length"),
    "objects": (CLAIM + line(rule="ellipsoid", arrays=[["diagonal", "O", 34]]), "type or length"),
    "huge groups": (
        CLAIM + line(rule="groups", arrays=[["counts", "u4", 1]]) + b"\xff" * 4,
        "too many edges",
    ),
    "NaN": (CLAIM + line(rule="ellipsoid", arrays=[["diagonal", "f8", 34]]) + b"\xff" * 272, "not in range"),
    "no such vertex": (CLAIM + line(rule="branch", vertex=34), "vertex is not from 0 to 33"),
    "stray array": (CLAIM + line(rule="branch", arrays=[["x", "u1", 10**12]]), "does not take"),
    "endless": (
        CLAIM + (line(rule="balls", radius=34, arrays=[["reference", "u1", 34]]) + bytes(34)) * 999,
        "too deep",
    ),
    "sequel": (CLAIM.replace(b'"goal": 0', b'"goal": 1') + line(rule="flow"), "goes on after the proof"),
}


@pytest.fixture(scope="module")
def bomb():
    return gzip.compress(bytes(1 << 24)) * 64


@pytest.mark.parametrize("name", HOSTILE)
def test_a_gigabyte_behind_a_bad_step_is_never_unpacked(name, bomb, path):
    content, failure = HOSTILE[name]
    path.write_bytes(forging.sealed(gzip.compress(content) + bomb))
    exactml.verify(PROBLEM, path)  # so that loading a kernel is not measured
    tracemalloc.start()
    try:
        assert failure in exactml.verify(PROBLEM, path).failure
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


def test_a_proof_that_cannot_be_opened_is_bad_input(tmp_path):
    for path in (tmp_path / "none.proof", tmp_path, None):
        with pytest.raises(exactml.InputError, match="cannot read"):
            exactml.verify(PROBLEM, path)
