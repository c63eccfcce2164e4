"""Groups of copies that one can delete from."""

import itertools
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import rbir_fast as rbir
from bench.library import pictures
from rbir_fast.cli.scenes import draw_scene
from rbir_fast.search.duplicates import evidence
from tests.conftest import encoded


def photograph(seed, size=(384, 256)):
    """Colours with detail at every scale."""
    random, layers = np.random.default_rng(seed), []
    for cells, weight in ((4, 0.4), (12, 0.3), (40, 0.2), (130, 0.1)):
        noise = random.integers(256, size=(cells, cells, 1)) + random.normal(
            0, 40, (cells, cells, 3)
        )
        noise = Image.fromarray(noise.clip(0, 255).astype(np.uint8))
        layers.append(weight * np.asarray(noise.resize(size, Image.Resampling.BICUBIC)))
    return Image.fromarray(sum(layers).astype(np.uint8))


def smooth(seed, size=(600, 400)):
    corners = np.random.default_rng(seed).integers(256, size=(2, 2, 3), dtype=np.uint8)
    return Image.fromarray(corners).resize(size, Image.Resampling.BICUBIC)


def edited(name, picture, seed=0):
    return pictures.COPIES[name](picture, np.random.default_rng(seed))


def kinds(groups):
    return [dict(zip(group, group.kinds, strict=True)) for group in groups]


@pytest.fixture
def save(empty, tmp_path):
    """Index pictures as files, each newer than the last, under their names."""
    clock = itertools.count(10**9)

    def run(named, quality=90, suffix="jpg"):
        for name, picture in named.items():
            picture.save(path := tmp_path / f"{name}.{suffix}", quality=quality)
            os.utime(path, (next(clock),) * 2)
        assert not empty.add({name: tmp_path / f"{name}.{suffix}" for name in named}).failed

    return run


@pytest.mark.case
@pytest.mark.parametrize("name", pictures.COPIES)
def test_each_kind_of_copy_is_found(empty, save, name):
    save({f"{n}": photograph(n) for n in range(6)})
    save({f"{n} copy": edited(name, photograph(n), n) for n in range(6)}, quality=80)
    kind = "same" if name == "a third of the size" else "edited"
    assert kinds(empty.duplicates()) == [{f"{n}": "identical", f"{n} copy": kind} for n in range(6)]
    assert len(empty.duplicates(0.99)) == 6 * (kind == "same")


def test_all_the_kinds_make_one_group_with_the_original_first(empty, save, tmp_path):
    save({name: edited(name, photograph(1)) for name in pictures.COPIES}, quality=80)
    save({"poor": photograph(1)}, quality=40)
    save({"original": photograph(1), "other": photograph(2)})
    empty.add({"twin": shutil.copy(tmp_path / "original.jpg", tmp_path / "twin.jpg")})
    (group,) = empty.duplicates(workers=2)
    assert group[:2] == ["original", "twin"]
    assert group.kinds == ["identical"] * 2 + ["same"] * 2 + ["edited"] * 5
    assert empty.duplicates(ids=["poor", "grey", "other"]) == [["poor", "grey"]]


def test_an_uneven_frame_is_not_taken_for_more_of_the_picture(empty, save):
    save(
        {"print": ImageOps.expand(photograph(2), (18, 18, 18, 54), "white"), "bare": photograph(2)}
    )
    assert empty.duplicates() == [["bare", "print"]]


def test_whole_and_colour_come_before_size(empty, save):
    large = photograph(3, (768, 512))
    save({name: edited(name, large) for name in ("grey", "framed", "20% cropped off-centre")})
    save({"small": large.reduce(2)})
    assert [(group[0], len(group)) for group in empty.duplicates()] == [("small", 4)]


