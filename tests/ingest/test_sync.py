"""Making an index mirror a list, a frame or a manifest."""

import json

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.encoders.describer import Describer

ROWS = """id,path,brand,price,new,code
a,beach-0.jpg,"Acme, Inc.",5.5,true,007
b,night-5.jpg,Bolt,1200,false,12
c,sunset-2.jpg,,70,true,3
"""
CATALOGUE = {
    "a": ("beach-0", {"brand": "Acme, Inc.", "price": 5.5, "new": True, "code": "007"}),
    "b": ("night-5", {"brand": "Bolt", "price": 1200, "new": False, "code": "12"}),
    "c": ("sunset-2", {"price": 70, "new": True, "code": "3"}),
}


def contents(index):
    records = map(index.get, index)
    return {r.id: (r.path.rpartition("/")[2].removesuffix(".jpg"), r.metadata) for r in records}


@pytest.fixture
def sync(empty, photos):
    def run(text, name="manifest.csv", **options):
        (photos / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return empty.sync(photos / name, workers=1, **options)

    return run


@pytest.fixture
def shop(empty, sync):
    assert sync(ROWS) == rbir.SyncReport(added=3)
    return empty


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "Spring catalogue,,,,,\n\n" + ROWS + ",,,,,\n",
        "sep=;\nID;Image File;brand;price;new;code\na;beach-0.jpg;Acme, Inc.;5,50;TRUE;007\n"
        "b; night-5.jpg ;Bolt;1.200,00;FALSE;12\nc;sunset-2.jpg;NULL;70;TRUE;3",
        "\n".join(
            json.dumps({"id": id, "image": f"{name}.jpg"} | metadata)
            for id, (name, metadata) in CATALOGUE.items()
        ),
    ],
)
def test_a_manifest_however_it_was_saved(empty, sync, text):
    assert sync(text) == rbir.SyncReport(added=3)
    assert contents(empty) == CATALOGUE


def test_only_what_changed_is_analysed(shop, sync, photos, scenes, monkeypatch):
    analysed, describe = [], Describer.describe_pictures
    monkeypatch.setattr(
        Describer, "describe_pictures", lambda *given: analysed.extend(given[1]) or describe(*given)
    )
    assert sync(ROWS) == rbir.SyncReport(unchanged=3)
    assert sync(ROWS.replace("Bolt", "")) == rbir.SyncReport(updated=1, unchanged=2)
    assert "brand" not in shop.get("b").metadata
    assert analysed == []
    (photos / "night-5.jpg").write_bytes(scenes["night-17"])
    assert sync(ROWS) == rbir.SyncReport(updated=1, unchanged=2)
    assert len(analysed) == 1


def test_a_dry_run_counts_what_the_real_one_does(shop, sync):
    changed = ROWS.replace("c,sunset-2", "d,meadow-1").replace("Bolt", "Nut") + "e,absent.jpg\n"
    planned = sync(changed, dry_run=True)
    assert contents(shop) == CATALOGUE
    assert planned == sync(changed) == rbir.SyncReport(1, 1, 1, 1, {"e": planned.failed["e"]})
    assert list(shop) == ["a", "b", "d"]


def test_tags_return_with_a_product(shop, sync):
    shop.tag({"c": ["sale"]})
    assert sync(ROWS[: ROWS.index("c,sunset")]).removed == 1
    sync(ROWS)
    assert shop.get("c").tags == ["sale"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("id,path\n", "empty"),
        ("id,name\na,b\n", "needs a header"),
        ("id,path,a,a\na,beach-0.jpg,1,2\n", "one name twice"),
        ('id,path\na,"beach-0.jpg\nb,night-5.jpg\n', "stray quote"),
        ("id;path;price\na;beach-0.jpg;1,200\n", "could be"),
        (ROWS.encode("utf-16"), "name its encoding"),
    ],
)
def test_a_doubtful_manifest_changes_nothing(shop, sync, text, cause):
    with pytest.raises(rbir.RbirError, match=cause):
        sync(text)
    assert contents(shop) == CATALOGUE


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c,absent.jpg", "No such file"),
        ("c,", "names no image"),
        ("c,sunset-2.jpg,Acme, Inc.,70,true,3", "put quotes"),
        (",sunset-2.jpg", "id"),
        ("c,https://example.com/c.jpg", "download"),
    ],
)
def test_an_image_whose_row_fails_is_kept(shop, sync, row, cause):
    report = sync(ROWS[: ROWS.index("c,sunset")] + row)
    assert cause in report.failed.popitem()[1]
    assert contents(shop) == CATALOGUE


