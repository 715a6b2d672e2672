"""Branching loses no solution: not while it runs, not when memory is short, and not when it is moved."""

import pickle
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from exactml.solver.core.schedule import finish
from exactml.solver.search.bounding import Bounding
from exactml.solver.search.node import Node
from exactml.solver.search.tree import Tree
from tests.solver.means import DENSE_TACTICS, TACTICS, collecting, world


def assert_lists_all(tree, state, selection, chosen, values):
    for _ in tree.search():
        assert all(selection.value(row) <= state.bound for row in state.best.missed(chosen, values))
    assert not state.best.missed(chosen, values)


@pytest.mark.parametrize("tactics", DENSE_TACTICS)
def test_a_tree_lists_all_that_reaches_the_target_and_its_bound_holds_throughout(tactics):
    for seed in range(6):
        _, selection, chosen, values, target = world(seed, m=13, ranged=seed > 3)
        state = collecting(selection.m, target, seed=seed, tactics=TACTICS[tactics])
        root = Bounding(Node(selection, state))
        finish(root.presolve())
        assert_lists_all(Tree(root), state, selection, chosen, values)


def test_a_tree_with_no_room_for_open_nodes_goes_depth_first():
    _, selection, chosen, values, _ = world(3, m=12)
    state = collecting(selection.m, np.sort(values)[-15], tactics=replace(TACTICS["branching"], open_bytes=0))
    assert_lists_all(Tree(Bounding(Node(selection, state))), state, selection, chosen, values)
    assert state.nodes > 15


@pytest.mark.parametrize("tactics", ["branching", "products"])
@pytest.mark.parametrize("seed", range(4))
def test_a_search_goes_on_from_its_pickled_records_wherever_it_was_cut_short(tactics, seed):
    _, selection, chosen, values, _ = world(seed, m=12)
    state = collecting(selection.m, np.sort(values)[-15], tactics=TACTICS[tactics])
    records, restarts = None, 0
    while records != []:
        tree = Tree(Bounding(Node(selection, state)), records)
        list(islice(tree.search(), 50 + 20 * restarts))
        records, restarts = pickle.loads(pickle.dumps(tree.frontier.records())), restarts + 1
    assert restarts > 2
    assert not state.best.missed(chosen, values)


@pytest.mark.parametrize("seed", range(8))
def test_records_without_their_warm_starts_lose_nothing(seed):
    """Each node then takes its own smaller side, which is not always the root's."""
    _, selection, chosen, values, _ = world(seed, m=10, least_k=5)
    state = collecting(selection.m, np.sort(values)[-15], tactics=TACTICS["branching"])
    records, complemented = None, 0
    while records != []:
        tree = Tree(Bounding(Node(selection, state)), records)
        for _ in tree.search():
            if any(record.iterate for record in tree.frontier.records()):
                break
        records = [record._replace(iterate=None) for record in tree.frontier.records()]
        complemented += sum(record.complemented for record in records)
    assert complemented
    assert not state.best.missed(chosen, values)
