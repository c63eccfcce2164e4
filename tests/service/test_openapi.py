"""Schemathesis makes requests from the server's own OpenAPI document, valid and invalid ones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rbir_fast as rbir
from bench.service.common import serving
from tests.service.conftest import TOKEN

pytest.importorskip("schemathesis", reason="needs schemathesis")

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
)


def test_no_request_gets_a_server_error_or_an_undocumented_answer(collection, tmp_path, scenes):
    copy = shutil.copytree(collection, tmp_path / "copy.rbir")
    with rbir.Index(copy) as index:
        index.remove([id for id in index if not id.isprintable()])  # Schemathesis cannot send it.
        index.add({"known": scenes["beach-0"]}, thumbnails=True)
    (tmp_path / "picture.jpg").write_bytes(scenes["night-5"])
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))}
    with serving(copy, "--writable", token=TOKEN) as url:
        options = {
            "--header": f"Authorization: Bearer {TOKEN}",
            "--checks": ",".join(CHECKS),
            "--phases": "coverage,fuzzing",
            "--max-examples": os.environ.get("RBIR_FUZZ_EXAMPLES", "15"),
            "--seed": "1",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
        command += [f"{name}={value}" for name, value in options.items()]
        run = subprocess.run(
            command, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True
        )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    answered = set((tmp_path / "answered.txt").read_text().splitlines())
    assert {"GET /search", "POST /search", "GET /annotate", "PUT /image", "PUT /tags"} <= answered