def test_a_repeated_id_fails_and_the_first_row_stands(shop, sync):
    assert "repeats the id of line 2" in sync(ROWS + "a,meadow-1.jpg\n").failed["a"]
    assert contents(shop) == CATALOGUE


def test_paths_that_all_fail_remove_nothing(empty, photos, sync):
    empty.add(photos, workers=1)
    assert len(sync("path\nold/beach-0.jpg\nold/night-5.jpg\n").failed) == 2
    assert len(empty) == 12


def test_nothing_is_removed_if_the_source_breaks_or_the_run_is_stopped(shop, photos):
    def items():
        yield rbir.Item("a", photos / "beach-0.jpg")
        raise ConnectionError

    with pytest.raises(ConnectionError):
        shop.sync(items())
    assert shop.sync({"z": photos / "meadow-1.jpg"}, progress=lambda _: False).cancelled
    with pytest.raises(rbir.ArgumentError, match="empty"):
        shop.sync([])
    assert contents(shop).items() >= CATALOGUE.items()


def test_columns_and_an_encoding_by_name(empty, sync):
    text = "Artikel\tFoto vorn\tGröße\n17\tbeach-0.jpg\tM\n".encode("cp1252")
    sync(text, encoding="cp1252", id_column="artikel", image_column="Foto vorn")
    assert contents(empty) == {"17": ("beach-0", {"Größe": "M"})}
    with pytest.raises(rbir.ArgumentError, match="'sku'"):
        sync(ROWS, id_column="sku")


def test_a_folder_and_a_frame(empty, photos):
    pandas = pytest.importorskip("pandas")
    assert empty.sync(photos).added == 12
    (photos / "beach-0.jpg").rename(photos / "moved.jpg")
    (photos / "night-5.jpg").unlink()
    assert empty.sync(photos) == rbir.SyncReport(updated=1, unchanged=10, removed=1)
    assert empty.sync(empty.to_frame()[["path"]]) == rbir.SyncReport(unchanged=11)
    columns = {"file": [photos / "moved.jpg", photos / "sunset-2.jpg"], "price": [4.5, None]}
    empty.sync(pandas.DataFrame(columns, pandas.Index([7, 8], name="sku")))
    assert contents(empty) == {"7": ("moved", {"price": 4.5}), "8": ("sunset-2", {})}


def test_vectors(tmp_path):
    lines = (json.dumps({"id": n, "vector": row}) for n, row in enumerate(np.eye(3).tolist()))
    (manifest := tmp_path / "vectors.jsonl").write_text("\n".join(lines))
    with rbir.Index(tmp_path / "index", create=True, descriptor=rbir.Vectors(3)) as index:
        assert index.sync(manifest) == rbir.SyncReport(added=3)
        assert index.sync(manifest) == rbir.SyncReport(unchanged=3)
        assert index.sync({"2": [0, 0, 1]}) == rbir.SyncReport(unchanged=1, removed=2)


def test_the_commands(cli, tmp_path, photos):
    database, manifest = tmp_path / "shop.rbir", photos / "manifest.csv"
    manifest.write_text(ROWS)
    assert cli("index", database, "--manifest", manifest)[1].startswith("3 added")
    manifest.write_text(ROWS.replace("c,sunset-2", "d,meadow-1"))
    _, said, _ = cli("index", database, "--manifest", manifest, "--dry-run")
    assert said == "dry run: 1 added, 2 unchanged, 1 removed, 0 failed\n"
    either = '[{"brand": "Bolt"}, {"price": {"lt": 6}}]'
    assert cli("list", database, "--where", either)[1] == "a\nb\n"
    assert cli("remove", database, "--where", "{}")[0] == 1
    assert cli("remove", database, "--where", either)[1] == "2 removed\n"
    assert cli("list", database)[1] == "c\n"
    assert "--manifest" in cli("index", database, photos, "--id-column", "sku")[2]


def test_a_remark_among_numbers_leaves_the_others_numbers(empty, photos):
    cells = zip(sorted(photos.iterdir()), ["5", "7.5", "on request", "#DIV/0!", "30"], strict=False)
    rows = [f"{n},{file},{price},{n or 'A1'}" for n, (file, price) in enumerate(cells)]
    (manifest := photos / "shop.csv").write_text("\n".join(["id,path,price,sku", *rows]))
    empty.sync(manifest)
    assert empty.ids(where={"price": {"lt": 20}}) == ["0", "1"]
    assert empty.get("2").metadata == {"price": "on request", "sku": "2"}
