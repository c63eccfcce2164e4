"""Each operation gives what the library gives, in the form that the OpenAPI document promises."""

import io
import json

import pytest
from PIL import Image

import rbir_fast as rbir
from tests.conftest import encoded

answers = pytest.importorskip("rbir_fast.service.answers", reason="needs the extra `serve`")


def body(response, shape):
    from pydantic import TypeAdapter

    assert response.status_code == 200, response.text
    TypeAdapter(shape).validate_json(response.content, strict=True)
    return response.json()


def plain(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({"id": "beach-0"}, {}),
        ({"id": ["beach-0", "night-5"], "k": 3, "offset": 2, "exact": True}, {}),
        ({"id": "beach-0", "box": "10, 20.5,100,50"}, {"box": (10, 20.5, 100, 50)}),
        ({"id": "beach-0", "point": "5,250"}, {"point": (5, 250)}),
        ({"id": "beach-0", "region": [0, 1]}, {"regions": [0, 1]}),
        ({"id": "beach-0", "where": '{"number": {"lt": 5}}'}, {"where": {"number": {"lt": 5}}}),
        ({"id": "beach-0", "exclude": "red", "k": 60}, {}),
        ({"keyword": ["red", "big"], "source": "tags"}, {"keywords": ["red", "big"]}),
        ({"id": "beach-0", "unlike": ["beach-6", "night-5"]}, {"unlike": ["beach-6", "night-5"]}),
        ({"id": "beach-0", "group_by": "kind"}, {"group_by": "kind"}),
        ({"id": "beach-0", "exclude_id": "beach-6"}, {"exclude_ids": ["beach-6"]}),
        ({"id": "beach-0", "only_id": ["night-5", "beach-6"]}, {"ids": ["night-5", "beach-6"]}),
        ({"id": "beach-0", "shortlist": "hnsw"}, {"shortlist": "hnsw"}),
        ({"id": "beach-0", "max_distance": 8, "k": 60}, {"max_distance": 8}),
        ({"colours": "tan", "metric": "mpeg7"}, {"colours": "tan", "metric": "mpeg7"}),
        ({"where": '[{"number": 3}, {"number": 8}]'}, {"where": [{"number": 3}, {"number": 8}]}),
        (
            {"where": ['{"kind": "night"}', '{"number": {"lt": 20}}']},
            {"where": {"kind": "night", "number": {"lt": 20}}},
        ),
        ({"where": '{"no": {"ne": 1}}', "lenient": True}, {"where": {}}),
    ],
)
def test_search_matches_the_library(client, index, parameters, options):
    index.tag({"beach-6": ["red", "big"], "meadow-1": ["red"]})
    same = ("id", "k", "offset", "exact", "exclude", "source")
    expected = index.search(**{n: v for n, v in parameters.items() if n in same}, **options)
    found = body(client.get("/search", params=parameters | {"matches": True}), answers.Hits)
    assert found["hits"] == plain([hit.as_dict() for hit in expected]) != []


def test_search_by_upload(client, index, scenes):
    image = scenes["sunset-2"]
    for query, options in (("", {}), ("?box=0,0,90,90", {"box": (0, 0, 90, 90)})):
        found = body(client.post(f"/search{query}", files={"image": image}), answers.Hits)
        expected = index.search(image, **options)
        assert found["hits"] == plain([hit.as_dict(matches=False) for hit in expected])


def test_search_by_an_uploaded_mask(client, index, scenes):
    mask = Image.new("L", (384, 256))
    mask.paste(255, (20, 20, 200, 120))
    files = {"image": scenes["sunset-2"], "mask": encoded(mask)}
    expected = index.search(scenes["sunset-2"], mask=mask)
    found = body(client.post("/search", files=files), answers.Hits)
    assert found["hits"] == plain([hit.as_dict(matches=False) for hit in expected])


def test_every_option_of_a_request_is_offered(client):
    parameters = client.get("/openapi.json").json()["paths"]["/search"]["get"]["parameters"]
    flags = {option.flag for option in rbir.Request.options().values()}
    assert flags - {one["name"] for one in parameters} == {"image", "mask"}  # Those are uploads.