@pytest.mark.parametrize(("suffix", "edit"), [("png", Image.Image.copy), ("jpg", ImageOps.mirror)])
def test_saving_again_at_a_higher_quality_makes_no_keeper(empty, save, tmp_path, suffix, edit):
    save({"source": photograph(4), "lossy": photograph(5)}, quality=70)
    again = edit(Image.open(tmp_path / "source.jpg"))
    save({"again": again, "fine": edit(photograph(5))}, 96, suffix)
    assert empty.duplicates() == [["source", "again"], ["fine", "lossy"]]


@pytest.mark.case
def test_ten_copies_in_two_sizes_are_one_group(empty, save):
    for n in range(5):
        save({f"large {n}": photograph(6), f"small {n}": photograph(6).reduce(2)}, 90 - n)
    assert [(group[0], len(group)) for group in empty.duplicates()] == [("large 0", 10)]


@pytest.mark.parametrize("draw", [smooth, lambda n: draw_scene(n)[1]])
def test_featureless_pictures_have_copies_too(empty, save, draw):
    save({f"{n}": draw(n) for n in range(12)})
    save({f"{n} small": draw(n).reduce(2 + n % 2) for n in range(12)}, quality=80)
    assert empty.duplicates() == [[f"{n}", f"{n} small"] for n in range(12)]


@pytest.mark.case
@pytest.mark.parametrize("name", pictures.DRAWN)
@pytest.mark.parametrize("held", ["files", "thumbnails", "signatures"])
def test_drawn_look_alikes_stay_apart(empty, save, name, held):
    drawn = {f"{n}": pictures.DRAWN[name](n, np.random.default_rng(n)) for n in range(6)}
    if held == "files":
        save(drawn | {"copy": drawn["3"].reduce(2)})
    else:
        empty.add(drawn, thumbnails=held == "thumbnails")
    assert empty.duplicates() == [["3", "copy"]] * (held == "files")


@pytest.mark.case
def test_flavours_of_one_brand_stay_apart(empty, data):
    assert empty.add(data / "grocery" / "catalogue").added == 81
    assert empty.duplicates() == []


@pytest.mark.case
@pytest.mark.parametrize("burst", pictures.BURSTS.values())
def test_frames_of_a_burst_are_only_similar(empty, save, burst):
    for n in range(5):
        first, second = burst(photograph(n), smooth(n), np.random.default_rng(n))
        save({f"{n}a": first, f"{n}b": second})
    assert empty.duplicates() == []
    assert [group.kinds for group in empty.duplicates(0.8)] == [["identical", "similar"]] * 5


def test_a_chain_of_near_pairs_does_not_join_its_ends(empty, save):
    """Two pictures differ in a corner, which a crop of both lacks; or in hue, which grey lacks."""
    marked, tinted = photograph(7), photograph(8).convert("YCbCr")
    ImageDraw.Draw(marked).rectangle((5, 5, 30, 30), "red")
    tinted.paste(Image.merge("YCbCr", [tinted.split()[n] for n in (0, 2, 1)]))
    save({"plain": photograph(7), "marked": marked, "crop": marked.crop((45, 35, 384, 256))})
    save({"true": photograph(8), "tinted": tinted.convert("RGB"), "grey": tinted.split()[0]})
    assert [set(group) & {"crop", "grey"} and len(group) for group in empty.duplicates()] == [2, 2]


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
@pytest.mark.parametrize("thumbnails", [False, True])
def test_images_that_are_not_files(tmp_path, descriptor, thumbnails):
    images = {"a": photograph(1), "half": photograph(1).reduce(2), "b": photograph(2)}
    images |= {"mirror": ImageOps.mirror(photograph(2))}
    images |= {"c": encoded(photograph(3)), "twin": encoded(photograph(3))}
    images |= {"smooth": smooth(4), "small": smooth(4).reduce(3)}
    images["d"], images["moved"] = pictures.on_a_tripod(
        photograph(5), smooth(5), np.random.default_rng(5)
    )
    with rbir.Index(tmp_path / "index", create=True, descriptor=descriptor) as index:
        index.add(images, thumbnails=thumbnails)
        assert kinds(index.duplicates()) == [
            {"a": "identical", "half": "same"},
            {"b": "identical", "mirror": "edited"},
            {"c": "identical", "twin": "identical"},
            {"smooth": "identical", "small": "same"},
        ]


