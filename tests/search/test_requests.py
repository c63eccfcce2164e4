"""Requests and items as people really write them."""

import datetime
import decimal
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import rbir_fast as rbir

pytestmark = pytest.mark.case


def test_where_given_twice_applies_twice(index, cli):
    conditions = "--where", '{"kind": "beach"}', "--where", '{"number": {"lt": 10}}'
    hits = json.loads(cli("search", index.path, "--id", "night-5", *conditions, "--json")[1])
    assert {hit["id"] for hit in hits} == {"beach-0", "beach-6"}


def test_an_unknown_field_is_named_with_the_nearest(index):
    with pytest.raises(rbir.NotFoundError, match=r"'knid'.*kind"):
        index.search(id="beach-0", where={"knid": "beach"})


def test_an_excluded_word_that_nothing_has_excludes_nothing(index):
    assert len(index.search(id="beach-0", k=99, exclude=["unicorn"])) == 59


def test_huge_integers_never_match_wrongly(empty, scenes):
    empty.add(rbir.Item("a", scenes["beach-0"], {"serial": 2**63 + 1}))
    with pytest.raises(rbir.ArgumentError, match="store them as text"):
        empty.search(scenes["beach-0"], where={"serial": 2**63 + 2})


def test_a_box_of_fractions_is_refused(index, scenes):
    with pytest.raises(rbir.ArgumentError, match="in pixels"):
        index.search(scenes["beach-0"], box=(0.1, 0.1, 0.5, 0.5))


def test_metadata_from_a_table_is_stored_plainly(empty, scenes):
    given = {"a": float("nan"), "b": datetime.date(2020, 1, 2), "c": decimal.Decimal("1.5")}
    assert not empty.add(rbir.Item("x", scenes["beach-0"], given | {"d": np.int64(3)})).failed
    assert empty.get("x").metadata == {"a": None, "b": "2020-01-02", "c": 1.5, "d": 3}


def test_new_metadata_alone_counts_as_an_update(empty, photos):
    reports = [empty.add(rbir.Item("x", photos / "beach-0.jpg", {"n": n})) for n in (1, 2, 2)]
    assert [report.unchanged for report in reports] == [0, 0, 1]
    assert [report.updated for report in reports] == [0, 1, 0]


def test_a_series_and_a_frame_keep_their_ids(empty, photos):
    files = [str(photos / "beach-0.jpg"), str(photos / "night-5.jpg")]
    empty.add(pd.Series(files, index=["a", "b"]))
    assert list(empty) == ["a", "b"]
    empty.add(pd.DataFrame({"id": ["c", "d"], "path": files, "price": [1, 2]}))
    assert empty.get("d").metadata == {"price": 2}


@pytest.mark.parametrize("part", ["key", "vectors", "geometry", "palette"])
def test_a_malformed_signature_is_refused(part, empty, scenes):
    signature = empty.describe(scenes["beach-0"])
    object.__setattr__(signature, part, getattr(signature, part)[..., :-1].copy())
    assert "malformed" in empty.add({"x": signature}).failed.get("x", "")
    assert len(empty) == 0


def test_an_option_may_come_before_the_command(index, cli):
    assert json.loads(cli("--json", "info", index.path)[1])["images"] == 60


def test_a_pickled_index_keeps_its_timeout(empty):
    with rbir.Index(empty.path, timeout=0.25) as index, pickle.loads(pickle.dumps(index)) as copy:
        assert copy._database.timeout == 0.25
