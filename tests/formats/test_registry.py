"""What holds for every entry of the registry."""

import subprocess
import sys

import numpy as np
import pytest

from exactml import InputError
from exactml.errors import TooLarge
from exactml.formats import load, write
from exactml.formats.registry import FORMATS, WRITERS
from tests.formats.examples import loaded, random_contents


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_holds_what_its_entry_says_within_the_limit_on_vertices(tmp_path, name):
    contents = random_contents(0, "none", list("abcdefghi"))
    lost = write(contents, path := tmp_path / "a", format=name)
    again = load(path, format=name, max_vertices=9)
    assert np.array_equal(again.data, contents.data)
    first = WRITERS[name].first_id
    assert again.labels == (contents.labels if first is None else tuple(range(first, first + 9)))
    assert ("labels" in lost, "problem" in lost) == (first is not None, not again.shape)
    with pytest.raises(TooLarge, match="9 vertices is more than the limit of 8"):
        load(path, format=name, max_vertices=8)


@pytest.mark.parametrize("name", FORMATS)
def test_every_reader_refuses_what_is_no_graph(name):
    with pytest.raises(InputError):
        loaded(bytes(16), format=name)


def test_the_limit_on_vertices_cannot_be_raised():
    with pytest.raises(TooLarge, match="limit of 5,000,000"):
        loaded("p edge 6000000 0\n", max_vertices=10**7)


def test_the_options_for_reading_load_without_numpy():
    code = "import sys, exactml.formats.reading; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
