import csv
import json

import pytest

import rbir_fast as rbir

EXPECTED = {"beach-0.jpg": ["sea", "sky"], "meadow-1.jpg": ["café", "tall grass"]}
CLEAN = 'id,tags\nbeach-0.jpg,"sky,sea"\nmeadow-1.jpg,"tall grass,café"\n'
FILES = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "title": "Holiday, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "header repeated": CLEAN + CLEAN,
    "no header": CLEAN.removeprefix("id,tags\n"),
    "no quotes": CLEAN.replace('"', ""),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "semicolons": "sep=;\nFile Name;Keywords\nbeach-0.jpg;sky, sea\nmeadow-1.jpg;tall grass|café",
    "tabs": "n\ttags\tpath\n1\tsky;sea\t.\\beach-0.jpg\n2\ttall  grass;café\tphotos/meadow-1.jpg",
    "a hint for Excel and no header": "sep=,\n" + CLEAN.removeprefix("id,tags\n"),
    "a separator after each row": "id,n,tags\nbeach-0.jpg,1,sky;sea,\n"
    "meadow-1.jpg,2,tall grass;café,",
    "columns": "image, Tag 1, Tag 2,\nbeach-0.jpg, sky, sea,\nmeadow-1.jpg, tall grass, café,",
    "row per word": "beach-0.jpg;sky\nbeach-0.jpg;sea\nmeadow-1.jpg;tall grass\nmeadow-1.jpg;café",
    "pandas": ",id,tags\n0,beach-0.jpg,\"['sky', 'sea']\"\n"
    "1,meadow-1.jpg,\"['tall grass', 'café']\"",
    "JSON Lines": '{"id": "beach-0.jpg", "tags": ["sky", "sea"]}\n\n'
    '{"Keywords": "tall grass, café", "File": "meadow-1.jpg", "year": 2024}',
}


@pytest.fixture
def album(empty, photos):
    empty.add(photos, workers=1)
    return empty


def tags_by_name(index):
    return {id.rsplit("/")[-1]: tags for id in index if (tags := index.get(id).tags)}


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "tags.txt").write_bytes(text.encode(encoding))
    return tmp_path / "tags.txt"


def test_tags_are_normalised_counted_and_searchable(index):
    report = index.tag({"beach-0": ["Sea ", "sea", "Beach  Ball"], "night-5": "owl", "gone": ["x"]})
    assert (report.images, report.added, list(report.failed)) == (2, 3, ["gone"])
    assert index.get("beach-0").tags == ["beach ball", "sea"]
    assert index.tag({"night-5": "owl"}).added == 0
    assert [hit.id for hit in index.search(keywords="OWL")] == ["night-5"]


def test_replacing_touches_only_that_persons_words(index):
    index.tag({"beach-0": ["sea", "sky"]}, person="Ann")
    index.tag({"beach-0": ["sand", "sky"]}, person="Bob")
    index.tag({"beach-0": ["ball"]}, person="ann", replace=True)
    assert index.get("beach-0").tags == ["ball", "sand", "sky"]
    assert index.untag("beach-0", "Sky") == 1
    assert index.untag(["beach-0"]) == 2
    assert index.get("beach-0").tags == []


@pytest.mark.parametrize("words", [[""], [None], ["a\0b"], ["x" * 201], None])
def test_a_bad_word_changes_nothing(index, words):
    with pytest.raises(rbir.ArgumentError):
        index.tag({"beach-0": ["sea"], "night-5": words})
    assert index.info()["tagged"] == 0


@pytest.mark.parametrize("form", FILES)
def test_files_as_people_save_them(album, tmp_path, form):
    report = album.tag(saved(tmp_path, FILES[form]))
    assert (report.images, report.added, report.failed) == (2, 4, {})
    assert tags_by_name(album) == EXPECTED


def test_options_settle_what_a_file_leaves_open(album, tmp_path):
    file = saved(tmp_path, "Bild;Jahr;Wörter\nbeach-0.jpg;2024;sky sea\n", "utf-16")
    with pytest.raises(rbir.ArgumentError, match="name its encoding"):
        album.tag(file)
    with pytest.raises(rbir.ArgumentError, match="name the two columns"):
        album.tag(file, encoding="utf-16")
    album.tag(file, encoding="utf-16", id_column="bild", tag_column="Wörter", separators=" ")
    assert tags_by_name(album) == {"beach-0.jpg": ["sea", "sky"]}


