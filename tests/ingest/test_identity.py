"""What people wrote belongs to a picture, and not to the name of its file."""

import io
import json
import shutil
import unicodedata

import pytest
from PIL import Image, ImageEnhance, ImageOps

import rbir_fast as rbir
from bench.safety import housekeeping
from tests.conftest import encoded


@pytest.fixture
def album(tmp_path, scenes, empty):
    """1.jpg, 2.jpg and 3.jpg, indexed with the tags "one", "two" and "three" and a number each."""
    folder = tmp_path / "library" / "album"
    folder.mkdir(parents=True)
    (folder.parent / "other.jpg").write_bytes(scenes["night-5"])
    for number, image in enumerate(list(scenes.values())[:3], 1):
        (folder / f"{number}.jpg").write_bytes(image)
    empty.add(folder.parent)
    for number, word in enumerate(["one", "two", "three"], 1):
        empty.tag({str(folder / f"{number}.jpg"): [word]})
        empty.set_metadata(str(folder / f"{number}.jpg"), {"number": number})
    return folder


def words(index, path):
    record = index.get(str(path))
    return record.tags, record.metadata


def with_comment(jpeg, comment):
    return jpeg[:2] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + jpeg[2:]


ONE, TWO, THREE = (["one"], {"number": 1}), (["two"], {"number": 2}), (["three"], {"number": 3})
NOTHING = ([], {})


@pytest.mark.case
@pytest.mark.parametrize("renames", ["1x 21 x2", "34 23 12"], ids=["swap", "renumber"])
def test_words_go_with_renamed_pictures(renames, album, empty):
    expected = {"1": ONE, "2": TWO, "3": THREE}
    for old, new in renames.split():
        (album / f"{old}.jpg").rename(album / f"{new}.jpg")
        expected[new] = expected.pop(old)
    empty.add(album)
    assert {name: words(empty, album / f"{name}.jpg") for name in expected} == expected
    assert len(empty) == 4


@pytest.mark.case
def test_an_unrelated_picture_does_not_inherit_from_a_name(album, empty, scenes, tmp_path):
    (album / "1.jpg").rename(tmp_path / "away.jpg")
    (album / "1.jpg").write_bytes(list(scenes.values())[4])
    empty.add(album)
    assert words(empty, album / "1.jpg") == NOTHING
    empty.add(tmp_path / "away.jpg")
    assert words(empty, tmp_path / "away.jpg") == ONE


@pytest.mark.case
@pytest.mark.parametrize("also", ["comment", "prune first"])
def test_a_renamed_file_is_followed(also, album, empty):
    content = (album / "1.jpg").read_bytes()
    (album / "1.jpg").unlink()
    (album / "new.jpg").write_bytes(with_comment(content, b"hi") if also == "comment" else content)
    if also == "prune first":
        assert empty.prune(album) == [str(album / "1.jpg")]
    empty.add(album)
    empty.prune(album)
    assert (words(empty, album / "new.jpg"), len(empty)) == (ONE, 4)


@pytest.mark.parametrize(
    "edit",
    [
        lambda picture: ImageEnhance.Brightness(picture).enhance(1.2),
        lambda picture: picture.crop((20, 12, 370, 250)),
        lambda picture: picture.reduce(2),
        ImageOps.mirror,
        ImageOps.grayscale,
    ],
)
def test_a_retouch_in_place_keeps_its_words(edit, album, empty):
    (album / "1.jpg").write_bytes(encoded(edit(Image.open(album / "1.jpg")), "JPEG"))
    assert empty.add(album).added == 1
    assert words(empty, album / "1.jpg") == ONE


@pytest.mark.case
def test_an_id_of_the_callers_follows_its_file(empty, photos):
    empty.add({"sku": photos / "beach-0.jpg"})
    (photos / "beach-0.jpg").rename(photos / "new.jpg")
    empty.add(photos)
    empty.prune(photos)
    assert (empty.get("sku").path, len(empty)) == (str(photos / "new.jpg"), 12)


def test_an_id_of_the_callers_keeps_its_words_for_any_image(empty, scenes):
    empty.add(rbir.Item("sku", scenes["beach-0"], {"number": 1}))
    empty.tag({"sku": ["one"]})
    assert empty.add({"sku": scenes["night-5"]}).replaced == 1
    assert words(empty, "sku") == ONE


