"""Tag and example files that are easily misread, and words that are easily misplaced."""

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene

pytestmark = pytest.mark.case


@pytest.fixture
def tag_by(empty, photos, tmp_path):
    """Return a function that reads a file's text, and gives the tags and the lines that failed."""
    empty.add(photos, workers=1)

    def tag_by(text, **options):
        (tmp_path / "tags.csv").write_text(text, encoding="utf-8")
        failed = empty.tag(tmp_path / "tags.csv", **options).failed
        tags = {id.rsplit("/")[-1]: tags for id in empty if (tags := empty.get(id).tags)}
        return tags, list(failed)

    return tag_by


def test_a_first_row_with_the_words_of_a_header_is_data(tag_by):
    tags = {"beach-0.jpg": ["label", "photo"], "night-5.jpg": ["moon", "owl"]}
    assert tag_by("beach-0.jpg,photo,label\nnight-5.jpg,owl,moon") == (tags, [])


def test_so_is_one_whose_image_is_not_indexed(tag_by):
    found = tag_by("gone.jpg,photo,label\nnight-5.jpg,beach-0.jpg,moon")
    assert found == ({"night-5.jpg": ["beach-0.jpg", "moon"]}, ["line 1"])


def test_an_unknown_header_is_named_as_the_doubt(tag_by, empty):
    with pytest.raises(rbir.ArgumentError, match=r"line 2 .* could be a header"):
        tag_by("sep=;\nBild;Jahr;Wörter\nbeach-0.jpg;2024;sky")
    assert empty.info()["tagged"] == 0


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("other,beach-0.jpg", "photos,night-5.jpg"),
        ("C:\\other\\,beach-0.jpg", "photos\\,night-5.jpg"),
        ("other,photos/beach-0.jpg", "photos,photos/night-5.jpg"),
    ],
)
def test_a_row_in_another_folder_tags_no_namesake(tag_by, wrong, right):
    found = tag_by(f"folder,file,tags\n{wrong},cat\n{right},owl")
    assert found == ({"night-5.jpg": ["owl"]}, ["line 2"])


def test_a_file_is_found_under_the_callers_own_id(empty, photos):
    empty.add({"sku-1": photos / "beach-0.jpg"})
    (photos / "tags.csv").write_text("file,tags\nbeach-0.jpg,sea")
    assert empty.tag(photos / "tags.csv").failed == {}
    assert empty.get("sku-1").tags == ["sea"]


@pytest.mark.parametrize("names", ["Keywords,Subject", "IPTC:Keywords,XMP-dc:Subject"])
def test_exiftools_words_may_be_in_either_column(tag_by, names):
    tag_by("id,tags\nbeach-0.jpg,old")
    rows = 'photos/beach-0.jpg,,"sky, sea"\n./photos/night-5.jpg,owl,moon'
    tags = {"beach-0.jpg": ["sea", "sky"], "night-5.jpg": ["moon", "owl"]}
    assert tag_by(f"SourceFile,{names}\n{rows}", replace=True) == (tags, [])


@pytest.mark.parametrize("end", ["sky", ""])
def test_a_separator_in_a_title_makes_no_tag(tag_by, end):
    text = f'id,title,tags\nbeach-0.jpg,Rome, at night,{end}\nnight-5.jpg,"Oslo, at night",owl'
    assert tag_by(text) == ({"night-5.jpg": ["owl"]}, ["line 2"])


def test_cells_that_stand_for_nothing_are_empty(tag_by):
    cells = ["NaN", "NULL", "{}", "[]", "None", "#N/A", "\\N", '"{sky,NULL}"']
    text = "id,tags,person\n" + "".join(f"beach-0.jpg,{cell},NULL\n" for cell in cells)
    assert tag_by(text) == ({"beach-0.jpg": ["sky"]}, [])
    assert tag_by('{"id": "night-5.jpg", "tags": NaN}') == ({"beach-0.jpg": ["sky"]}, [])


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\npath;concept;x;y\nsunset-2.jpg;dusk;10;10",
        "My examples\n\npath,concept,x,y\nsunset-2.jpg,dusk,10,10",
        "path;concept;x;y\nsunset-2.jpg;dusk;10,5;10,25",
        '{"path": "sunset-2.jpg", "concept": "dusk", "x": 10.5, "y": 10}',
    ],
)
def test_example_files_are_read_as_tag_files_are(empty, photos, text):
    (photos / "examples.csv").write_text(text)
    assert empty.teach(photos / "examples.csv") == {"dusk": 1}


def test_a_number_that_could_be_two_is_named(empty, photos):
    (photos / "examples.csv").write_text("path;concept;x;y\nsunset-2.jpg;dusk;1,250;10")
    with pytest.raises(rbir.ArgumentError, match=r"line 2 .* could be 1250 or 1\.25"):
        empty.teach(photos / "examples.csv")


def test_a_string_of_words_is_split_as_in_a_file(index, cli):
    index.tag({"beach-0": "sky, sea", "night-5": ["rome, at night"]})
    cli("tag", index.path, "sunset-2", "sun; dusk", "red sky")
    tags = [index.get(id).tags for id in ("beach-0", "night-5", "sunset-2")]
    assert tags == [["sea", "sky"], ["rome, at night"], ["dusk", "red sky", "sun"]]
    assert (index.untag("beach-0", "sky, sea"), index.untag("night-5", "rome, at night")) == (2, 1)


@pytest.mark.parametrize(
    "correct",
    [lambda index: index.tag({"night-59": "owl"}), lambda index: index.untag("night-59", "moon")],
    ids=["tag", "untag"],
)
def test_a_correction_supersedes_wrong_predictions(tagged, correct):
    def found():
        return "night-59" in [hit.id for hit in tagged.search(keywords="moon", k=60)]

    tagged.train()
    tagged.annotate_all()
    assert found()
    correct(tagged)
    assert not found()


@pytest.mark.parametrize("source", ["image", "thumbnail"])
@pytest.mark.parametrize("part", ["box", "mask"])
def test_a_small_part_teaches_its_own_pixels(index, source, part):
    def with_label(number, side):
        pixels = np.array(draw_scene(number)[1])
        pixels[10 : 10 + side, 10 : 10 + side] = 250, 20, 200
        return pixels

    example, mask = with_label(0, 24), np.zeros((256, 384), bool)
    mask[10:34, 10:34] = True
    index.add({"example": example, "large": with_label(6, 80)}, thumbnails=True, workers=1)
    options = {"image": example} if source == "image" else {"id": "example"}
    index.teach(
        rbir.Example("label", **options, **{part: {"box": (10, 10, 24, 24)}.get(part, mask)})
    )
    found = [hit.id for hit in index.search(keywords="label", k=60)]
    assert (found[0], len(found) <= 2) == ("large", True)
