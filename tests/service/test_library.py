"""Looking after a photo library or a catalogue over HTTP."""

import io
import os

import pytest
from PIL import Image

from tests.conftest import encoded
from tests.service.test_api import answers, body


@pytest.fixture
def library(start_app, empty, photos):
    """A client of an index of twelve files."""
    empty.add(photos, workers=1)
    return start_app(empty, writable=True, manifest=str(photos / "manifest.csv"))


def test_listing_with_details(library, photos):
    found = body(library.get("/images?limit=3&details=true"), answers.Ids)
    assert [image["id"] for image in found["images"]] == found["ids"]
    first = found["images"][0]
    assert (first["size"], first["bytes"]) == ([384, 256], (photos / "beach-0.jpg").stat().st_size)
    (hit,) = body(
        library.get("/search", params={"only_id": first["id"], "details": True}), answers.Hits
    )["hits"]
    assert hit["stamp"] == first["stamp"]
    assert body(library.get("/folders"), answers.Folders) == {"folders": [str(photos)]}


def test_a_thumbnail_is_made_once_and_follows_its_file(library, empty, photos, scenes, monkeypatch):
    made, preview, file = [], empty.preview, photos / "beach-0.jpg"
    monkeypatch.setattr(empty, "preview", lambda *given: made.append(1) or preview(*given))
    query = {"id": str(file)}
    query["stamp"] = library.get("/image", params=query).json()["stamp"]
    first, again = (library.get("/thumbnail", params=query) for _ in range(2))
    assert (first.content, len(made)) == (again.content, 1)
    assert "immutable" in first.headers["cache-control"]
    held = {"If-None-Match": first.headers["etag"]}
    assert library.get("/thumbnail", params=query, headers=held).status_code == 304

    before = file.stat()
    file.unlink()
    file.write_bytes(scenes["night-5"])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    fresh = library.get("/thumbnail", params=query, headers=held)
    assert (fresh.status_code, fresh.headers["cache-control"]) == (200, "private, no-cache")
    assert fresh.content != first.content
    empty.remove(str(file))
    assert library.get("/thumbnail", params=query).status_code == 404


def test_duplicates_and_clusters(library, empty, photos, scenes):
    original = Image.open(io.BytesIO(scenes["beach-0"]))
    (photos / "copy.jpg").write_bytes(scenes["night-5"])
    (photos / "small.jpg").write_bytes(encoded(original.resize((192, 128)), "JPEG"))
    empty.add(photos, workers=1)
    found = body(library.get("/duplicates?details=true"), answers.Duplicates)
    assert found["groups"] == [{"ids": g, "kinds": g.kinds} for g in empty.duplicates()]
    assert sorted(group["kinds"][1] for group in found["groups"]) == ["identical", "same"]
    assert len(found["images"]) == 4
    fewer = library.get("/duplicates", params={"exclude_id": str(photos / "copy.jpg")})
    assert len(fewer.json()["groups"]) == 1
    assert body(library.get("/clusters?n=3"), answers.Clusters)["clusters"] == empty.clusters(3)


def test_sync_then_list_and_remove_by_a_filter(library, empty, photos):
    assert library.put("/sync").status_code in {404, 422}  # The manifest is not there yet.
    rows = "sku,file,price\na,beach-0.jpg,5\nb,night-5.jpg,50\nc,sunset-2.jpg,70\n"
    (photos / "manifest.csv").write_text(rows)
    planned = body(library.put("/sync?id_column=sku&dry_run=true"), answers.Synced)
    assert (planned["added"], len(empty)) == (3, 12)
    assert body(library.put("/sync?id_column=sku"), answers.Synced)["added"] == 3
    dear = {"where": '{"price": {"gt": 10}}'}
    assert library.get("/images", params=dear).json()["ids"] == ["b", "c"]
    for careless in ("", "?lenient=true", "?where={}", "?folder=", "?wher=1"):
        assert library.delete(f"/images{careless}").status_code == 422
    assert body(library.delete("/images", params=dear), answers.Removed) == {"removed": 2}
    assert list(empty) == ["a"]


