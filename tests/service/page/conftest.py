"""Collections for the page to show, and a server in this process, so that tests can change them."""

import contextlib
import io
import os
import shutil
import threading

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

import rbir_fast as rbir
from bench.service.browser import CHROMIUM, chromium

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}
desktop_only = pytest.mark.parametrize("device", ["desktop"])
phone_only = pytest.mark.parametrize("device", ["phone"])


class ColourWords(rbir.Encoder):
    """It understands any sentence by the colours that it names, and needs no model."""

    name, context_size, region_size = "colour words", 3, 3

    def encode(self, scenes):
        for scene in scenes:
            colours = np.moveaxis(scene.rgb, 0, -1) - 128.0
            regions = [colours[scene.labels == n].mean(axis=0) for n in range(len(scene.boxes))]
            yield rbir.Encoding(colours.mean(axis=(0, 1)), regions)

    def encode_text(self, texts):
        return [[(name in text) - 0.3 for name in ("red", "green", "blue")] for text in texts]


@pytest.fixture(scope="session")
def album(tmp_path_factory, scenes):
    """An index of dated and priced files in two folders, and two copies. Some have no tags."""
    folder, items, tags = tmp_path_factory.mktemp("album"), [], {}
    for number, (id, image) in enumerate(scenes.items()):
        year, exif, kind = 2020 + number // 30, Image.Exif(), id.split("-")[0]
        taken = f"{year}:05:{1 + number % 30:02} 18:30:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        (file := folder / str(year) / f"{id}.jpg").parent.mkdir(exist_ok=True)
        Image.open(io.BytesIO(image)).save(file, quality=90, exif=exif)
        items.append(rbir.Item(str(file), file, {"kind": kind, "price": number}))
        tags |= {str(file): [f"{kind} scene"]} if number < 48 else {}
    (folder / "copies").mkdir()
    with Image.open(folder / "2020/beach-0.jpg") as original:
        original.reduce(2).save(folder / "copies/small.jpg", quality=90)
        ImageOps.mirror(original).save(folder / "copies/mirrored.jpg", quality=80)
    shutil.copy2(folder / "2020/night-5.jpg", folder / "copies/twin.jpg")
    with rbir.Index(folder / "album.rbir", create=True) as index:
        index.add([*items, *(folder / "copies").iterdir()], workers=1)
        index.tag(tags)
        index.train(workers=1)
        index.annotate_all(min_score=0, workers=1)
        index.tag({items[1].id: ["man"], items[2].id: ["woman"], items[3].id: ["mango"]})
    return index.path


@pytest.fixture
def stored(album, tmp_path):
    """A copy of the album's index, which a test may change."""
    with rbir.Index(shutil.copytree(album, tmp_path / "album.rbir")) as index:
        yield index


@pytest.fixture
def id_of(stored):
    return {os.path.split(id)[1].removesuffix(".jpg"): id for id in stored}.get


@pytest.fixture(scope="session")
def by_sentences(album, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentences")
    with rbir.Index(folder / "test.rbir", create=True, descriptor=ColourWords()) as index:
        index.add(album.parent / "2020", workers=1)
        yield index


@pytest.fixture
def serve():
    """Return a function that serves an index on loopback until the test ends, and gives its URL."""
    uvicorn = pytest.importorskip("uvicorn", reason="needs the extra `serve`")
    from rbir_fast.service.app import create_app
    from rbir_fast.service.server import bind
    from rbir_fast.service.settings import Settings

    def start(index, **options):
        settings = Settings(**{"writable": True} | options)
        listener = stack.enter_context(bind("127.0.0.1", 0, settings))
        listener.listen()
        server = uvicorn.Server(uvicorn.Config(create_app(index, settings), log_config=None))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright", reason="needs playwright")
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH, or RBIR_CHROMIUM")
    with chromium() as launched:
        yield launched


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def visit(browser, device, stored, serve):
    """Return a function that opens the page. Any script error, pop-up or outside request fails."""
    from tests.service.page.user import User

    faults, pages = [], []

    def open_page(index=stored, *, url=None, prepare=None, context=None, **state):
        url = url or serve(index)
        page = browser.new_page(reduced_motion="reduce", **DEVICES[device] | (context or {}))
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        if prepare:
            prepare(page)
        user = User(page, url, touch=device == "phone")
        user.go(**state)
        return user

    yield open_page
    for page in pages:
        page.close()
    assert not faults
