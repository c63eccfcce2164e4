"""Bad and oversized input is refused by name, and costs nothing else."""

import json
import os
import re
import sys
import warnings

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from bench.safety import memory
from tests.conftest import encoded


@pytest.fixture(autouse=True)
def pillows_default_limit(monkeypatch):
    """The command line raises it, in this very process."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 89_478_485)


@pytest.mark.parametrize("workers", [1, 3])
def test_bad_files_in_a_batch_are_reported_and_the_rest_keep_their_ids(
    workers, empty, photos, scenes, cli
):
    good, whole = sorted(photos.iterdir()), scenes["beach-0"]
    bad = {
        "cut.jpg": (whole[: len(whole) // 2], "truncated"),
        "cut-tail.jpg": (whole[:-200], "truncated"),
        "d-empty.jpg": (b"", "empty"),
        "note.png": (b"not a picture", "not an image"),
        "huge.png": (memory.claiming("PNG", 40_000), "limit"),
    }
    for name, (content, _) in bad.items():
        (photos / name).write_bytes(content)
    report = empty.add(photos, workers=workers)
    assert (report.added, len(report.failed)) == (12, 5)
    assert all(cause in report.failed[str(photos / name)] for name, (_, cause) in bad.items())
    for path in good:
        assert (empty.get(path).signature.key == rbir.describe(path).key).all()

    code, output, errors = cli("index", empty.path, photos)
    assert (code, output) == (1, "0 added, 12 unchanged, 5 failed\n")
    assert all(f"{photos / name}: " in errors for name in bad)
    assert len(json.loads(cli("index", empty.path, photos, "--json")[1])["failed"]) == 5
    code, _, errors = cli("search", empty.path, photos / "cut.jpg")
    assert code == 1
    assert errors.startswith(f"rbir: {photos / 'cut.jpg'}: image file is truncated")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF"])
def test_a_mangled_file_is_read_or_refused_but_never_crashes(format):
    random = np.random.default_rng(0)
    picture = Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8))
    file = np.frombuffer(encoded(picture, format), np.uint8)
    with pytest.raises(rbir.ImageError):
        rbir.describe(file[: len(file) // 2].tobytes())
    refused = 0
    for _ in range(25):
        mangled = file.copy()
        mangled[random.integers(60, size=3)] = random.integers(256, size=3)
        try:
            assert len(rbir.describe(mangled.tobytes(), limits=rbir.Limits(pixels=10**6)).vectors)
        except (rbir.ImageError, rbir.LimitError):
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((3, 40, 50), np.uint8), r"shape .* not \(3, 40, 50\)"),
        (np.zeros((1, 40, 50, 3), np.uint8), "shape"),
        (np.zeros(40, np.uint8), "shape"),
        (np.zeros((0, 50, 3), np.uint8), "no pixels"),
        (np.full((40, 50, 3), np.nan), "dtype uint8 .* not float64"),
        (np.zeros((40, 50), np.uint16), "not uint16"),
        (Image.fromarray(np.full((4, 4), np.nan, np.float32)), "NaN"),
        (Image.new("RGB", (0, 0)), "no pixels"),
        (None, "not NoneType"),
        ([[0, 1], [2, 3]], "not list"),
        (os.devnull, "not a regular file"),
        ("/no\0such.jpg", "null"),
    ],
)
def test_what_would_have_to_be_guessed_is_refused_by_name(image, cause, empty):
    with pytest.raises(rbir.RbirError, match=cause):
        rbir.describe(image)
    assert re.search(cause, empty.add({"bad": image}).failed["bad"])


def test_arrays_of_any_layout_and_other_buffers_are_the_same_image(empty, scenes):
    pixels = np.asarray(rbir.preview(scenes["beach-0"]))
    forms = {
        "fortran": np.asfortranarray(pixels),
        "flipped twice": pixels[..., ::-1].copy()[..., ::-1],
        "alpha": np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]),
        "pil": Image.fromarray(pixels),
        "view": memoryview(encoded(Image.fromarray(pixels))),
        "signature": rbir.describe(pixels),
    }
    assert empty.add(forms).added == len(forms)
    assert [hit.distance for hit in empty.search(pixels)] == [0] * len(forms)


def test_limits_can_be_set(tmp_path, photos, cli):
    photo = photos / "beach-0.jpg"
    for limit in ("pixels", "file_bytes"):
        with pytest.raises(rbir.LimitError, match=f"beach-0.jpg.*{limit}=1,000"):
            rbir.describe(photo, limits=rbir.Limits(**{limit: 1000}))
        code, _, errors = cli("segment", photo, f"--max-{limit.replace('_', '-')}", 1000)
        assert (code, "limit" in errors) == (1, True)
    limits = rbir.Limits(metadata_bytes=20, k=5)
    with rbir.Index(tmp_path / "db", create=True, limits=limits) as index:
        items = [rbir.Item(id, photo, {"a": "x" * n}) for id, n in (("at", 12), ("over", 13))]
        assert list(index.add(items).failed) == ["over"]
        with pytest.raises(rbir.LimitError, match="k=5"):
            index.search(photo, k=6)
    with pytest.raises(rbir.ArgumentError, match="the limit k"):
        rbir.Limits(k="many")


def test_the_hosts_pixel_limit_means_what_it_does_in_pillow(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    large, too_large = (encoded(Image.new("RGB", (40, side)), "TIFF") for side in (50, 51))
    with pytest.warns(Image.DecompressionBombWarning):
        assert rbir.describe(large).size == (40, 50)
    with pytest.raises(rbir.LimitError):
        rbir.describe(too_large)
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    with pytest.raises(rbir.LimitError):
        rbir.describe(large)


def test_metadata_that_cannot_be_stored_fails_alone(empty, scenes):
    endless = {}
    endless["self"] = endless
    bad = [["list"], {"set": {1}}, {(1, 2): 3}, endless, {"x" * 2000: [1, 2]}]
    good = {"array": np.arange(2), "number": np.float32(0.5), "text": "\udcff\0é", "big": 2**70}
    report = empty.add(
        rbir.Item(str(n), scenes["beach-0"], metadata) for n, metadata in enumerate([good, *bad])
    )
    assert (list(empty), len(report.failed)) == (["0"], len(bad))
    assert empty.get("0").metadata == good | {"array": [0, 1]}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_oversized_input_is_refused_and_a_100_megapixel_jpeg_fits_in_a_gigabyte(tmp_path):
    *oversized, (_, outcome, _, peak) = memory.trial(tmp_path, jpegs=["100 MP JPEG"])
    assert {result[1] for result in oversized} == {"refused"}
    assert outcome == "accepted"
    assert peak < memory.CAP
