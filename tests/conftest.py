import os

os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")

import io

import hypothesis
import pytest

import rbir_fast as rbir
from bench.datasets import data_folder
from rbir_fast.cli import main
from rbir_fast.cli.scenes import draw_scene

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def encoded(picture, format="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.fixture(scope="session")
def data():
    """The research photographs, which are not part of the project."""
    if not (data_folder() / "corel5k").is_dir():
        pytest.skip("needs the research photographs: set RBIR_DATA (see docs/benchmarks/README.md)")
    return data_folder()


@pytest.fixture(scope="session")
def scenes():
    """Sixty drawn scenes as JPEG bytes, by ids such as "beach-0". There are six kinds."""
    drawn = (draw_scene(number) for number in range(60))
    return {f"{kind}-{n}": encoded(p, "JPEG", quality=90) for n, (kind, p) in enumerate(drawn)}


@pytest.fixture
def photos(tmp_path, scenes):
    """A folder with the first twelve scenes."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for id in list(scenes)[:12]:
        (folder / f"{id}.jpg").write_bytes(scenes[id])
    return folder


@pytest.fixture
def empty(tmp_path):
    with rbir.Index(tmp_path / "test.rbir", create=True) as index:
        yield index


@pytest.fixture
def index(empty, scenes):
    """An index of all the scenes, with metadata such as {"kind": "beach", "number": 0}."""
    items = [
        rbir.Item(id, image, {"kind": id.split("-")[0], "number": number})
        for number, (id, image) in enumerate(scenes.items())
    ]
    empty.add(items, workers=1, thumbnails=True)
    return empty


@pytest.fixture
def cli(capsys):
    """Run `rbir` in this process, and return its exit code, output and error output."""

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run
