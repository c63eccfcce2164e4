"""An index stored by a release opens, whole, in every later one."""

import json
import shutil

import pytest

import rbir_fast as rbir
from rbir_fast.store.formats import FORMAT_VERSION
from tests.store.make_fixture import FIXTURES, contents, scene


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_opens_whole(version, tmp_path):
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())
    assert len(expected["images"]) == 17
    assert all(expected["found"].values())
    with rbir.Index(shutil.copytree(FIXTURES / f"format-{version}", tmp_path / "copy")) as index:
        assert index.check() == []
        assert contents(index) == expected
        # A descriptor that drifts under one version would make old and new signatures disagree.
        (hit,) = index.search(scene(3).image, k=1)
        assert (hit.id, hit.distance) == ("mountains-3", pytest.approx(0, abs=0.05))
        assert index.add(scene(18)).added == 1
