"""Files that are no proof at all are rejected at once, in little memory."""

import gzip
import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.proofs import checking, partitions, tree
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
    "groups in groups": (
        CLAIM + (line(rule="groups", arrays=[["counts", "u4", 9]]) + bytes(36)) * 2,
        "joined already",
    ),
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


def test_an_offset_cannot_make_a_sparse_graph_dense(path):
    problem = exactml.Bisection(nx.path_graph(9000))
    claim = forging.claim_of(problem, range(4500), offset=1)
    assert "too sparse for an offset" in forging.judged(problem, [claim], path).failure


def test_nested_lists_of_parts_share_one_budget(path, monkeypatch):
    problem = exactml.Partition(np.zeros((8, 8)), 4)
    steps = [forging.claim_of(problem, [[0, 1], [2, 3], [4, 5], [6, 7]], goal=0, unit=1)]
    for m in (8, 6):  # 28 parts, and then 15
        steps += [{"rule": "prices", "arrays": {"prices": np.zeros(m, "i8")}}, {"rule": "doll"}]
    assert "still open" in forging.judged(problem, steps, path).failure
    monkeypatch.setattr(partitions, "_MOST_ENTRIES", 108 * 35)
    assert forging.judged(problem, steps, path).failure == "step 5 (doll): the list of parts is too long"


def test_a_lack_of_memory_is_a_rejection(path, monkeypatch):
    monkeypatch.setitem(tree._BOUNDS, "greedy", lambda *_: np.empty(2**60, "u1"))
    assert "not enough memory" in forging.judged(PROBLEM, CLAIM + line(rule="greedy"), path).failure


def test_a_huge_file_can_be_given_up_while_it_is_hashed(path, monkeypatch):
    monkeypatch.setattr(checking, "_PROGRESS_SECONDS", 0)
    path.write_bytes(forging.FIRST_LINE + bytes(1 << 22))
    heard = []
    assert not exactml.verify(PROBLEM, path, heard.append)
    assert len(heard) >= 16
