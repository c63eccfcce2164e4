import pytest

import rbir_fast as rbir

METADATA = {
    "a": {"price": 5, "brand": "acme", "sizes": [9, 10], "shop": {"city": "Oslo"}, "new": True},
    "b": {"price": 7.5, "brand": "x'; DROP TABLE images; --", "sizes": [10], "new": 1},
    "c": {"price": "unknown", "brand": None, "sizes": []},
    "d": {},
}


@pytest.fixture
def shop(empty, scenes):
    pairs = zip(METADATA.items(), scenes.values(), strict=False)
    empty.add(rbir.Item(id, image, metadata) for (id, metadata), image in pairs)
    return empty


def passing(index, **filters):
    return "".join(sorted(hit.id for hit in index.search(index.get("d").signature, **filters)))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcd"),
        ({"brand": "acme"}, "a"),
        ({"brand": METADATA["b"]["brand"]}, "b"),
        ({"brand": None}, "c"),
        ({"brand": ["acme", None]}, "ac"),
        ({"brand": []}, ""),
        ({"brand": {"ne": "acme"}}, "bcd"),
        ({"brand": {"exists": False}}, "d"),
        ({"price": 5.0}, "a"),
        ({"price": {"gt": 5}}, "b"),
        ({"price": {"gte": 5, "lt": 7.5}}, "a"),
        ({"price": {"lt": "v"}}, "c"),
        ({"sizes": 10}, "ab"),
        ({"sizes": 10, "price": {"lte": 5}}, "a"),
        ({"shop.city": "Oslo"}, "a"),
        ({"shop": {"exists": True}}, "a"),
        ({"sizes": {"exists": True}}, "abc"),
        ({"new": True}, "a"),
        ({"new": 1}, "b"),
    ],
)
def test_conditions_on_metadata(shop, where, expected):
    assert passing(shop, where=where) == expected


def test_changed_metadata_is_filtered_and_returned_at_once(shop):
    assert passing(shop, where={"brand": "acme"}) == "a"
    shop.set_metadata("d", {"brand": "acme"})
    shop.set_metadata("a", {})
    (hit,) = shop.search(id="b", where={"brand": "acme"})
    assert (hit.id, hit.metadata) == ("d", {"brand": "acme"})


def test_a_set_of_ids(shop):
    assert passing(shop, ids={"b", "c", "absent"}) == "bc"
    assert passing(shop, ids=[]) == ""


def test_a_folder_does_not_take_in_one_whose_name_it_begins(empty, scenes, tmp_path):
    for folder, id in (("trip", "beach-0"), ("trip/day", "meadow-1"), ("trip2", "sunset-2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.jpg").write_bytes(scenes[id])
        empty.add({id: tmp_path / folder / "x.jpg"})
    hits = empty.search(scenes["beach-0"], folder=tmp_path / "trip")
    assert [hit.id for hit in hits] == ["beach-0", "meadow-1"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("brand", "must map"),
        ({"price": {}}, "is empty"),
        ({"price": {"exists": "false"}}, "true or false"),
        ({"shop": {"city": "Oslo"}}, "a.b"),
        ({"price": {"lt": None}}, "number or text"),
        ({"price": object()}, "a filter compares"),
    ],
)
def test_bad_conditions_name_their_cause(shop, where, cause):
    with pytest.raises(rbir.ArgumentError, match=cause):
        passing(shop, where=where)