def test_a_file_that_is_gone_or_changed_is_never_the_keeper(empty, save, tmp_path):
    save({f"{n}": photograph(n) for n in (1, 2)})
    save({f"{n} small": photograph(n).reduce(2) for n in (1, 2)})
    assert len(empty.duplicates()) == 2
    (tmp_path / "1.jpg").unlink()
    photograph(3).save(tmp_path / "2.jpg")
    assert empty.duplicates() == []
    assert kinds(empty.duplicates(0.8)) == [{"1 small": "identical", "1": "similar"}]


def test_two_names_of_one_file_are_no_copies(empty, save, tmp_path):
    save({"a": photograph(1)})
    (tmp_path / "link.jpg").symlink_to(tmp_path / "a.jpg")
    empty.add({"link": tmp_path / "link.jpg", "again": tmp_path / "a.jpg"})
    assert (len(empty), empty.duplicates()) == (3, [])


def test_vectors_are_identical_or_similar(tmp_path):
    vectors = {"a": [1, 0, 0], "b": [0, 1, 0], "twin": [1, 0, 0], "far": [1, 0, 1]}
    vectors |= {f"near {n:02}": [n / 100, 1, 0.1] for n in range(20)}
    with rbir.Index(tmp_path / "index", create=True, descriptor=rbir.Vectors(3)) as index:
        index.add(vectors)
        assert index.duplicates() == [["a", "twin"]]
        near, equal = index.duplicates(0.8, exclude_ids=["near 19"])
        assert (near[0], near.kinds, equal) == (
            "b",
            ["identical"] + ["similar"] * 19,
            ["a", "twin"],
        )


def test_only_new_pairs_are_verified_and_progress_is_shown(empty, save, monkeypatch):
    verified, steps, verify = [], [], evidence.verify
    monkeypatch.setattr(evidence, "verify", lambda *pair: verified.append(1) or verify(*pair))
    save({f"{n}{size}": photograph(n).reduce(size) for n in range(4) for size in (1, 2)})
    groups = empty.duplicates(progress=lambda *step: steps.append(step))
    assert (len(groups), len(verified)) == (4, 4)
    assert steps == sorted(steps)
    assert steps[-1][0] == steps[-1][1] >= 8
    save({"a": photograph(9), "b": photograph(9).reduce(2)})
    with rbir.Index(empty.path) as reopened:
        assert (reopened.duplicates(), len(verified)) == ([*groups, ["a", "b"]], 5)


def test_tiny_thin_and_no_pictures(empty, save):
    assert empty.duplicates() == []
    for quality in (90, 70):
        sizes = {"dot": (1, 1), "icon": (9, 9), "strip": (900, 3), "pole": (5, 700)}
        save({f"{k} {quality}": smooth(n, sizes[k]) for n, k in enumerate(sizes)}, quality)
    groups = empty.duplicates()
    assert ["pole 90", "pole 70"] in groups
    assert all(len({id.split()[0] for id in group}) == 1 for group in groups)


def test_the_command(empty, save, cli, tmp_path):
    save({"a": photograph(1), "b": edited("grey", photograph(1))})
    _, said, _ = cli("duplicates", empty.path, "--kinds", "--plot", tmp_path / "groups.png")
    assert said == "keep\ta\nedited\tb\n\n1 groups\n"
    assert Image.open(tmp_path / "groups.png").width > 300
    assert json.loads(cli("duplicates", empty.path, "--json")[1]) == [["a", "b"]]
    assert cli("duplicates", empty.path, "--plot", tmp_path / "b.jpg")[0] == 1