@pytest.mark.case
@pytest.mark.parametrize("absence", ["mount point", "dangling link", "wrong relocate"])
def test_pruning_leaves_what_may_only_be_out_of_reach(absence, album, empty, tmp_path):
    place = album
    if absence == "wrong relocate":
        (place := album.parent / "wrong").mkdir()
        (place / "notes.txt").touch()
        empty.relocate(album, place)
    else:
        album.rename(tmp_path / "drive")
        album.mkdir() if absence == "mount point" else album.symlink_to(tmp_path / "nowhere")
    pruned = empty.prune(album.parent)
    assert (pruned, words(empty, place / "1.jpg")) == ([], ONE)
    assert len(pruned.left) == 3
    assert absence.split()[-1] in pruned.left[str(place / "1.jpg")]
    assert len(empty.prune(album.parent, force=True)) == len(empty.waiting()) == 3


@pytest.mark.case
def test_the_words_of_a_deleted_copy_do_not_land_on_the_other(album, empty):
    copy = shutil.copy2(album / "1.jpg", album / "copy.jpg")
    empty.add(album)
    empty.tag({str(copy): ["public"]})
    (album / "1.jpg").unlink()
    empty.prune(album)
    empty.add(album)
    assert words(empty, copy) == (["public"], {})


@pytest.mark.case
@pytest.mark.parametrize("name", ["elsewhere", unicodedata.normalize("NFD", "café")])
def test_a_library_under_another_path_is_recognised(name, album, empty):
    album = album.rename(album.with_name("café"))
    empty.add(album)
    empty.prune(album.parent)
    moved = shutil.copytree(album, album.with_name(name))
    shutil.rmtree(album)
    empty.add(moved)
    assert (len(empty), words(empty, moved / "2.jpg")) == (4, TWO)


def test_a_drive_that_returns_beside_its_backup_has_the_words_that_it_had(album, empty, tmp_path):
    backup = shutil.copytree(album, tmp_path / "backup")
    drive = album.rename(tmp_path / "unplugged")
    empty.add(backup)
    empty.tag({str(backup / "1.jpg"): ["later"]})
    empty.add(drive.rename(album))
    assert words(empty, album / "1.jpg") == ONE
    assert (words(empty, backup / "1.jpg")[0], len(empty)) == (["later", "one"], 7)


@pytest.mark.case
@pytest.mark.parametrize("link", ["symbolic", "hard", "folder"])
def test_two_names_for_one_file_are_one_image(link, album, empty):
    if link == "folder":
        (album.parent / "alias").symlink_to(album)
        empty.add(album.parent / "alias")
    else:
        getattr(album / "0.jpg", "hardlink_to" if link == "hard" else "symlink_to")(album / "1.jpg")
    empty.add(album.parent)
    assert (len(empty), words(empty, album / "1.jpg"), empty.duplicates()) == (4, ONE, [])


def test_words_that_wait_can_be_seen_given_away_and_purged(album, empty, cli):
    for name in ("1.jpg", "2.jpg"):
        (album / name).unlink()
    empty.prune(album)
    first, second = empty.waiting()
    assert (first.path, first.tags, first.metadata) == (str(album / "1.jpg"), *ONE)
    assert "two" in cli("waiting", empty.path)[1]
    empty.restore(first.number, str(album.parent / "other.jpg"))
    assert (words(empty, album.parent / "other.jpg"), empty.waiting()) == (ONE, [second])
    assert (empty.purge(), empty.waiting()) == (1, [])


def test_removing_destroys_words(album, empty):
    empty.remove(str(album / "1.jpg"))
    empty.add(album)
    assert (words(empty, album / "1.jpg"), empty.waiting()) == (NOTHING, [])


@pytest.mark.case
def test_a_failed_start_removes_only_what_the_index_made(tmp_path):
    with pytest.raises(rbir.NotFoundError), rbir.Index(tmp_path / "new", create=True) as index:
        (tmp_path / "new" / "mine.txt").write_text("mine")
        index.get("nothing")
    assert [file.name for file in (tmp_path / "new").iterdir()] == ["mine.txt"]


