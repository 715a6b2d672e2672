import re
from pathlib import Path

import pytest

import exactml

ROOT = Path(__file__).parent.parent
FILES = sorted(path for path in (ROOT / "instances").iterdir() if path.suffix in (".json", ".npz"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_stored_optimum_is_proven_again_without_heuristics(path):
    instance = exactml.read(path)
    result = exactml.solve(instance.problem, local_search=False, threads=1)
    assert (result.status, result.objective) == ("optimal", instance.optimum.objective)


def test_the_collection_stays_small():
    assert len(FILES) >= 30
    assert sum(path.stat().st_size for path in FILES) < 3e6


@pytest.mark.parametrize("page", ["README.md", "docs/solving.md"])
def test_the_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert any("assert" in block for block in blocks)
    exec("\n".join(blocks), {})
