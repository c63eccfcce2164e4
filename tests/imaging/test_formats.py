"""Files as people save them give the result of their plain sRGB twin."""

import io
import struct

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageOps

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene
from rbir_fast.imaging.scene import load_picture
from tests.conftest import encoded

PLAIN = draw_scene(0)[1]
GREY = PLAIN.convert("L")
# What undoes each EXIF orientation, so that a viewer shows PLAIN.
STORED_AS = {
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def difference(image, twin):
    """Return the mean difference between what the descriptors are given."""
    first, second = load_picture(image), load_picture(twin)
    assert first.size == second.size
    return np.abs(first.pixels.astype(int) - second.pixels).mean()


def turned(orientation, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(PLAIN)))
    options = {"AVIF": {"speed": 10}, "HEIF": {"enc_params": {"preset": "ultrafast"}}}
    return encoded(stored, format, exif=exif.tobytes(), quality=90, **options.get(format, {}))


def display_p3():
    """Return PLAIN in Display P3, with a profile made by changing the primaries of sRGB's."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    wide = ImageCms.profileToProfile(PLAIN, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    return wide, bytes(profile)


def drawing(shape, ink, hidden):
    picture = Image.new("RGBA", (400, 300), (*hidden, 0))
    getattr(ImageDraw.Draw(picture), shape)((60, 40, 340, 260), outline=ink, width=6)
    return encoded(picture)


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize(("format", "loss"), [("PNG", 0), ("JPEG", 2), ("WEBP", 3)])
def test_a_turn_in_the_tag_equals_a_turn_in_the_pixels(orientation, format, loss):
    assert difference(turned(orientation, format), PLAIN) <= loss


@pytest.mark.parametrize("orientation", [3, 6, 7])
@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_containers_that_hold_their_own_turn_are_turned_once(orientation, format):
    file = turned(orientation, format)
    assert difference(file, PLAIN) < 3
    assert difference(Image.open(io.BytesIO(file)), PLAIN) < 3


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_turned_tiff(orientation, compression, empty):
    stored = Image.fromarray(STORED_AS[orientation](np.asarray(PLAIN)))
    file = encoded(stored, "TIFF", tiffinfo={274: orientation}, compression=compression)
    assert difference(file, PLAIN) == 0
    empty.add({"opened": Image.open(io.BytesIO(file))}, workers=1)
    assert empty.search(PLAIN)[0].distance == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif", [b"junk", b"II*\0\xff\xff\xff\x7f", b"II*\0\x08\0\0\0\x09\0\x12\x01\x03\0", b"II*\0"]
)
def test_damaged_exif_is_passed_over_in_silence(format, exif):
    assert difference(encoded(PLAIN, format, exif=b"Exif\0\0" + exif), encoded(PLAIN, format)) == 0


def encodings():
    wide, profile = display_p3()
    deep = np.asarray(GREY).astype(np.uint16)
    others = [draw_scene(n)[1] for n in (1, 2)]
    frames = {"save_all": True, "append_images": others}
    return {
        "cmyk.jpg": (encoded(PLAIN.convert("CMYK"), "JPEG", quality=95), PLAIN, 2),
        "progressive.JPG": (encoded(PLAIN, "JPEG", progressive=True, quality=95), PLAIN, 2),
        "palette.png": (encoded(PLAIN.quantize()), PLAIN.quantize().convert("RGB"), 0),
        "opaque-alpha.png": (encoded(PLAIN.convert("RGBA")), PLAIN, 0),
        "lab.tif": (encoded(PLAIN.convert("LAB"), "TIFF"), PLAIN, 1.5),
        "p3.png": (encoded(wide, icc_profile=profile), PLAIN, 1),
        "bad-profile.png": (encoded(PLAIN, icc_profile=b"junk"), PLAIN, 0),
        "48-bit.png": (cv2.imencode(".png", np.uint16(PLAIN)[..., ::-1] * 257)[1].data, PLAIN, 0),
        "grey.png": (encoded(GREY), GREY.convert("RGB"), 0),
        "16-bit.png": (encoded(Image.fromarray(deep * 257)), GREY, 0),
        "12-bit.tif": (encoded(Image.fromarray(deep * 16 + deep // 16), "TIFF"), GREY, 0),
        "float.tif": (encoded(Image.fromarray(np.float32(deep / 255)), "TIFF"), GREY, 0),
        "pages.tiff": (encoded(PLAIN, "TIFF", **frames), PLAIN, 0),
        "animated.png": (encoded(PLAIN, **frames), PLAIN, 0),
        "animated.gif": (encoded(PLAIN, "GIF", **frames), PLAIN, 2),
        "animated.webp": (encoded(PLAIN, "WEBP", quality=95, method=0, **frames), PLAIN, 3),
        "picture.avif": (turned(2, "AVIF"), PLAIN, 3),
        "picture.HEIC": (turned(2, "HEIF"), PLAIN, 3),
        "picture.bmp": (encoded(PLAIN, "BMP"), PLAIN, 0),
        "really-png.jpg": (encoded(PLAIN), PLAIN, 0),
        "really-png.dat": (encoded(PLAIN), PLAIN, 0),
        "no-extension": (encoded(PLAIN), PLAIN, 0),
    }


def test_every_encoding_is_indexed_and_finds_its_twin(tmp_path, index, cli):
    files, folder = encodings(), tmp_path / "encodings"
    folder.mkdir()
    for name, (content, _, _) in files.items():
        (folder / name).write_bytes(content)
    assert cli("index", index.path, folder) == (
        0,
        f"{len(files)} added, 0 unchanged, 0 failed\n",
        "",
    )
    index.add({"colour": PLAIN, "grey": GREY})
    index.remove("beach-0")  # A third copy of PLAIN.
    strangers = [id for id in index if not id.startswith(str(folder))]
    for name, (_, twin, loss) in files.items():
        assert difference(folder / name, twin) <= loss, name
        ranked = [
            hit.id for hit in index.search(id=str(folder / name), k=99) if hit.id in strangers
        ]
        assert ranked[0] == ("grey" if "grey" in name or twin is GREY else "colour"), name


def test_the_profile_makes_a_difference():
    assert difference(np.asarray(display_p3()[0]), PLAIN) > 3


@pytest.mark.parametrize("ink", ["black", "white"])
def test_line_art_differs_by_its_lines_and_not_by_what_is_hidden(ink, empty, tmp_path, cli):
    ring = drawing("ellipse", ink, (0, 0, 0))
    empty.add({"ring": ring, "frame": drawing("rectangle", ink, (0, 0, 0))})
    (tmp_path / "ring.png").write_bytes(drawing("ellipse", ink, (255, 0, 90)))
    same, other = empty.search(tmp_path / "ring.png")
    assert (same.id, same.distance) == ("ring", 0)
    assert other.distance > 0.1
    assert cli("search", empty.path, tmp_path / "ring.png")[1].startswith("0.0000\tring")


def test_an_image_that_is_all_transparent_is_white():
    assert load_picture(Image.new("RGBA", (9, 9), (7, 7, 7, 0))).pixels.min() == 255


def clean_twin(path):
    """Convert at full size and step by step, as an image editor would."""
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    profile, clear = image.info.get("icc_profile"), image.info.get("transparency")
    if image.mode.startswith("I"):
        values = np.asarray(image)
        grey = np.rint(values / (257 if values.max() > 4095 else 4095 / 255))
        image = Image.fromarray(np.where(values == clear, 255, grey).astype(np.uint8))
    elif image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile:
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    return np.asarray(image.convert("RGB"))


def test_real_files_equal_their_clean_twins(data, empty):
    report = empty.add(data / "formats", workers=1)
    texts = ("LICENSE", "README")
    images = [p for p in (data / "formats").glob("*/*") if not any(t in p.name for t in texts)]
    assert (report.added, report.failed) == (len(images), {})
    for path in images:
        twin = clean_twin(path)
        if (empty.describe(twin).key != empty.get(path).signature.key).any():
            # Reduced decoding, rounding 16 bits and a profile after resizing move the low bits.
            assert path.suffix.lower() in {".jpg", ".mpo", ".heic", ".tif", ".tiff"}, path
            assert difference(path, twin) < 3, path
            assert str(path) in [hit.id for hit in empty.search(twin, 5)], path


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
def test_degenerate_images_have_finite_distances(descriptor, tmp_path, cli):
    noise = np.random.default_rng(0).integers(256, size=(60_000, 3), dtype=np.uint8)
    shapes = {"dot": (1, 1), "noise": (200, 300), "wide": (1, 60_000), "tall": (30_000, 2)}
    for name, (height, width) in shapes.items():
        pixels = noise[: height * width].reshape(height, width, 3)
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    for colour in ("black", "white", "teal"):
        Image.new("RGB", (300, 200), colour).save(tmp_path / f"{colour}.png")
    assert cli("index", tmp_path / "db", tmp_path, "--descriptor", descriptor)[0] == 0
    with rbir.Index(tmp_path / "db") as index:
        for id in index:
            distances = {hit.id: hit.distance for hit in index.search(id)}
            assert len(distances) == 7
            assert np.isfinite(list(distances.values())).all()
            assert distances[id] == 0
