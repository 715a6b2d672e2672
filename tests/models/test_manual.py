"""What docs/statistics.md shows can be run."""

import doctest
from pathlib import Path

from typer.testing import CliRunner

from tests.commands import app

TEXT = (Path(__file__).parents[2] / "docs" / "statistics.md").read_text("utf-8")


def test_python_prints_what_is_shown():
    examples = doctest.DocTestParser().get_doctest(TEXT, {}, "statistics.md", None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0 == outcome.failed


def test_every_command_succeeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line.split()[1:] for line in TEXT.splitlines() if line.startswith("exactml ")]
    assert {CliRunner().invoke(app, words).exit_code for words in lines} == {0}