def test_rows_that_cannot_be_used_are_reported_by_line(album, scenes, tmp_path):
    album.add({"other/night-5.jpg": scenes["night-5"]})
    rows = [
        "id,tags,user",
        "gone.jpg,a",
        "",
        "night-5.jpg,b",
        ",c",
        "beach-0.jpg,sea",
        "x,y,z,extra",
    ]
    report = album.tag(saved(tmp_path, "\n".join(rows)))
    assert list(report.failed) == ["line 2", "line 4", "line 5", "line 7"]
    assert "gone.jpg" in report.failed["line 2"]
    assert "2 images" in report.failed["line 4"]
    assert tags_by_name(album) == {"beach-0.jpg": ["sea"]}
    lines = ['{"id": "beach-0.jpg", "tags": [{}]}', '{"id": ', '{"id": "beach-0.jpg"}', "[]"]
    assert len(album.tag(saved(tmp_path, "\n".join(lines))).failed) == 4


def test_a_file_that_is_not_indexed_lends_its_tags_to_no_namesake(album, tmp_path):
    (tmp_path / "beach-0.jpg").write_bytes(b"another picture")
    assert list(album.tag(saved(tmp_path, CLEAN)).failed) == ["line 2"]
    assert list(tags_by_name(album)) == ["meadow-1.jpg"]


def test_an_unclosed_quote_does_not_swallow_rows(album, tmp_path):
    with pytest.raises(rbir.ArgumentError, match="line 2"):
        album.tag(saved(tmp_path, 'id,tags\nbeach-0.jpg,"sky\nmeadow-1.jpg,grass\n'))
    assert tags_by_name(album) == {}


def test_a_missing_or_oversized_file(album, tmp_path):
    with pytest.raises(rbir.NotFoundError, match=r"absent\.csv"):
        album.tag(tmp_path / "absent.csv")
    small = rbir.Index(album.path, limits=rbir.Limits(file_bytes=9))
    with small, pytest.raises(rbir.LimitError):
        small.tag(saved(tmp_path, CLEAN))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_an_export_reads_back_without_its_predictions(index, scenes, tmp_path, name):
    index.add({"-odd, id": scenes["beach-0"]})
    words = sorted(["=1+1", "'=quoted", "'plain", "a, b; c", 'say "hi"', "@home", "日本"])
    index.tag({"-odd, id": words}, person="+ann")
    index.train()
    index.annotate_all(n=1, ids=["beach-6"])
    assert index.export_tags(tmp_path / name) == 7
    assert index.export_tags(tmp_path / name, predicted=True) == 8
    index.untag("-odd, id")
    report = index.tag(tmp_path / name)
    assert (report.images, report.added, report.failed, report.predicted) == (1, 7, {}, 1)
    assert index.get("-odd, id").tags == words
    assert index.tag({"-odd, id": words}, person="+ann").added == 0


def test_a_formula_stays_text_in_a_spreadsheet(index, tmp_path):
    index.tag({"beach-0": ["=1+1", "-2", "+3", "@sum(a1)"]}, person="=me")
    index.export_tags(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["word"] for row in rows] == ["'+3", "'-2", "'=1+1", "'@sum(a1)"]
    assert rows[0]["person"] == "'=me"


@pytest.mark.parametrize("name", ["out.xlsx", "absent/out.csv"])
def test_an_export_that_cannot_be_written(index, tmp_path, name):
    with pytest.raises(rbir.ArgumentError):
        index.export_tags(tmp_path / name)


def test_the_commands(cli, album, photos, tmp_path):
    code, out, errors = cli("tag", album.path, saved(tmp_path, CLEAN + "gone.jpg,x\n"))
    assert (code, out) == (1, "4 tags added to 2 images, 1 failed\n")
    assert "line 4" in errors
    assert cli("tag", album.path, photos / "night-5.jpg", "owl", "moon")[0] == 0
    assert "give its words" in cli("tag", album.path, photos / "night-5.jpg")[2]
    assert cli("untag", album.path, photos / "night-5.jpg", "owl")[1] == "1 tags removed\n"
    _, out, _ = cli("export-tags", album.path, tmp_path / "out.jsonl", "--json")
    assert json.loads(out) == {"exported": 5}