def test_sync_needs_a_manifest_from_the_command_line(start_app, empty):
    client = start_app(empty, writable=True)
    assert "--manifest" in client.put("/sync").json()["detail"]
    assert client.put("/sync?manifest=other.csv").status_code == 422


def test_tags_and_sidecars(library, photos):
    id = {"id": str(photos / "beach-0.jpg")}
    library.put("/tags", params=id, json=["sea", "sand"]).raise_for_status()
    assert library.put("/tags", params=id, json=["x" * 5000]).status_code in {413, 422}
    assert library.put("/tags?id=absent", json=["sea"]).status_code == 404
    untagged = library.delete("/tags", params=id | {"word": "sand"})
    assert body(untagged, answers.Record)["tags"] == ["sea"]
    assert body(library.put("/sidecars"), answers.Sidecars) == {"written": 1, "failed": {}}
    assert "sea" in (photos / "beach-0.jpg.xmp").read_text()


def test_words_wait_and_are_restored_or_purged(library, empty, photos):
    gone, heir = [photos / "beach-0.jpg", photos / "night-5.jpg"], str(photos / "sunset-2.jpg")
    empty.tag({str(file): [file.stem] for file in gone})
    for file in gone:
        file.unlink()
    empty.prune(photos, force=True)
    waiting = body(library.get("/waiting"), answers.Waiting)["waiting"]
    numbers = {one["tags"][0]: one["number"] for one in waiting}
    restored = library.put("/waiting", params={"number": numbers["beach-0"], "id": heir})
    assert body(restored, answers.Record)["tags"] == ["beach-0"]
    assert library.delete("/waiting").status_code == 422
    assert body(library.delete("/waiting?all=true"), answers.Purged) == {"purged": 1}
    assert empty.waiting() == []


def test_metadata_and_vectors(client, index):
    changed = body(client.put("/metadata?id=beach-6", json={"price": 3}), answers.Record)
    assert changed["metadata"] == index.get("beach-6").metadata == {"price": 3}
    assert client.put("/metadata?id=absent", json={}).status_code == 404
    ids, matrix = index.vectors(where={"kind": "night"})
    page = {"where": '{"kind": "night"}', "after": ids[0], "limit": 2}
    found = body(client.get("/vectors", params=page), answers.Vectors)
    assert found == {"ids": ids[1:3], "vectors": matrix[1:3].tolist()}
    assert client.get("/vectors?after=zebra").json() == {"ids": [], "vectors": []}


def test_train_and_predict(client, index, scenes):
    assert client.put("/predictions").status_code == 409
    index.tag({id: [f"{id.split('-')[0]} scene"] for id in list(scenes)[:48]})
    assert body(client.put("/annotator"), answers.Trained)["images"] == 48
    nights = {"where": '{"kind": "night"}', "n": 1}
    assert body(client.put("/predictions", params=nights), answers.Predicted) == {"images": 2}
    assert list(index.get("night-59").predicted) == ["night scene"]


def test_teach_undo_and_forget(client, index):
    for concept, id in {"dusk": "sunset-2", "murk": "night-5"}.items():
        lesson = {"concept": concept, "id": id, "point": [190, 20]}
        taught = body(client.put("/concepts", json=[lesson]), answers.Taught)
    assert taught == client.get("/concepts").json()
    assert {one["concept"]: one["regions"] for one in taught["taught"]} == {"dusk": 1, "murk": 1}
    assert client.put("/concepts", json=[lesson | {"image": "a.jpg"}]).status_code == 422
    assert client.delete("/concepts").status_code == 422
    client.delete("/concepts?undo=true").raise_for_status()
    assert index.taught() == {"dusk": 1}
    assert client.delete("/concepts?concept=dusk").json() == {"taught": []}
