import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.solver.core.claims import Bounded
from exactml.solver.recording import recorder, steps
from tests.cases import random_problem
from tests.proofs import forging
from tests.solver.means import TACTICS

KARATE = exactml.Bisection(nx.karate_club_graph())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.proof"


def never():
    raise AssertionError("the search began")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no/a.proof", "no folder"),
        (".", "is a folder"),
        ("data.csv", "would be lost"),
        ("a.gz", "compressed"),
    ],
)
def test_a_bad_path_is_refused_before_the_search(name, message, tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n")
    with pytest.raises(exactml.InputError, match=message):
        exactml.solve(KARATE, proof=tmp_path / name, stop=never)
    assert [(it.name, it.read_text()) for it in tmp_path.iterdir()] == [("data.csv", "a,b\n")]


def test_what_can_leave_no_proof_is_refused(path):
    calls = {
        "CP-SAT": lambda: exactml.solve(KARATE, "cpsat", proof=path),
        "ranking": lambda: exactml.ranked(KARATE, 2, proof=path),
        "ties": lambda: exactml.optima(KARATE, proof=path),
        "challenge": lambda: exactml.challenge(KARATE, range(17), proof=path),
        "path of a file": lambda: exactml.solve(KARATE, proof=True),
    }
    for message, call in calls.items():
        with pytest.raises(exactml.InputError, match=message):
            call()
    assert not path.exists()


def test_a_failure_leaves_the_earlier_proof_and_nothing_else(path, monkeypatch):
    exactml.solve(KARATE, proof=path)
    earlier = path.read_bytes()
    monkeypatch.setattr(steps, "_HELD_BYTES", 0)
    monkeypatch.setattr(recorder, "packed", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        exactml.solve(KARATE, proof=path, tactics=TACTICS["branching"])
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == earlier


def test_evidence_waits_on_disk_and_only_what_is_needed_is_written(path, monkeypatch):
    problem, heard = exactml.Bisection(random_problem("integers", 30, np.random.default_rng(0)).weights), []
    options = {"threads": 1, "local_search": False, "tactics": TACTICS["fixing"], "proof": path}
    exactml.solve(problem, on_claim=heard.append, **options)
    content, written = path.read_bytes(), forging.read(path)
    leaves = [step for step in written if step["rule"] == "ellipsoid" and "fixings" not in step["arrays"]]
    assert 0 < len(leaves) < sum(isinstance(claim, Bounded) for claim in heard)

    monkeypatch.setattr(steps, "_HELD_BYTES", 250)
    loads, load = [], steps.pickle.load
    monkeypatch.setattr(steps.pickle, "load", lambda file: loads.append(1) or load(file))
    exactml.solve(problem, **options)
    assert path.read_bytes() == content and len(loads) > len(leaves) / 2