def test_search_by_colour(client, index, scenes):
    image, colours = scenes["sunset-2"], "60% #eb782d, 40% #462332"
    for response, options in (
        (client.get("/search", params={"colours": colours}), {"colours": colours}),
        (client.get("/search?by_colour=true&id=night-5"), {"id": "night-5"}),
        (client.post("/search?by_colour=true", files={"image": image}), {"image": image}),
    ):
        ids = [hit["id"] for hit in body(response, answers.Hits)["hits"]]
        assert ids == [hit.id for hit in index.search_colours(**options)]


def test_search_by_placed_concept(client, index):
    regions = (region for id in index for region in index.segment(id=id).regions)
    region = next(region for region in regions if region.concept)
    found = client.get("/search", params={region.place: region.concept, "k": 60}).json()["hits"]
    expected = index.search(keywords={region.concept: region.place}, k=60)
    assert [hit["id"] for hit in found] == [hit.id for hit in expected] != []


def test_segment(client, index, scenes):
    for response, expected in (
        (client.get("/segment?id=beach-0"), index.segment(id="beach-0")),
        (
            client.post("/segment", files={"image": scenes["night-5"]}),
            index.segment(scenes["night-5"]),
        ),
    ):
        found = body(response, answers.Segmentation)
        assert found == plain(expected.as_dict() | {"outlines": expected.outlines()})


def test_tag_and_annotate(client, index, scenes):
    assert client.get("/annotate?id=beach-0").status_code == 409
    record = body(client.put("/tags?id=beach-0", json=["Beach"]), answers.Record)
    assert record["tags"] == ["beach"]
    assert "beach" in body(client.get("/vocabulary"), answers.Vocabulary)["words"]
    index.tag({id: [id.split("-")[0]] for id in scenes})
    index.train(workers=1)
    for response in (
        client.get("/annotate?id=night-5&n=1"),
        client.post("/annotate?n=1", files={"image": scenes["night-5"]}),
    ):
        assert [tag["word"] for tag in body(response, answers.Tags)["tags"]] == ["night"]


def test_add_and_remove(client, index, scenes):
    id, files = {"id": "a/b?c=é +%41"}, {"image": scenes["beach-0"]}
    added = client.put("/image", params=id, files=files, data={"metadata": '{"price": 5}'})
    assert body(added, answers.Added) == {"added": True, "replaced": False, "former_path": None}
    assert client.put("/image", params=id, files=files).json()["added"] is False
    assert index.get(id["id"]).metadata == {"price": 5}
    assert body(client.get("/image", params=id), answers.Record)["size"] == [384, 256]
    assert body(client.get("/info"), answers.Info)["images"] == 61
    assert client.get("/thumbnail", params=id).status_code == 200
    assert client.delete("/image", params=id).status_code == 204
    assert client.delete("/image", params=id).status_code == 404
    assert len(index) == 60


@pytest.mark.case
def test_replacing_a_file_is_announced(client, index, photos, scenes):
    index.add(path := str(photos / "beach-0.jpg"))
    answer = client.put("/image", params={"id": path}, files={"image": scenes["night-5"]})
    assert body(answer, answers.Added) == {"added": True, "replaced": True, "former_path": path}
    assert (photos / "beach-0.jpg").read_bytes() == scenes["beach-0"]


@pytest.mark.case
def test_a_long_comment_stays_out_of_thumbnails(client, scenes):
    comment = b"\xff\xfe" + (35_002).to_bytes(2) + b"c" * 35_000
    files = {"image": scenes["beach-0"][:2] + 2 * comment + scenes["beach-0"][2:]}
    assert client.put("/image?id=commented", files=files).status_code == 200
    for answer in (client.get("/thumbnail?id=commented"), client.post("/thumbnail", files=files)):
        assert (answer.status_code, b"c" * 100 in answer.content) == (200, False)


def test_adding_decodes_once(client, monkeypatch):
    import simplejpeg

    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *a, **k: calls.append(1) or decode(*a, **k)
    )
    image = encoded(Image.effect_noise((900, 600), 50).convert("RGB"), "JPEG")
    client.put("/image?id=new", files={"image": image}).raise_for_status()
    assert len(calls) == 1
    assert Image.open(io.BytesIO(client.get("/thumbnail?id=new").content)).width == 256


def test_a_refused_image_keeps_the_old_one(client, index):
    response = client.put("/image?id=beach-0", files={"image": b"junk"})
    assert response.status_code == 422
    assert "not an image" in response.json()["detail"]
    assert index.get("beach-0").size == (384, 256)


