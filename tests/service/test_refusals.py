import gzip
import select
import socket
from contextlib import ExitStack

import httpx
import pytest
from typer.testing import CliRunner

import exactml
from exactml.service.tokens import own_token
from tests.commands import app
from tests.service.running import EDGES, PATIENCE, Server, easy, until

TOKEN = "a-token-for-these-tests"
TOO_MANY = b'{"format": "exactml", "version": 1, "n": 301, "data": {"edges": []}}'


@pytest.mark.parametrize("route", ["solve", "jobs"])
@pytest.mark.parametrize(
    ("content", "query", "status", "cause"),
    [
        (b"", {"k": 2}, 422, "empty"),
        (b'{"format": "exactml"', {}, 422, "not readable as an instance"),
        (EDGES, {}, 422, "does not say what to find"),
        (EDGES, {"mean_in": 1}, 422, "mean_in describes a model, so it needs model=NAME"),
        (EDGES, {"bisection": True, "model": "planted-clique"}, 422, "bisection=true needs a model of two"),
        (EDGES, {"k": 2, "max_vertices": 10_000}, 422, "no parameter max_vertices"),
        (EDGES, {"k": 9}, 422, "k must be between 0 and 4"),
        (EDGES, {"k": "two"}, 422, "k must be a whole number, or a range"),
        (EDGES, {"k": 2, "start": "Ann,Eve"}, 422, "'Eve', which is not a vertex"),
        (b"Ann,Eve\n" + EDGES, {"k": 2, "first_line": "start"}, 422, "'Eve', which is not a vertex"),
        (b"\xff\n" + EDGES, {"k": 2, "first_line": "start"}, 422, "a first line with the start"),
        (EDGES, {"k": 2, "time-limit": 1}, 422, "no parameter time-limit; write _ for -"),
        (EDGES, {"k": 2, "time_limit": 3001}, 422, "more than this server's 3000 s"),
        (EDGES, {"k": 2, "time_limit": "nan"}, 422, "time_limit should be"),
        (EDGES, {"k": 2, "output": "answer.json"}, 422, "no parameter output"),
        (EDGES, {"k": 2, "max_bytes": 10**9}, 422, "no parameter max_bytes"),
        (EDGES, {"k": 2, "encoding": "os.path"}, 422, "the name of an encoding"),
        (rb"a \ud800", {"k": 1, "encoding": "unicode_escape"}, 422, "surrogates not allowed"),
        (b"1 2\n" * 300_000, {"k": 2}, 413, "is more than the limit of 1 MiB"),
        (gzip.compress(b"1 2\n" * 300_000), {"k": 2}, 413, "expands to more than the limit of 1 MiB"),
        (TOO_MANY, {"k": 2}, 413, "301 vertices is more than the limit of 300"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(server, route, content, query, status, cause):
    response = server.post(route, content, **query)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    "opening",
    [
        b"Content-Length: 2000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + (b"10000\r\n" + b"1" * 0x10000 + b"\r\n") * 17,
    ],
    ids=["stated", "streamed"],
)
def test_a_large_body_is_refused_before_it_ends(server, opening):
    with server.connect() as connection:
        connection.sendall(b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\n" + opening)
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_bodies_together_may_fill_only_so_much_memory(server):
    opening = b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1040000\r\n\r\n"
    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(5)]
        for connection in connections:
            connection.sendall(opening + b"1" * 1_000_000)
        refused, _, _ = select.select(connections, [], [], PATIENCE)
        assert refused[0].recv(12) == b"HTTP/1.1 429"
    until(lambda: server.post("solve", b" " * 1_000_000).status_code == 422)


def test_other_refusals(server):
    assert server.get("sample", model="gaussian-sbm", n=9, mean_out=1e18, signal=1).status_code == 422
    assert server.get("sample", model="gaussian-sbm", n=301, signal=1).status_code == 413
    assert server.http.post("/v1/solve?k=2", files={"file": EDGES}).status_code == 415
    assert server.post("solve", EDGES, {"Content-Encoding": "br"}, k=2).status_code == 415
    assert server.post("solve", gzip.compress(EDGES), {"Content-Encoding": "gzip"}, k=2).status_code == 200
    assert "members has 1 vertices" in server.post("score", EDGES, k=2, members="Ann").json()["detail"]
    assert server.get("jobs/' OR 1=1 --").status_code == server.http.delete("/v1/jobs/0").status_code == 404


def test_a_page_on_another_origin_is_refused(server):
    for headers in (
        {"Origin": "http://page.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "page.example", "Origin": "http://page.example"},
    ):
        assert server.post("solve", EDGES, headers, k=2).status_code == 403, headers
        assert server.http.get("/v1/jobs", headers=headers).status_code == 403, headers
    assert server.post(
        "solve", EDGES, {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}, k=2
    ).is_success
    for destination, status in (("document", 200), ("iframe", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        assert server.http.get("/docs", headers=headers).status_code == status


def test_an_id_is_the_key_to_its_job_and_only_the_token_lists_ids(server):
    first, second = (server.submit(easy()) for _ in range(2))
    assert first != second
    assert server.finished(first)["id"] == first
    assert first not in server.get(f"jobs/{second}").text
    assert server.get(f"jobs/{first[:-1]}").status_code == 404
    assert server.listed()[:2] == [second, first]
    for given in (None, "Bearer", f"Bearer {first}"):
        refused = server.http.get("/v1/jobs", headers=given and {"Authorization": given})
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "exactml.token" in refused.json()["detail"]


def test_the_servers_own_token_lasts_while_it_is_private(tmp_path):
    path, tokens = tmp_path / "exactml.token", [own_token(tmp_path)]
    assert own_token(tmp_path) == tokens[0]
    for spoil in (lambda: path.chmod(0o640), lambda: path.write_text(""), path.unlink):
        spoil()
        tokens.append(own_token(tmp_path))
        assert (path.read_text().strip(), path.stat().st_mode & 0o777) == (tokens[-1], 0o600)
    assert len(set(tokens)) == 4


def test_a_token_guards_everything_but_health_and_docs(tmp_path, monkeypatch):
    (file := tmp_path / "token").write_text(TOKEN + "\n")
    with Server(tmp_path, f"--token-file={file}", token="the-file-comes-first") as server:
        for given in (None, "Bearer the-file-comes-first", f"Basic {TOKEN}", f"Bearer {TOKEN}x"):
            assert server.http.get("/v1/jobs", headers=given and {"Authorization": given}).status_code == 401
        assert all(server.http.get(path).is_success for path in ("/health", "/docs", "/openapi.json"))
        assert server.http.get("/openapi.json").json()["paths"]["/v1/solve"]["post"]["security"]
        with pytest.raises(exactml.InputError, match="needs its token"):
            exactml.Client(server.url, token="").solve(easy().problem)
        monkeypatch.setenv("EXACTML_TOKEN", TOKEN)
        with pytest.raises(exactml.InputError, match="engine should be"):
            exactml.Client(server.url).solve(easy().problem, engine="fast")
        assert server.http.get("/v1/jobs", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert server.get("jobs/0").status_code == 401
        assert not (tmp_path / "exactml.token").exists()
        second = CliRunner().invoke(app, ["serve", "--port=0", f"--data={tmp_path}"])
        assert second.exit_code == 2
        assert "another server is using" in second.stderr


@pytest.mark.parametrize(
    ("flag", "token", "cause"),
    [
        ("--host=0.0.0.0", "", "set EXACTML_TOKEN"),
        ("--host=", "", "set EXACTML_TOKEN"),
        ("--host=127.0.0.1", "short", "at least 16"),
        ("--token-file=absent", "", "cannot read the token"),
        ("--max-vertices=5000001", "", "between 1 and 5000000"),
        ("--max-dense=10001", "", "between 1 and 10000"),
        ("--max-time-limit=inf", "", "--max-time-limit must be"),
    ],
)
def test_unsafe_settings_are_refused_before_listening(tmp_path, monkeypatch, flag, token, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    result = CliRunner().invoke(app, ["serve", f"--data={tmp_path}", flag], env={"EXACTML_TOKEN": token})
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_port_in_use_is_named(server, tmp_path):
    port = httpx.URL(server.url).port
    result = CliRunner().invoke(app, ["serve", f"--data={tmp_path}", f"--port={port}"])
    assert result.exit_code == 2
    assert f"cannot listen on 127.0.0.1 port {port}" in result.stderr
