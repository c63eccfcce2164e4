"""An index stored by a release opens, whole, in every later one."""

import json
import shutil
import sqlite3

import pytest

import rbir_fast as rbir
from bench.safety import migration
from rbir_fast.store.formats import FORMAT_VERSION
from tests.host.test_guest import read_only_copy, run_unprivileged
from tests.store.make_fixture import FILED, FIXTURES, contents, people_and_rules, scene

NAMES = sorted(file.stem for file in FIXTURES.glob("*.json"))
WITHOUT_A_MODEL = [name for name in NAMES if name.endswith(("fast", "paper"))]


def expected(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def held(index):
    return contents(index) | {"more": people_and_rules(index)}


def opened(name, tmp_path):
    return rbir.Index(shutil.copytree(FIXTURES / name, tmp_path / "copy"))


def test_every_format_has_a_fixture():
    assert {int(name.split("-")[1]) for name in NAMES} == {*range(1, FORMAT_VERSION + 1)}


@pytest.mark.parametrize("name", NAMES)
def test_every_format_opens_whole(name, tmp_path):
    assert len(expected(name)["images"]) == 18
    assert all(expected(name)["found"].values()) and all(expected(name)["more"].values())
    with opened(name, tmp_path) as index:
        assert index.check() == []
        assert held(index) == expected(name)


@pytest.mark.parametrize("name", WITHOUT_A_MODEL)
def test_old_signatures_compare_with_new_ones_and_files_are_followed(name, tmp_path):
    scene(FILED).image.save(file := tmp_path / "moved.png")
    with opened(name, tmp_path) as index:
        # A descriptor that drifts under one version would make old and new signatures disagree.
        (hit,) = index.search(scene(3).image, k=1)
        assert (hit.id, hit.distance) == ("mountains-3", pytest.approx(0, abs=0.05))
        assert index.add(scene(18)).added == 1
        index.add(file)
        assert (index.get("filed").path, index.get("filed").tags) == (str(file), ["filed"])


def test_a_migrated_index_has_the_tables_of_a_new_one(empty, tmp_path):
    def tables(index):
        index.close()
        connection = sqlite3.connect(index.path / "index.sqlite")
        names = connection.execute("SELECT type, name FROM sqlite_schema").fetchall()
        found = {n: connection.execute(f"PRAGMA {t}_xinfo({n})").fetchall() for t, n in names}
        connection.close()
        return found

    assert tables(opened("format-1-fast", tmp_path)) == tables(empty)


def test_format_1_is_searched_where_it_cannot_be_written(tmp_path):
    with opened("format-1-fast", tmp_path) as index:
        held(index)  # The child inherits the compiled code.

    def search():
        with rbir.Index(copy) as index:
            assert held(index) == expected("format-1-fast")
            assert index.waiting() == index.check() == []

    with read_only_copy(FIXTURES / "format-1-fast") as copy:
        before = (copy / "index.sqlite").read_bytes()
        assert run_unprivileged(search) == 0
        assert (copy / "index.sqlite").read_bytes() == before


def test_a_killed_migration_loses_nothing(tmp_path):
    assert migration.trial(4, tmp_path, copies=20).total() == 4
