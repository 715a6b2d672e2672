import subprocess
import sys
from functools import partial

import pytest

from exactml import InputError
from exactml.experiments.functions import UserFunction

SOURCE = """
import functools, numpy as np
STEPS, NAMES, TABLE = 3, {"a", "b", "c"}, np.arange(4)
def helper(x): return [x + STEPS for _ in NAMES], TABLE, helper
def unused(): return 10
def plain(problem, scale=2): return helper(scale)
class Search:
    def __init__(self): self.depth = 7
    def __call__(self, problem): return plain(self.depth)
search = Search()
cached = functools.cache(plain)
"""


@pytest.mark.parametrize("name", ["plain", "search", "cached"])
def test_a_fingerprint_follows_what_the_function_uses(name, tmp_path):
    def fingerprint(text):
        (tmp_path / "mine.py").write_text(text)
        return UserFunction.of(f"{tmp_path}/mine.py:{name}").fingerprint()

    first = fingerprint(SOURCE)
    assert fingerprint("# moved down\n" + SOURCE.replace("return 10", "return 11")) == first
    edits = [
        ("= 3,", "= 4,"),
        ("x + ", "x - "),
        ("scale=2", "scale=5"),
        ("arange(4)", "arange(5)"),
        ('"c"', '"d"'),
    ]
    for edit in edits + [("= 7", "= 8")] * (name == "search"):
        assert fingerprint(SOURCE.replace(*edit)) != first, edit


def test_a_fingerprint_is_the_same_in_another_process(tmp_path):
    (tmp_path / "other.py").write_text(SOURCE)
    script = (
        "from exactml.experiments.functions import *; print(UserFunction.of('other:search').fingerprint())"
    )
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == UserFunction.of(f"{tmp_path}/other.py:search").fingerprint()
    assert len({UserFunction.of(partial(round, ndigits=digits)).fingerprint() for digits in (1, 2, 2)}) == 2


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        ("absent.py:f", "", "cannot read absent.py"),
        ("no_such_module:f", "", "No module named"),
        ("h.py:g", "f = 1", "no attribute 'g'"),
        ("h.py:f", "f = 1", "f is not a function"),
        ("h.py:f", "def f(:", "SyntaxError"),
        ("h.py:f", "\nraise SystemExit(3)", r"SystemExit: 3 \(h.py, line 2\)"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_bad_input(spec, text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "h.py").write_text(text)
    with pytest.raises(InputError, match=message):
        UserFunction.of(spec)
