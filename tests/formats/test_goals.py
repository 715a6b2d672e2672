"""Ranges, maximum cuts and partitions, from what users type to instance files and back."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml import Bisection, InputError, Instance, MaxCut, Partition, Subset
from exactml.formats import load
from exactml.formats.answers import most_solutions
from exactml.formats.request import Request
from exactml.problems.results import BestKnown
from tests.formats.examples import loaded

PATH = "".join(f"{at} {at + 1}\n" for at in range(199)).encode()
GRID = nx.grid_2d_graph(2, 4)  # its labels are tuples, which JSON spells as it does parts
PROBLEMS = [
    Subset(GRID, (2, 5), include=[(0, 0)]),
    Bisection(GRID, imbalance=0.25),
    MaxCut(GRID),
    MaxCut(GRID, 3),
    Partition(GRID, 3),
    Partition(GRID, 4, imbalance=0.5),
]


def posed(data=PATH, **typed):
    return Request.of(typed).contents(data)


def some_solution(problem):
    mask = problem.any_solution(np.random.default_rng(0))
    return problem.members(problem.oriented(mask)) if not problem.include else list(GRID)[:3]


@pytest.mark.parametrize(
    ("typed", "family", "shape"),
    [
        ({"k": "7"}, "subset", {"k": 7}),
        ({"k": "5:30"}, "subset", {"k": (5, 30)}),
        ({"k": "5:5"}, "subset", {"k": 5}),
        ({"k": "5:30", "bisection": True}, "bisection", {"k": (5, 30)}),
        ({"imbalance": "3%"}, "bisection", {"k": (97, 103)}),
        ({"imbalance": "0.03", "bisection": True}, "bisection", {"k": (97, 103)}),
        ({"imbalance": "7 %"}, "bisection", {"k": (93, 107)}),
        ({"max_cut": True}, "max-cut", {"k": (0, 200)}),
        ({"max_cut": True, "imbalance": "0"}, "max-cut", {"k": 100}),
        ({"max_cut": True, "k": "0"}, "max-cut", {"k": 0}),
        ({"parts": 3}, "partition", {"parts": 3}),
        ({"parts": 3, "imbalance": "1.1%"}, "partition", {"parts": 3, "imbalance": 0.011}),
    ],
)
def test_what_is_typed_poses_its_problem(typed, family, shape):
    problem = posed(**typed).instance().problem
    assert (problem.family, problem.shape) == (family, shape)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({}, "does not say what to find.*exactml fit"),
        *(({"k": text}, "a range such as 5:30") for text in ("5-30", "5:", "2.5", "5:30:2", "")),
        ({"k": "30:5"}, "is empty"),
        ({"k": "5:300"}, "between 0 and 200"),
        *(({"imbalance": text}, "give 3% or 0.03") for text in ("3", "1", "1.03", "30")),
        *(({"imbalance": text}, "must be a share") for text in ("-1%", "nan", "3%%", "0,03")),
        ({"k": "0", "imbalance": "0"}, "both set the sizes"),
        ({"max_cut": True, "bisection": True}, "imbalance=0"),
        *(
            ({"parts": 3, name: value}, f"`parts` does not go with `{name}`")
            for name, value in {"k": "4", "bisection": True, "max_cut": True, "include": ["1"]}.items()
        ),
        ({"model": "bernoulli-sbm", "max_cut": True}, "poses its own problem"),
        ({"model": "bernoulli-sbm", "imbalance": "3%"}, "exactml fit"),
        ({"model": "planted-clique", "k": "3:9"}, "exactml fit"),
        ({"model": "bernoulli-subgraph"}, "needs k.*exactml fit"),
        ({"model": "planted-clique", "parts": 3}, "does not take parts"),
        ({"parts": 3, "diagonal": True}, "cannot use the diagonal"),
    ],
)
def test_what_makes_no_sense_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        posed(PATH + b"0 0\n", **typed).instance()


def test_a_rudy_file_is_a_maximum_cut_with_its_isolated_vertices():
    problem = exactml.read(b"6 4 \n1 2 1\n2 3 -1\n1 3 1\n3 4 5\n", max_cut=True).problem
    assert (type(problem), problem.n, problem.objective([1, 4])) == (MaxCut, 6, 7)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_a_problem_survives_with_all_that_is_known_of_it(tmp_path, problem, suffix):
    members, path = some_solution(problem), tmp_path / f"a{suffix}"
    objective = problem.objective(members)
    for bound in (objective, objective + problem.sense):
        instance = Instance.of(problem, planted=members).with_result(BestKnown(members, objective, bound))
        exactml.write(instance, path)
        read = exactml.read(path)
        assert (type(read.problem), read.problem.shape) == (type(problem), problem.shape)
        assert (read.planted, read.seal) == (members, instance.seal)
        assert (read.optimum or read.best_known) == (instance.optimum or instance.best_known) is not None


@pytest.mark.parametrize(
    ("problem", "version"),
    [(Subset(GRID, (3, 3)), 1), (Bisection(GRID, imbalance=0), 1), *((it, 3) for it in PROBLEMS)],
)
def test_only_a_file_that_needs_it_has_the_new_version(tmp_path, problem, version):
    exactml.write(Instance.of(problem), path := tmp_path / "a.json")
    assert json.loads(path.read_bytes())["version"] == version


@pytest.mark.parametrize(
    ("problem", "same", "other"),
    [
        (Bisection(GRID, imbalance=0.25), {"imbalance": 0.3}, {"imbalance": 0.5}),
        (MaxCut(GRID, 3), {"max_cut": True}, {"imbalance": 0}),
        (Partition(GRID, 3), {"parts": 3}, {"imbalance": 0.5}),
    ],
)
def test_the_same_problem_keeps_its_optimum_and_an_imbalance_its_family(tmp_path, problem, same, other):
    members = some_solution(problem)
    known = BestKnown(members, problem.objective(members), problem.objective(members))
    exactml.write(Instance.of(problem).with_result(known), path := tmp_path / "a.json")
    assert exactml.read(path, **same).optimum is not None
    changed = exactml.read(path, **other)
    assert (changed.optimum, type(changed.problem)) == (None, type(problem))


def test_a_seal_does_not_fit_other_sizes(tmp_path):
    for problem, shape in (
        (Subset(GRID, (2, 5)), {"k": (2, 6)}),
        (PROBLEMS[-1], {"parts": 4, "imbalance": 1}),
    ):
        members = some_solution(problem)
        known = BestKnown(members, problem.objective(members), problem.objective(members))
        exactml.write(Instance.of(problem).with_result(known), path := tmp_path / "a.json")
        assert replace(load(path), shape=shape).instance().optimum is None


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"problem": {"type": "subset", "parts": 3}}, "a subset cannot be posed by parts"),
        ({"problem": {"type": "partition", "parts": 2, "k": 2}}, "cannot be posed by k and parts"),
        ({"problem": {"type": "partition"}}, "does not say what to find"),
        ({"problem": {"type": "partition", "parts": 2, "include": [0]}}, "do not apply to a partition"),
        ({"problem": {"type": "partition", "parts": 2}, "planted": [0, 1]}, "must be a list of labels"),
        ({"problem": {"type": "subset", "k": [1, 2, 3]}}, "length 2"),
    ],
)
def test_a_bad_problem_in_a_file_is_refused(document, message):
    document = {"format": "exactml", "version": 3, "n": 4, "data": {"edges": []}} | document
    with pytest.raises(InputError, match=message):
        loaded(json.dumps(document)).instance()


@pytest.mark.parametrize(
    ("typed", "structure", "shape", "version"),
    [
        ({}, "two-communities", {"k": 100}, 1),
        ({"k": "100"}, "two-communities", {"k": 100}, 1),
        ({"k": "60"}, "two-communities", {"k": 60}, 3),
        ({"parts": 4}, "communities", {"parts": 4}, 3),
    ],
)
def test_sizes_go_to_the_model_and_outlast_a_change_of_p(tmp_path, typed, structure, shape, version):
    model = posed(model="bernoulli-sbm", p=0.5, **typed).instance().model
    assert (model.structure, model.shape) == (structure, shape)
    exactml.write(sample := model.sample(0), path := tmp_path / "a.json")
    assert json.loads(path.read_bytes())["version"] == version
    assert exactml.read(path).model == model
    other = posed(path, model="bernoulli-sbm", p=0.7).instance()
    assert (other.model.inside.p, other.problem.shape, other.planted) == (0.7, shape, sample.planted)


def test_a_saved_model_takes_other_sizes_but_no_range(tmp_path):
    exactml.write(posed(model="bernoulli-sbm", p=0.5).instance(), path := tmp_path / "a.json")
    assert exactml.read(path, parts=5).model.parts == 5
    assert exactml.read(path, bisection=True, k=7).model.k == 7
    for asked in ({"k": (5, 9)}, {"max_cut": True}, {"imbalance": 0.03}):
        with pytest.raises(InputError, match="model=none"):
            exactml.read(path, **asked)
        assert posed(path, model="none", **asked).instance().model is None


def test_a_format_with_one_size_refuses_a_range(tmp_path):
    with pytest.raises(InputError, match="one size of a subset"):
        exactml.write(Instance.of(Subset(GRID, (2, 3))), tmp_path / "a.dat")


def test_a_range_has_the_solutions_of_all_its_sizes():
    assert most_solutions(Subset(GRID, (0, 2)), 100) == 1 + 8 + 28
    assert most_solutions(Subset(GRID, (0, 2), include=[(0, 0)]), 100) == 1 + 7
    assert most_solutions(Subset(GRID, (0, 8)), 100) == 100


@pytest.mark.parametrize("text", [",a,b\na,1,0.5\nb,0.5,2\n", "a,a,1\na,b,0.5\nb,b,2\n"])
def test_a_diagonal_that_is_set_aside_can_still_be_seen(text):
    assert (loaded(text).diagonal.tolist(), loaded(text).unused_diagonal.tolist()) == ([0, 0], [1, 2])
    assert loaded(text, diagonal=True).unused_diagonal is None


@pytest.mark.parametrize(
    ("goal", "shape"),
    [
        ({"k": np.int64(3)}, {"k": 3}),
        ({"k": np.int64(3), "bisection": np.True_}, {"k": 3}),
        ({"parts": np.int32(4)}, {"parts": 4}),
        ({"imbalance": np.float64(0.03)}, {"k": (97, 103)}),
    ],
)
def test_numpys_numbers_pose_a_problem(goal, shape):
    assert json.dumps(exactml.read(PATH, **goal).problem.shape) == json.dumps(shape)


def test_an_instance_needs_a_problem():
    with pytest.raises(InputError, match="got Graph"):
        Instance.of(GRID, planted=[(0, 0)])
