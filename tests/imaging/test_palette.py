import json

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from rbir_fast.imaging.palette import Palette
from tests.imaging.drawing import BLUE, GREEN, RED, SAND, bands, random_palette
from tests.kernels.twins import palettes as twins


def made_of(palette):
    return [(colour.rgb, round(colour.share, 1)) for colour in palette.colours]


def test_flat_bands_give_their_colours_and_shares():
    found = rbir.palette(bands((SAND, 38), (BLUE, 76), (RED, 14)))  # Already the working size.
    assert made_of(found) == [(BLUE, 0.6), (SAND, 0.3), (RED, 0.1)]
    assert found.coherency > 0.95
    assert not any(any(colour.varied) for colour in found.colours)


def test_noise_has_eight_varied_colours_and_little_coherency():
    coarse = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    found = rbir.palette(coarse.repeat(2, axis=0).repeat(2, axis=1))
    assert len(found.colours) == 8
    assert all(any(colour.varied) for colour in found.colours)
    assert found.coherency < 0.3


def test_a_signature_holds_the_same_palette(scenes):
    assert rbir.palette(rbir.describe(scenes["beach-0"])) == rbir.palette(scenes["beach-0"])


def test_a_part_has_only_its_own_colours():
    picture = bands((BLUE, 40), (GREEN, 20), (SAND, 40))
    assert made_of(rbir.palette(picture, box=(0, 44, 50, 12))) == [(GREEN, 1.0)]
    mask = np.zeros(picture.shape[:2], bool)
    mask[:30] = mask[90:] = True
    found = rbir.palette(picture, mask=mask)
    assert [colour.rgb for colour in found.colours] == [BLUE, SAND]
    assert found.colours[0].share == pytest.approx(0.75, abs=0.02)


def test_a_signature_has_no_parts(scenes):
    with pytest.raises(rbir.ArgumentError, match="pass the image"):
        rbir.palette(rbir.describe(scenes["beach-0"]), box=(0, 0, 9, 9))


@pytest.mark.parametrize("variances", [True, False])
def test_the_binary_form_goes_both_ways(variances):
    random = np.random.default_rng(0)
    for _ in range(300):
        palette = random_palette(random)
        content = palette.to_bytes(variances=variances)
        decoded = Palette.from_bytes(content)
        assert decoded.to_bytes(variances=variances) == content
        kept = [colour for colour in palette.colours if colour.share >= 1 / 32]
        for before, after in zip(kept, decoded.colours, strict=True):
            assert after.rgb == tuple(channel & 248 for channel in before.rgb)
            assert after.share == pytest.approx(before.share, abs=1 / 50)
            assert after.varied == (before.varied if variances else (False,) * 3)


@pytest.mark.parametrize("content", [b"", "text", b"\xe0\0\0\0", b"\x10\0\0\0", bytes(26)])
def test_malformed_bytes_are_refused(content):
    with pytest.raises(rbir.ArgumentError):
        Palette.from_bytes(content)


@pytest.mark.parametrize("variances", [False, True])
@pytest.mark.parametrize("coherency", [False, True])
def test_the_standard_distance_agrees_with_its_twin(variances, coherency):
    random = np.random.default_rng(1)
    for _ in range(12):
        first, second = random_palette(random, 96), random_palette(random, 96)
        found = first.distance(second, variances=variances, coherency=coherency)
        assert found == pytest.approx(twins.mpeg7(first, second, variances, coherency), rel=5e-3)


def test_the_standard_distance_by_hand():
    assert Palette.parse("red").distance(Palette.parse("red")) == pytest.approx(0, abs=1e-6)
    assert Palette.parse("red").distance(Palette.parse("blue")) == pytest.approx(2**0.5)


@pytest.mark.parametrize(
    "colours",
    [
        "60% #1e90ff, 40% #f4e3b2",
        "#F4E3B2 40 %; Dodger Blue: 60.0%",
        " 60%rgb(30, 144, 255) and f4e3b2, ",
        {"#1e90ff": 0.6, SAND: 0.4},
        {BLUE: 60, "#f4e3b2": 40},
    ],
)
def test_colours_as_people_write_them(colours):
    palette = Palette.parse(colours)
    assert (made_of(palette), palette.rest) == ([(BLUE, 0.6), (SAND, 0.4)], 0)
    assert made_of(Palette.parse(str(palette))) == made_of(palette)


def test_shares_short_of_the_whole_leave_the_rest_open():
    assert Palette.parse("30% red").rest == pytest.approx(0.7)
    assert Palette.parse("33% red, 33% tan, 33% blue").rest == 0


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        ("", "1 to 8"),
        ("red," * 9, "1 to 8"),
        ("blurple", "not a colour"),
        ("-5% red", "not a colour"),
        ("12,5% red", "not a colour"),
        ("rgb(300, 0, 0)", "not a colour"),
        ("80% red, 40% tan", "120%"),
        ("100% red, tan", "no share"),
        ({"red": float("nan")}, "finite"),
        ({"red": -0.5}, "no share"),
        (7, "must be text"),
    ],
)
def test_bad_colours_are_explained(colours, cause):
    with pytest.raises(rbir.ArgumentError, match=cause):
        Palette.parse(colours)


def test_the_command(cli, tmp_path):
    Image.fromarray(bands((BLUE, 76), (SAND, 52))).save(tmp_path / "beach.png")
    code, out, _ = cli("palette", tmp_path / "beach.png", "--json", "--plot", tmp_path / "out.png")
    assert code == 0
    assert [colour["hex"] for colour in json.loads(out)["colours"]] == ["#1e90ff", "#f4e3b2"]
    with Image.open(tmp_path / "out.png") as strip:
        assert (strip.getpixel((0, 0)), strip.getpixel((479, 0))) == (BLUE, SAND)