@pytest.mark.case
def test_metadata_for_a_whole_run_is_merged(album, empty, cli):
    assert cli("index", empty.path, album, "--metadata", json.dumps({"trip": "Rome"}))[0] == 0
    assert empty.get(str(album / "1.jpg")).metadata == {"number": 1, "trip": "Rome"}


@pytest.mark.case
@pytest.mark.parametrize("way", ["merge", "convert"])
def test_predictions_concepts_and_annotators_are_carried_over(way, empty, photos, tmp_path):
    empty.add(photos)
    *tagged, untagged = sorted(photos.iterdir(), key=lambda file: file.name == "beach-6.jpg")
    empty.tag({str(file): [file.name.split("-")[0]] for file in tagged})
    empty.teach(rbir.Example("night sky", id=str(photos / "night-5.jpg"), regions=[0]))
    empty.train()
    assert empty.annotate_all(min_score=0) == 1
    predicted = empty.annotate(id=str(untagged))[0].word
    if way == "convert":
        assert not empty.convert(tmp_path / "new", "paper").failed
    with rbir.Index(tmp_path / "new", create=True) as new:
        if way == "merge":
            new.merge(empty)
        assert new.taught() == {"night sky": 1}
        assert new.annotate(id=str(untagged))
        assert [hit.id for hit in new.search(keywords=predicted, source="predicted")] == [
            str(untagged)
        ]


def test_merging_does_not_give_words_to_another_picture_of_the_same_path(album, empty, tmp_path):
    with rbir.Index(tmp_path / "other", create=True) as other:
        (album / "2.jpg").replace(album / "1.jpg")
        other.add(album / "1.jpg")
        empty.merge(other)
    assert words(empty, album / "1.jpg") == NOTHING
    assert [waiting.tags for waiting in empty.waiting()] == [["one"]]


@pytest.mark.case
@pytest.mark.parametrize("target", ["the query", "1.jpg"])
def test_a_plot_never_overwrites_a_photograph(target, album, empty, cli, tmp_path, scenes):
    (query := tmp_path / "query.jpg").write_bytes(scenes["beach-6"])
    file = query if target == "the query" else album / target
    before = file.read_bytes()
    assert cli("search", empty.path, query, "-k", 1, "--plot", file)[0] == 1
    assert file.read_bytes() == before
    assert Image.open(io.BytesIO(before)).format == "JPEG"


@pytest.mark.parametrize("seed", range(3))
def test_no_housekeeping_loses_or_misplaces_a_word(seed, tmp_path):
    assert housekeeping.run(300, seed, tmp_path)["tag"] > 10


def test_what_sync_took_out_does_not_pass_to_a_later_copy(album, empty, tmp_path):
    empty.sync([album / "2.jpg"])
    empty.add(copy := shutil.copy(album / "1.jpg", tmp_path / "public.jpg"))
    assert words(empty, copy) == NOTHING
    empty.add(album)
    assert words(empty, album / "1.jpg") == ONE


def test_words_that_wait_rejoin_a_picture_that_is_merged_in(album, empty, tmp_path):
    empty.sync([album / "2.jpg"])
    with rbir.Index(tmp_path / "other", create=True) as other:
        other.add(album, metadata={"theirs": 1})
        empty.merge(other)
    assert words(empty, album / "1.jpg") == (["one"], {"number": 1, "theirs": 1})
    assert empty.waiting() == []
    with pytest.raises(rbir.ArgumentError, match="both the source and the target"):
        empty.merge(empty.path)


@pytest.mark.parametrize("slip", [{"exclude": "onw"}, {"where": {}, "keywords": []}])
def test_a_slip_in_a_filter_removes_nothing(album, empty, slip):
    with pytest.raises(rbir.RbirError):
        empty.remove(**slip)
    assert len(empty) == 4


def test_a_manifest_of_paths_alone_leaves_metadata_alone(album, empty):
    (album / "list.csv").write_text("path\n..\\album\\1.jpg\n")
    assert empty.sync(album / "list.csv").unchanged == 1
    assert words(empty, album / "1.jpg") == ONE
