"""Files that are easily refused, misread or passed over."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFile

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene
from tests.conftest import encoded
from tests.imaging import encodings
from tests.imaging.encodings import HLG, PQ, dng, psd, tiff

PLAIN, OTHER = draw_scene(0)[1], draw_scene(2)[1]
GREY = PLAIN.convert("L")
RGB, LEVELS = np.asarray(PLAIN), np.asarray(GREY)
NOISE = np.random.default_rng(0).integers(256, size=(*LEVELS.shape, 2), dtype=np.uint8)


def loss(image, twin):
    seen, expected = (np.asarray(rbir.preview(one, 96), int) for one in (image, twin))
    assert seen.shape == expected.shape
    return np.abs(seen - expected).mean()


def wide(samples):
    return samples.astype(np.uint16) * 257


def signed(samples):
    return (samples.astype(int) - 2 ** (8 * samples.itemsize - 1)).astype(f"i{samples.itemsize}")


def extra_formats():
    import imagecodecs

    return {
        "a.dng": dng(OTHER, PLAIN),
        "b.NEF": dng(OTHER, PLAIN, jpeg=True),
        "c.jxl": bytes(imagecodecs.jpegxl_encode(RGB, effort=1)),
        "d.psd": psd(RGB),
    }


@pytest.mark.case
@pytest.mark.parametrize("tolerant", [False, True])
@pytest.mark.parametrize("kind", ["RGB", "L", "CMYK", "progressive"])
def test_a_jpeg_may_lack_its_end_marker_but_not_its_second_half(kind, tolerant, monkeypatch, empty):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerant)
    progressive = kind == "progressive"
    whole = encoded(PLAIN if progressive else PLAIN.convert(kind), "JPEG", progressive=progressive)
    report = empty.add({"unmarked": whole[:-2], "half": whole[: len(whole) // 2]}, workers=1)
    assert (list(empty), list(report.failed)) == (["unmarked"], ["half"])
    assert empty.search(whole)[0].distance == 0


@pytest.mark.case
@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF", "PPM"])
def test_other_formats_are_not_filled_in_for_a_tolerant_host(format, monkeypatch):
    whole = encoded(PLAIN, format)
    expected = rbir.preview(whole).tobytes()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert rbir.preview(whole).tobytes() == expected
    with pytest.raises(rbir.ImageError):
        rbir.describe(whole[: len(whole) // 2])


@pytest.mark.case
def test_raw_jpeg_xl_and_psd_files_in_a_folder_are_indexed(empty, tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    for name, content in extra_formats().items():
        (folder / name).write_bytes(content)
    report = empty.add(folder, workers=1)
    assert (report.added, report.failed) == (4, {})
    assert [loss(id, PLAIN) < 2 for id in empty] == [True] * 4


@pytest.mark.case
def test_without_the_extra_they_are_reported_with_its_name(photos, tmp_path):
    files = extra_formats() | {"e.tif": tiff(np.float32(LEVELS / 255), compression="lzw")}
    for name, content in files.items():
        (photos / name).write_bytes(content)
    code = "import sys; sys.modules.update(rawpy=None, imagecodecs=None, psd_tools=None)"
    code += "; from rbir_fast.cli import main; sys.exit(main(sys.argv[1:]))"
    command = [sys.executable, "-c", code, "index", tmp_path / "db", photos, "--workers=1"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "12 added, 0 unchanged, 5 failed\n", run.stderr
    assert run.stderr.count("[formats]") == 5


@pytest.mark.case
def test_a_picture_that_is_left_out_is_named_with_the_reason(empty, photos, cli):
    left_out = {"beach-0.DNG": "beach-0.jpg", "logo.svg": "SVG", ".secret.jpg": "hidden"}
    for name in left_out:
        (photos / name).write_bytes(dng(PLAIN))
    code, output, errors = cli("index", empty.path, photos, "--workers=1")
    assert (code, output) == (0, "12 added, 0 unchanged, 3 skipped, 0 failed\n")
    for name, reason in left_out.items():
        assert reason in errors.partition(f"{photos / name}: ")[2].splitlines()[0]
    assert empty.add([photos / "beach-0.DNG", photos / ".secret.jpg"], workers=1).added == 2


def test_a_raw_file_keeps_its_words_when_its_jpeg_arrives(empty, tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    (folder / "a.dng").write_bytes(dng(PLAIN, PLAIN))
    empty.add(folder, workers=1)
    empty.tag({folder / "a.dng": "keeper"})
    PLAIN.save(folder / "a.jpg")
    assert list(empty.add(folder, workers=1).skipped) == [str(folder / "a.dng")]
    empty.prune(folder)
    assert empty.get(folder / "a.dng").tags == ["keeper"]


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, -1)])
@pytest.mark.parametrize("preview", ["bitmap", "jpeg", None])
def test_a_raw_file_is_upright_and_names_its_camera(preview, orientation, turns, empty):
    stored = Image.fromarray(np.rot90(RGB, turns))
    file = dng(stored, preview and stored, orientation, jpeg=preview == "jpeg")
    # Developing it brightens the picture, and uses another curve than sRGB's.
    assert loss(file, PLAIN) < (2 if preview else 20)
    empty.add({"raw": file}, workers=1)
    assert empty.get("raw").metadata["photo"]["camera"] == "Acme One"


@pytest.mark.parametrize("kind", ["grey", "16-bit", "alpha", "float"])
def test_kinds_of_jpeg_xl(kind):
    import imagecodecs

    samples = {
        "grey": LEVELS,
        "16-bit": wide(RGB),
        "alpha": np.asarray(PLAIN.convert("RGBA")),
        "float": np.float32(RGB / 255),
    }
    file = bytes(imagecodecs.jpegxl_encode(samples[kind], effort=1, lossless=True))
    assert loss(file, GREY if kind == "grey" else PLAIN) < 1


def test_kinds_of_psd():
    assert loss(psd(wide(RGB)), PLAIN) < 1
    assert loss(psd(LEVELS[..., None], mode=1), GREY) < 1
    assert loss(psd(~np.asarray(PLAIN.convert("CMYK")), mode=4), PLAIN) < 1


@pytest.mark.parametrize("name", ["a.dng", "c.jxl", "d.psd"])
def test_the_extra_formats_obey_the_limit_and_fail_by_name(name):
    file = extra_formats()[name]
    with pytest.raises(rbir.LimitError):
        rbir.describe(file, limits=rbir.Limits(pixels=1000))
    with pytest.raises(rbir.ImageError, match=r"^[A-Za-z' ]{8}"):
        rbir.describe(file[: len(file) // 4])


COLOUR, UNNAMED = {"photometric": "rgb"}, {"planarconfig": "contig", "extrasamples": [0, 0]}
TIFFS = {
    "float colour": (np.float32(RGB / 255), COLOUR),
    "float to 255": (np.float32(RGB), COLOUR),
    "half float": (np.float16(RGB / 255), COLOUR),
    "double": (LEVELS / 255, {}),
    "signed 8 bits": (signed(LEVELS), {}),
    "signed 16 bits": (signed(wide(LEVELS)), {}),
    "signed colour": (signed(wide(RGB)), COLOUR),
    "32 bits": (LEVELS.astype(np.uint32) * 0x01010101, {}),
    "12 bits in 16": (wide(RGB) >> 4, COLOUR),
    "planes of 16 bits": (np.moveaxis(wide(RGB), 2, 0), COLOUR | {"planarconfig": "separate"}),
    "two more channels": (np.dstack([wide(RGB), wide(NOISE)]), COLOUR | UNNAMED),
    "grey with more channels": (np.dstack([LEVELS, NOISE]), UNNAMED | {"photometric": 1}),
    "16-bit grey and alpha": (wide(np.asarray(GREY.convert("LA"))), {"extrasamples": [2]}),
    "white as zero": (~wide(LEVELS), {"photometric": 0}),
    "white as zero, float": (np.float32(1 - LEVELS / 255), {"photometric": 0}),
    "white as zero, with alpha": (
        np.dstack([~LEVELS, LEVELS | 255]),
        {"photometric": 0, "extrasamples": [2]},
    ),
    "turned float": (np.float32(np.rot90(RGB) / 255), COLOUR | {"extratags": [(274, "H", 1, 6)]}),
}


@pytest.mark.case
@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_equals_its_8_bit_twin(kind):
    samples, options = TIFFS[kind]
    twin = PLAIN if options.get("photometric") == "rgb" else GREY
    assert loss(tiff(samples, **options), twin) < 1


def test_floats_that_are_brighter_than_white_do_not_darken_the_rest():
    samples = np.float32(RGB / 255)
    samples[:8, :8] = 9
    assert loss(tiff(samples, **COLOUR), PLAIN) < 1


@pytest.mark.parametrize(
    "samples", [LEVELS * np.int32(900), LEVELS * np.int16(12) - 1024, LEVELS / 25, LEVELS - 99.5]
)
def test_measurements_in_any_range_keep_their_contrast(samples):
    assert np.asarray(rbir.preview(tiff(samples))).std() > 0.9 * LEVELS.std()


@pytest.mark.case
@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("writer", [encodings.hdr_avif, encodings.hdr_heic])
def test_hdr_equals_its_sdr_twin(writer, transfer):
    assert loss(writer(PLAIN, transfer), PLAIN) < 4


@pytest.mark.case
@pytest.mark.parametrize("start", ["black", "white"])
@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_that_fades_in_is_seen_by_its_picture(format, start):
    small = PLAIN.resize((96, 64))
    frames = [Image.blend(Image.new("RGB", small.size, start), small, n / 5) for n in range(6)]
    file = encoded(frames[0], format, save_all=True, append_images=frames[1:], lossless=True)
    assert loss(file, small) < 3


@pytest.mark.case
@pytest.mark.parametrize(("format", "size"), [("JPEG", 20), ("GIF", 70_000)])
def test_a_thumbnail_holds_pixels_only(format, size, empty):
    file = encoded(PLAIN, format, comment=b"secret" + bytes(size).replace(b"\0", b"x"))
    assert empty.add({"noted": file, "plain": PLAIN}, thumbnails=True, workers=1).added == 2
    empty.close()
    assert b"secret" not in b"".join(p.read_bytes() for p in empty.path.glob("index.sqlite*"))


@pytest.mark.case
def test_a_preview_of_a_turned_jpeg_stays_upright_when_it_is_saved():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    shown = rbir.preview(encoded(Image.fromarray(np.rot90(RGB)), "JPEG", exif=exif.tobytes()))
    assert not shown.getexif()
    assert loss(encoded(shown, "JPEG", **shown.info), PLAIN) < 3


@pytest.mark.case
@pytest.mark.parametrize("name", ["x.psd", "x.h5", "x.xbm", "x", "absent/x.png"])
def test_a_plot_that_cannot_be_saved_is_a_clear_error(name, tmp_path, index):
    (folder := tmp_path / "plots").mkdir()
    drawables = rbir.palette(PLAIN), rbir.segment(PLAIN), rbir.concept_tree(), index.search(PLAIN)
    for drawable in drawables:
        with pytest.raises(rbir.ArgumentError, match="cannot"):
            drawable.plot(folder / name)
    assert not list(folder.iterdir())


@pytest.mark.case
def test_the_variance_bits_follow_a_colours_three_channels():
    """As in `DominantColorCS::StartEncode` of MPEG-7's reference software."""
    palette = rbir.Palette((rbir.Colour((255, 8, 130), 0.5, (True, False, True)),), coherency=1.0)
    header, colour = "000 0 0 1 11111", "10000 11111 00001 10000 1 0 1"
    assert palette.to_bytes() == int(f"{header}{colour}000000".replace(" ", ""), 2).to_bytes(5)
    assert len(palette.to_bytes(variances=False)) == 4


def test_an_image_that_the_caller_opened_keeps_its_frame():
    frames = [Image.new("RGB", PLAIN.size), PLAIN]
    opened = Image.open(io.BytesIO(encoded(frames[0], save_all=True, append_images=frames[1:])))
    assert (loss(opened, frames[0]), opened.tell()) == (0, 0)
