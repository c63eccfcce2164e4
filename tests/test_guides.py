"""The guides' commands, run as they are written."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

GUIDES = Path(__file__).parents[1] / "docs" / "guides"
pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


@pytest.fixture
def follow(photos, scenes):
    """Run a guide in a folder with photos/ and query.jpg, and return what it printed."""
    (photos.parent / "query.jpg").write_bytes(scenes["beach-12"])

    def run(name):
        blocks = re.findall(r"^```sh\n(.*?)^```", (GUIDES / name).read_text(), re.S | re.M)
        with socket.create_server(("127.0.0.1", 0)) as free:
            script = "".join(blocks).replace("8000", str(free.getsockname()[1]))
        command = ["bash", "-eo", "pipefail", "-c", f"trap 'jobs -p | xargs -r kill' ERR\n{script}"]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
        return subprocess.check_output(command, cwd=photos.parent, env=environment, text=True)

    return run


def test_a_photo_library(follow, photos):
    Image.open(photos / "desert-4.jpg").reduce(2).save(photos / "small.jpg", quality=90)
    assert f"1.0000\t{photos / 'best.jpg'}\tholiday, sea" in follow("library.md")
    assert [file.name for file in (photos.parent / "spare").iterdir()] == ["small.jpg"]
    assert "holiday" in (photos / "best.jpg.xmp").read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_a_shop(follow):
    pytest.importorskip("uvicorn", reason="needs the extra `serve`")
    answers = re.findall(r'\{"hits".*?(?=\{"hits"|$)', follow("shop.md"))
    by_upload, cheap = ([hit["metadata"]["sku"] for hit in json.loads(a)["hits"]] for a in answers)
    assert (by_upload[0], len(set(by_upload))) == ("towel", 3)
    assert sorted(cheap) == ["lamp", "towel"]
