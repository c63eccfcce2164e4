"""`rbir serve` as a process."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import rbir_fast as rbir
from bench.service.common import running
from tests.service.conftest import TOKEN

httpx = pytest.importorskip("httpx")
pytest.importorskip("uvicorn", reason="needs the extra `serve`")


@pytest.fixture
def refusal(cli, empty, monkeypatch):
    """Run the command, which must end before it listens, and return its message."""
    monkeypatch.delenv("RBIR_TOKEN", raising=False)
    monkeypatch.setattr(socket.socket, "listen", lambda *_: pytest.fail("it listened"))

    def run(*options, database=empty.path):
        code, _, error = cli("serve", database, "--port=0", *options)
        assert code == 1
        return error

    return run


def test_other_addresses_need_a_token(refusal, monkeypatch):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it took the address"))
    for host in ("0.0.0.0", "::", "0"):
        assert "needs a token" in refusal("--host", host, "--no-token")


def test_mistakes_are_explained(refusal, tmp_path, server, monkeypatch):
    assert "in use" in refusal("--port", urlsplit(server).port)
    assert "65535" in refusal("--port=70000")
    assert "max_requests" in refusal("--max-requests=0")
    assert "no index" in refusal(database=tmp_path / "mistyped")
    assert "cannot read a token" in refusal("--token-file", tmp_path / "absent")
    monkeypatch.setenv("RBIR_TOKEN", "")
    assert "16" in refusal()


def test_a_token_file_may_come_from_any_editor(cli, empty, tmp_path, monkeypatch):
    from rbir_fast.service import server

    tokens = []
    monkeypatch.setattr(server, "warm", lambda _: None)
    monkeypatch.setattr(server, "run", lambda *given: tokens.append(given[2].token))
    (tmp_path / "token").write_bytes(f"{TOKEN}\r\n".encode("utf-8-sig"))
    assert cli("serve", empty.path, "--port=0", "--token-file", tmp_path / "token")[0] == 0
    assert tokens == [TOKEN]


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_multipart", None)
    assert "rbir_fast[serve]" in refusal()


@pytest.mark.case
def test_an_index_that_lacks_its_extra_is_refused_at_the_start(refusal, tmp_path, monkeypatch):
    rbir.Index(tmp_path / "deep.rbir", create=True, descriptor="deep").close()
    for module in ("onnxruntime", "onnx", "huggingface_hub", "torch"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "rbir_fast[deep]" in refusal(database=tmp_path / "deep.rbir")


def children_of(process):
    return set(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


@pytest.mark.case
@pytest.mark.parametrize("processes", [1, 2])
def test_a_server_makes_a_token_and_ends_cleanly(collection, tmp_path, scenes, processes):
    copy = shutil.copytree(collection, tmp_path / "copy.rbir")
    with running("serve", copy, "--writable", f"--processes={processes}") as (process, link):
        url, token = link.split("/#token=")
        assert httpx.get(f"{url}/info", trust_env=False, timeout=60).status_code == 401
        options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False}
        added = httpx.put(f"{url}/image?id=new", files={"image": scenes["night-5"]}, **options)
        assert added.json()["added"]
        if processes > 1 and sys.platform == "linux":
            for child in children_of(process):
                os.kill(child, signal.SIGKILL)
        for _ in range(6):  # On new connections, which reach any of the processes.
            with contextlib.suppress(httpx.TransportError):  # One may have just been killed.
                answer = httpx.get(f"{url}/search?id=new", timeout=60, **options)
        assert answer.json()["hits"][0]["distance"] == 0
        process.terminate()
        assert process.wait(60) == 0
    assert not list(copy.glob("*-wal"))


def test_defaults(server):
    assert urlsplit(server).hostname == "127.0.0.1"
    with httpx.Client(base_url=server, trust_env=False) as client:
        assert client.get("/health").json() == {"status": "ready"}
        assert client.get("/info").json()["writable"] is False
        assert client.get("/docs").status_code == 404


def test_endless_headers_are_cut_off(server):
    address, sent = urlsplit(server), 0
    with (
        socket.create_connection((address.hostname, address.port), timeout=30) as connection,
        contextlib.suppress(ConnectionError),
    ):
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nLong: ")
        while sent < 64 << 20:
            sent += connection.send(b"x" * 65536)
    assert sent < 64 << 20


def test_clients_search_and_write_at_once(protected_server, scenes):
    def work(number):
        id, image = {"id": f"client {number}"}, {"image": scenes["night-5"]}
        client.put("/image", params=id, files=image).raise_for_status()
        hits = client.post("/search?k=20", files=image).json()["hits"]
        client.delete("/image", params=id).raise_for_status()
        return id["id"] in [hit["id"] for hit in hits]

    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        httpx.Client(
            base_url=protected_server, headers=headers, trust_env=False, timeout=30
        ) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        assert all(pool.map(work, range(24)))
        assert client.post("/search", files={"image": bytes(5 << 20)}).status_code == 413


def test_no_request_waits_for_a_kernel(collection):
    script = Path(__file__).with_name("first_requests.py")
    subprocess.run([sys.executable, script, collection], check=True)
