import re
import subprocess
import sys

from tests.service.running import PATIENCE

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_every_example_works(server):
    tried, token = [], (server.data / "exactml.token").read_text().strip()
    for path, methods in server.http.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            schemas = {
                parameter["name"]: parameter["schema"] for parameter in operation.get("parameters", ())
            }
            query = {name: schema["examples"][0] for name, schema in schemas.items() if "examples" in schema}
            content = operation.get("requestBody", {}).get("content")
            example = content and content["application/json"]["example"]
            id = next((response.json()["id"] for response in tried if response.status_code == 202), None)
            if path.endswith("/proof"):
                server.finished(id)
            headers = {"Authorization": f"Bearer {token}"} if "security" in operation else None
            tried.append(
                server.http.request(method, path.format(id=id), params=query, json=example, headers=headers)
            )
    assert len(tried) == 12
    assert [response.text for response in tried if not response.is_success] == []


def test_the_docs_need_no_other_server(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(links) == 3
    assert all(link.startswith("/docs/") and server.http.get(link).is_success for link in links)


def test_schemathesis_finds_no_fault(server, tmp_path):
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        f"--checks={CHECKS}",
    ]
    command += ["--phases=examples,fuzzing", "--max-examples=10", "--seed=0", f"--request-timeout={PATIENCE}"]
    token = (server.data / "exactml.token").read_text().strip()
    command += ["--suppress-health-check=all", f"--header=Authorization: Bearer {token}"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 12" in run.stdout
