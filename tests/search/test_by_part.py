import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene


def striped(size):
    stripes = np.arange(size[0]) // 8 % 2 == 0
    row = np.where(stripes[:, None], (240, 20, 200), (90, 0, 120)).astype(np.uint8)
    return Image.fromarray(np.tile(row, (size[1], 1, 1)))


def with_patch(number, place):
    picture = draw_scene(number)[1]
    picture.paste(striped((128, 96)), place)
    return picture


@pytest.fixture
def planted(index):
    index.add({"planted": with_patch(101, (240, 20))})
    return index


def overlap(box, other):
    width, height = (
        max(0, min(box[a] + box[a + 2], other[a] + other[a + 2]) - max(box[a], other[a]))
        for a in (0, 1)
    )
    return width * height / (box[2] * box[3] + other[2] * other[3] - width * height)


def test_each_way_to_name_a_part_finds_it_elsewhere(planted):
    query = with_patch(102, (30, 140))
    mask = np.zeros((256, 384), bool)
    mask[140:236, 30:158] = True
    found = rbir.segment(query)
    region = found.regions[found.labels[190, 90]]
    assert planted.search(query)[0].id != "planted"
    planted.add({"query": query})
    parts = [
        {"box": (30, 140, 128, 96)},
        {"mask": mask},
        {"point": (90, 190)},
        {"regions": [region]},
    ]
    others = [id for id in planted if id != "query"]
    for part in parts:
        for example in ({"image": query, "ids": others}, {"id": "query"}):
            hit = planted.search(**example, **part)[0]
            assert hit.id == "planted"
            assert overlap(hit.box, (240, 20, 128, 96)) > 0.7
            assert overlap(hit.matches[0].query_box, (30, 140, 128, 96)) > 0.7


def test_what_surrounds_a_box_has_no_effect(planted):
    first, second = (
        planted.search(with_patch(number, (32, 140)), box=(40, 148, 112, 80))
        for number in (102, 107)
    )
    assert [(h.id, h.distance) for h in first] == [(h.id, h.distance) for h in second]


def test_a_box_is_in_upright_full_size_pixels(planted, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = with_patch(102, (30, 140)).resize((1536, 1024))
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    assert planted.search(tmp_path / "turned.jpg", box=(120, 560, 512, 384))[0].id == "planted"


def test_a_whole_image_search_has_no_box(index):
    assert index.search(id="beach-0")[0].box is None


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"box": (400, 0, 10, 10)}, "covers no pixel of the 384 x 256 image"),
        ({"box": (0, 0, -5, 10)}, "covers no pixel"),
        ({"box": (0, 0, 10)}, "4 finite"),
        ({"point": (-1, 5)}, "covers no pixel"),
        ({"mask": np.ones((384, 256), bool)}, r"\(256, 384\)"),
        ({"mask": np.ones(5, bool)}, "shape"),
        ({"mask": np.zeros((256, 384), bool)}, "empty"),
        ({"regions": [40]}, "has regions 0 to"),
        ({"regions": []}, "has regions 0 to"),
        ({"box": (0, 0, 9, 9), "point": (1, 1)}, "only one of"),
    ],
)
def test_bad_parts_name_their_cause(index, scenes, part, cause):
    for example in ({"image": scenes["beach-0"]}, {"id": "beach-0"}):
        with pytest.raises(rbir.ArgumentError, match=cause):
            index.search(**example, **part)


def test_segment_labels_every_pixel_and_names_large_regions(scenes):
    found = rbir.segment(scenes["beach-0"])
    assert found.labels.shape == (256, 384)
    assert len({found.labels[y, 10] for y in (30, 130, 250)}) == 3  # Sky, sea and sand.
    for region, rings in zip(found.regions, found.outlines(), strict=True):
        rows, columns = np.nonzero(found.labels == region.label)
        assert region.area == pytest.approx(len(rows) / found.labels.size, abs=0.01)
        box = (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
        assert region.box == pytest.approx(box, abs=4)
        assert np.vstack(rings).min(axis=0) == pytest.approx(box[:2], abs=4)
    assert found.regions[found.labels[30, 10]].place == "top"
    assert found.draw().size == (768, 512)