def test_listing_pages(client, scenes):
    first = body(client.get("/images?limit=50"), answers.Ids)["ids"]
    assert first + client.get("/images", params={"after": first[-1]}).json()["ids"] == sorted(
        scenes
    )


def test_thumbnails(client, scenes):
    for response in (
        client.get("/thumbnail?id=beach-0&side=96"),
        client.post("/thumbnail?side=96", files={"image": scenes["beach-0"]}),
    ):
        picture = Image.open(io.BytesIO(response.content))
        assert (response.headers["content-type"], picture.size) == ("image/jpeg", (96, 64))


def test_an_id_of_raw_bytes_travels_both_ways(client, index, scenes):
    index.add({"caf\udce9": scenes["beach-0"]}, thumbnails=True)
    assert client.get("/search?id=beach-0").json()["hits"][0]["id"] == "caf\udce9"
    assert client.get("/search?id=caf%E9").json()["hits"][0]["id"] == "beach-0"
    assert client.get("/images?after=caf%E9&limit=1").json()["ids"][0].startswith("desert")
    assert client.get("/thumbnail?id=caf%E9").status_code == 200
    assert client.get("/search?id=beach-0&caf%E9=1").status_code == 422
    assert client.delete("/image?id=caf%E9").status_code == 204


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("", 422, "give an image or an id"),
        ("id=absent", 404, "absent"),
        ("keyword=zzz", 404, "zzz"),
        ("id=beach-0&k=0", 422, "query.k"),
        ("id=beach-0&k=1001", 422, "1000"),
        ("id=beach-0&keywords=red", 422, "query.keywords"),
        ("id=beach-0&box=1,2,3", 422, "box must be 4"),
        ("id=beach-0&box=900,900,5,5", 422, "covers no pixel"),
        ("id=beach-0&region=99", 422, "regions 0 to"),
        ("id=beach-0&max_distance=nan", 422, "query.max_distance"),
        ("id=beach-0&k=1&k=2", 422, "only once"),
        ("id=beach-0&where={", 422, "where must be JSON"),
        ("id=beach-0&where=" + "[" * 5000, 422, "where must be JSON"),
        ('id=beach-0&where={"a":{"like":1}}', 422, "like"),
        ("text=a dog", 409, "semantic"),
        ("id=beach-0&colours=red", 422, "colours alone"),
        ("colours=nonsense", 422, "nonsense"),
        ("top=sky&source=tags", 422, "only region concepts have a place"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_searches_name_their_cause(client, query, status, cause):
    response = client.get(f"/search?{query}")
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_bad_uploads_name_their_cause(connect, index, scenes):
    with rbir.Index(index.path, limits=rbir.Limits(pixels=1000)) as strict:
        client = connect(strict)
        for path in ("/search", "/segment", "/thumbnail"):
            for request, status, cause in (
                ({"files": {"image": scenes["beach-0"]}}, 413, "pixels"),
                ({"files": {"image": b""}}, 422, "not an image"),
                ({"files": [("image", b"1"), ("image", b"2")]}, 422, "one image at a time"),
                ({"content": scenes["beach-0"]}, 422, "image: Field required"),
            ):
                response = client.post(path, **request)
                assert (response.status_code, cause in response.text) == (status, True), (
                    response.text
                )


def test_a_file_that_is_not_indexed_is_never_read(client, index, photos):
    path = str(photos / "beach-0.jpg")
    for route in ("/search", "/segment", "/thumbnail", "/image"):
        assert client.get(route, params={"id": path}).status_code == 404
    for route in ("/search", "/segment", "/thumbnail", "/annotate"):
        assert client.post(route, data={"image": path}).status_code == 422
        assert client.post(route, files={"image": path.encode()}).status_code in {409, 422}
    assert client.put("/image", params={"id": path}, data={"image": path}).status_code == 422
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert path not in index


def test_the_document_lists_the_query_parameters(client):
    paths = client.get("/openapi.json").json()["paths"]
    listed = {one["name"]: one for one in paths["/thumbnail"]["get"]["parameters"]}
    assert {name: one["required"] for name, one in listed.items()} == {
        "id": True,
        "side": False,
        "stamp": False,
    }
    assert listed["side"]["schema"]["maximum"] == 2048
    accepted = client.get("/search?unknown=1").json()["detail"].split(" are ")[1].split(", ")
    assert [one["name"] for one in paths["/search"]["post"]["parameters"]] == accepted
