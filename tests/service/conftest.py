import contextlib
import os
import shutil

import pytest

import rbir_fast as rbir
from bench.service.common import serving

TOKEN = "0123456789abcdef-token"
HOSTILE_NAME = "\"'><img src=x onerror=alert(1)> &amp; #?%41+é.jpg"
HOSTILE_TAG = "<img src=x onerror=alert(2)>"
HOSTILE_METADATA = {"<b>name</b>": "</dd><script>alert(3)</script>"}
RAW_NAME = os.fsdecode(b"caf\xe9.jpg")


@pytest.fixture
def start_app():
    """Return a function that gives a client of an index's application, with some settings."""
    pytest.importorskip("fastapi", reason="needs the extra `serve`")
    from fastapi.testclient import TestClient

    from rbir_fast.service.app import create_app
    from rbir_fast.service.settings import Settings

    with contextlib.ExitStack() as stack:

        def start(served, **settings):
            app = create_app(served, Settings(**settings))
            return stack.enter_context(TestClient(app, "http://localhost"))

        yield start


@pytest.fixture
def connect(index, start_app):
    return lambda served=index, **settings: start_app(served, **settings)


@pytest.fixture
def client(connect):
    return connect(writable=True)


@pytest.fixture(scope="session")
def collection(tmp_path_factory, scenes):
    """A trained index of files, tagged by kind, with hostile text and a name of raw bytes."""
    folder = tmp_path_factory.mktemp("collection")
    names = [HOSTILE_NAME, RAW_NAME, *(f"{id}.jpg" for id in list(scenes)[2:])]
    paths = {id: folder / name for id, name in zip(scenes, names, strict=True)}
    for id, path in paths.items():
        path.write_bytes(scenes[id])
    with rbir.Index(folder / "test.rbir", create=True) as index:
        index.add(paths.values(), workers=1)
        index.tag({str(path): [f"{id.split('-')[0]} scene"] for id, path in paths.items()})
        index.train(workers=1)
        index.tag({str(folder / HOSTILE_NAME): [HOSTILE_TAG]})
        index.set_metadata(str(folder / HOSTILE_NAME), HOSTILE_METADATA)
    return index.path


@pytest.fixture(scope="session")
def server(collection):
    """The URL of a real server that is read-only, and needs no token."""
    pytest.importorskip("uvicorn", reason="needs the extra `serve`")
    with serving(collection, "--processes=1") as url:
        yield url


@pytest.fixture(scope="session")
def protected_server(collection, tmp_path_factory):
    """The URL of a real server on a copy of the collection, writable with TOKEN."""
    pytest.importorskip("uvicorn", reason="needs the extra `serve`")
    copy = shutil.copytree(collection, tmp_path_factory.mktemp("protected") / "copy.rbir")
    with serving(copy, "--writable", "--max-upload-bytes=1000000", token=TOKEN) as url:
        yield url
