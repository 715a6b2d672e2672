import json
import signal
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

from exactml import Bernoulli, TwoCommunities, posterior
from exactml.estimators import sampling, tempering
from tests.commands import app

GRAPH = nx.relabel_nodes(nx.barbell_graph(4, 1), dict(enumerate(["a", "b", "c", "d", "$x^$", *"fghi"])))
MODEL = "--model bernoulli-sbm --p 0.8 --q 0.1"


@pytest.fixture
def exact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_graphml(GRAPH, "g.graphml")
    return posterior(TwoCommunities(9, Bernoulli(0.8), Bernoulli(0.1)), GRAPH, reference="i").marginals


def run(flags, status=0):
    done = CliRunner().invoke(app, f"posterior g.graphml {flags}".split())
    assert done.exit_code == status, (done.output, done.exception)
    return done


def test_every_output_has_the_probabilities(exact):
    flags = f"{MODEL} --reference i"
    text = run(f"{flags} --plot p.svg").stdout
    assert "Exact, from all 126 sets." in text and "being on the side of vertex i" in text
    assert ["$x^$", "0.5000"] in [line.split() for line in text.splitlines()]
    record = json.loads(run(f"{flags} --json").stdout)
    assert {row["vertex"]: row["probability"] for row in record["marginals"]} == pytest.approx(exact)
    for name, read in (("p.csv", pd.read_csv), ("p.xlsx", pd.read_excel), ("p.csv", pd.read_csv)):
        run(f"{flags} -o {name}")
        table = read(name).set_index("vertex")
        assert table.probability.to_dict() == pytest.approx(exact) and set(table.status) == {"exact"}
    run(f"{flags} -o p.graphml")
    assert dict(nx.read_graphml("p.graphml").nodes(data="probability")) == pytest.approx(exact)


def test_a_sampled_result_says_so(exact):
    record = json.loads(run(f"{MODEL} --reference i --method sampled --json").stdout)
    assert record["status"] == "converged" and record["summary"].startswith("Sampled, not exact")
    assert {row["vertex"]: row["probability"] for row in record["marginals"]} == pytest.approx(
        exact, abs=0.02
    )


def test_an_unconverged_result_says_so_everywhere(exact):
    for _ in range(2):  # the second run replaces the first's file
        assert "NOT CONVERGED" in run(f"{MODEL} --time-limit 0 -o p.json", status=3).stdout
    run(f"{MODEL} --time-limit 0 -o p.csv", status=3)
    assert set(pd.read_csv("p.csv").status) == {"unconverged"}


@pytest.mark.parametrize("start", ["a,b,c,d", "answer.json"])
def test_one_run_begins_at_the_start(exact, monkeypatch, start):
    Path("answer.json").write_text(json.dumps({"members": list("abcd")}))
    build, starts = tempering.Ladder.__init__, []

    def watched(ladder, target, rng, start):
        starts.append(start)
        build(ladder, target, rng, start)

    monkeypatch.setattr(tempering.Ladder, "__init__", watched)
    monkeypatch.setattr(sampling, "message_passing", None)
    run(f"{MODEL} --start {start} --time-limit 0", status=3)
    assert [mask.tolist() for mask in starts if mask is not None] == [[True] * 4 + [False] * 5]


def test_ctrl_c_saves_what_there_is(exact, monkeypatch):
    start = tempering.Ladder.__init__
    pressed = []

    def interrupted(*arguments):
        if not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))
        start(*arguments)

    monkeypatch.setattr(tempering.Ladder, "__init__", interrupted)
    assert "was interrupted" in run(f"{MODEL} --method sampled -o p.csv", status=130).stdout
    assert set(pd.read_csv("p.csv").status) == {"interrupted"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs a model: give --model"),
        (f"{MODEL} --reference z", "'z', which is not a vertex"),
        (f"{MODEL} --reference a,b", "must name one vertex"),
        (f"{MODEL} --start a,b", "start has 2 vertices"),
        (f"{MODEL} --include a", "do not apply to a posterior"),
        (f"{MODEL} --parts 3", "does not apply to a partition"),
        (f"{MODEL} --method exact --max-sets 100", "would enumerate"),
        (f"{MODEL} -o g.graphml", "g.graphml"),
    ],
)
def test_refusals(exact, flags, message):
    assert message in run(flags, status=2).stderr
