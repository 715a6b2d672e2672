"""The examples in docs/estimators.md."""

import doctest
import re
from pathlib import Path

from typer.testing import CliRunner

from tests.commands import app

PAGE = Path(__file__).parents[2] / "docs" / "estimators.md"


def test_the_python_examples():
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^exactml (.*)$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    assert commands
    for command in commands:
        run = CliRunner().invoke(app, command.split())
        assert run.exit_code == 0, run.output
