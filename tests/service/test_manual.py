import re
import shutil
import subprocess
from pathlib import Path

import pytest

import exactml
from tests.service.running import EDGES

PAGE = (Path(__file__).parents[2] / "docs" / "service.md").read_text("utf-8")


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_the_examples_in_the_manual_work(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("friends.csv").write_bytes(EDGES)
    page = PAGE.replace("localhost:8000", server.url.removeprefix("http://"))
    page = page.replace("~/.local/share/exactml", str(server.data))
    page = page.replace("-o planted.proof", "--retry 60 --retry-delay 5 --retry-all-errors -o planted.proof")
    calls = re.findall(r"^(?:id=\$\(|sed .*\| )?curl .*", page, re.MULTILINE)
    strict = "set -e; curl() { command curl --fail --silent --noproxy '*' \"$@\"; }"
    replies = subprocess.check_output(["sh", "-c", "\n".join([strict, *calls])], text=True)
    assert len(replies.splitlines()) == len(calls) - 4 > 5  # two are saved, and two are piped
    assert exactml.verify(exactml.read("planted.json").problem, "planted.proof").status == "optimal"

    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["result"].members == names["ranking"][0].members == names["mle"].members
    assert names["found"].model.n == 100


@pytest.mark.parametrize(
    ("language", "command", "printed"),
    [("js", ["node", "--input-type=module"], "optimal 7"), ("r", ["Rscript", "-"], "cyl disp")],
)
def test_the_examples_in_other_languages_work(server, language, command, printed):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    code = re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1].replace(
        "http://127.0.0.1:8000", server.url
    )
    code = code.replace("solve?", "solve?time_limit=inf&").replace("list(", 'list(time_limit = "inf", ')
    run = subprocess.run(command, input=code, capture_output=True, text=True)
    if "there is no package called" in run.stderr:
        pytest.skip("needs httr and jsonlite")
    assert printed in run.stdout, run.stderr
