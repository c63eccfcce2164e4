"""Fetching and verifying a model, from a small hub on the loopback interface."""

import hashlib
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.encoders.networks import transformer
from rbir_fast.encoders.networks.weights import WEIGHTS, Published

CONTENT, REVISION = bytes(range(256)) * 400, "a" * 40
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FETCH = f"""
import sys, rbir_fast as rbir
from rbir_fast.encoders.networks.weights import Published
try:
    print(Published("some/model", {REVISION!r}, {{"file": {DIGEST!r}}}).file("file", None))
except rbir.ModelError as error:
    sys.exit(f"ModelError: {{error}}")
"""


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self, body=b""):
        self.server.requests += 1
        self.send_response(200)
        headers = {"X-Repo-Commit": REVISION, "ETag": DIGEST, "Content-Length": len(CONTENT)}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_HEAD(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    pytest.importorskip("huggingface_hub", reason="needs the extra `deep`")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.body = 0, CONTENT
        threading.Thread(target=server.serve_forever).start()
        environment = {n: v for n, v in os.environ.items() if not n.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        server.fetch = lambda: subprocess.run(
            [sys.executable, "-c", FETCH], env=environment, capture_output=True, text=True
        )
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"", "cannot download"), (CONTENT[:999], "cannot download"), (CONTENT[::-1], "is damaged")],
    ids=["nothing", "cut short", "damaged"],
)
def test_a_bad_download_is_named_and_the_next_try_works(hub, body, cause):
    hub.body = body
    assert cause in hub.fetch().stderr.partition("ModelError")[2]
    hub.body = CONTENT
    assert Path(hub.fetch().stdout.strip()).read_bytes() == CONTENT
    requests = hub.requests
    assert (hub.fetch().returncode, hub.requests) == (0, requests)


def test_a_folder_is_verified_again_when_its_file_changes(tmp_path):
    model = Published("some/model", REVISION, {"file": DIGEST})
    (tmp_path / "file").write_bytes(CONTENT)
    assert model.file("file", str(tmp_path)) == tmp_path / "file"
    (tmp_path / "file").write_bytes(CONTENT[1:])
    with pytest.raises(rbir.ModelError, match="does not hold the weights"):
        model.file("file", str(tmp_path))


@pytest.mark.parametrize("content", [b"", b"junk", b"\2\0\0\0\0\0\0\0[]", CONTENT, None], ids=type)
def test_what_is_not_a_file_of_weights_is_refused(content, tmp_path):
    if content is not None:
        (tmp_path / WEIGHTS).write_bytes(content)
    with pytest.raises(rbir.ModelError, match=WEIGHTS):
        Published("some/model", REVISION, {WEIGHTS: DIGEST}).file(WEIGHTS, str(tmp_path))


def test_no_pair_of_8_bit_products_overflows_16_bits():
    weight = np.random.default_rng(0).uniform(-1, 1, (768, 500)).astype(np.float32)
    steps, step_size = transformer._rounded(weight)
    assert 255 * np.abs(steps[::2].astype(int) + steps[1::2]).max() < 2**15
    assert np.all(np.abs(steps * step_size - weight) <= 0.501 * step_size)
