"""Users' own models, and vectors made elsewhere."""

import json
import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.store import snapshot


class Thumbnail:
    """It need not inherit from `rbir.Encoder`."""

    name, context_size, input_size = "thumbnail", 3 * 5 * 3, (5, 3)

    def encode(self, scenes):
        return [scene.image.ravel() - 128.0 for scene in scenes]


class MeanColours(rbir.Encoder):
    name, context_size, region_size = "mean colours", 3, 3

    def encode(self, scenes):
        for scene in scenes:
            colours = np.moveaxis(scene.rgb, 0, -1) - 128.0
            regions = [colours[scene.labels == n].mean(axis=0) for n in range(len(scene.boxes))]
            yield rbir.Encoding(colours.mean(axis=(0, 1)), regions)


@pytest.fixture
def vectors():
    random = np.random.default_rng(0)
    return random.normal(size=(600, 12)) @ random.normal(size=(12, 100))


def true_nearest(vectors, query, k=10):
    cosines = vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)
    order = np.argsort(-cosines)[:k]
    return [f"{n:03}" for n in order], 1 - cosines[order]


@pytest.mark.parametrize("encoder", [Thumbnail(), MeanColours()])
def test_an_encoder_works_in_threads_and_in_worker_processes(encoder, scenes, tmp_path):
    ids = list(scenes)
    with rbir.Index(tmp_path / "db", create=True, descriptor=encoder) as index:
        index.add({id: scenes[id] for id in ids[:30]}, workers=2)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            assert index.add({id: scenes[id] for id in ids[30:]}, executor=pool).added == 30
        hits = index.search(scenes["night-59"], k=3)
        assert (hits[0].id, hits[0].distance) == ("night-59", pytest.approx(0, abs=1e-5))
        assert all(hit.id.startswith("night") for hit in hits)
        assert bool(hits[0].matches) == isinstance(encoder, MeanColours)
        assert index.search(scenes["night-59"], box=(0, 0, 200, 100))


def test_an_index_never_runs_the_code_that_it_names(scenes, tmp_path):
    with rbir.Index(tmp_path / "db", create=True, descriptor=Thumbnail()) as index:
        index.add(scenes)
        expected = index.search(id="beach-0")[0].id
    connection = sqlite3.connect(tmp_path / "db/index.sqlite", isolation_level=None)
    connection.execute("UPDATE state SET descriptor = 'this'")  # Importing `this` prints.
    connection.close()
    with rbir.Index(tmp_path / "db") as index:
        assert index.search(id="beach-0")[0].id == expected
        with pytest.raises(rbir.ModelError, match="with its encoder, 'this'"):
            index.search(scenes["beach-0"])
    with pytest.raises(rbir.StoreError, match="'this', not 'thumbnail'"):
        rbir.Index(tmp_path / "db", descriptor=Thumbnail())


@pytest.mark.parametrize(
    ("encode", "cause"),
    [
        (lambda scenes: [], "0 results"),
        (lambda scenes: [np.ones(7)], "shape"),
        (lambda scenes: [np.full(45, np.nan)], "finite"),
    ],
)
def test_a_faulty_encoder_is_named(encode, cause, scenes):
    (encoder := Thumbnail()).encode = encode
    with pytest.raises(rbir.ModelError, match=cause):
        rbir.describe(scenes["beach-0"], encoder)


@pytest.mark.case
def test_an_older_version_of_a_descriptor_opens_and_converts(empty, photos, tmp_path):
    empty.add(photos)
    empty.close()
    connection = sqlite3.connect(empty.path / "index.sqlite", isolation_level=None)
    connection.execute("UPDATE state SET descriptor_version = 0")
    connection.close()
    with rbir.Index(empty.path) as index:
        assert len(index.search(id=photos / "beach-0.jpg")) == 10
        with pytest.raises(rbir.ModelError, match="rbir convert"):
            index.search(photos / "beach-0.jpg")
        assert index.convert(tmp_path / "new", "fast").added == 12


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
@pytest.mark.parametrize("size", [2, 7, 64, 100])
def test_vectors_of_any_length_and_scale_rank_by_cosine(
    size, scale, vectors, tmp_path, monkeypatch
):
    monkeypatch.setattr(snapshot, "TAIL_LIMIT", 500)
    vectors, query = vectors[1:, :size], vectors[0, :size]
    with rbir.Index(tmp_path / "db", create=True, descriptor=rbir.Vectors(size)) as index:
        index.add({f"{n:03}": scale * vector for n, vector in enumerate(vectors)})
    with rbir.Index(tmp_path / "db") as index:
        _, distances = true_nearest(vectors, query)
        for options in ({}, {"exact": True}, {"shortlist": "hnsw"}):
            hits = index.search(scale * query, **options)
            assert [hit.distance for hit in hits] == pytest.approx(distances, abs=1e-4)
        ids, matrix = index.vectors()
        assert (ids[1], matrix.dtype) == ("001", np.float32)
        assert np.array_equal(matrix, np.float32(scale * vectors))


def test_vectors_from_the_command_line(vectors, tmp_path, cli):
    files = [tmp_path / f"{number:03}.npy" for number in range(20)]
    for file, vector in zip(files, vectors, strict=False):
        np.save(file, vector)
    assert cli("index", tmp_path / "db", *files, "--descriptor", "vectors:100")[0] == 0
    (query := tmp_path / "query.json").write_text(json.dumps(vectors[3].tolist()))
    assert json.loads(cli("search", tmp_path / "db", query, "--json")[1])[0]["id"] == str(files[3])


@pytest.mark.parametrize("wrong", [[1, 2], [0, 0, 0], [1, np.nan, 2], "text", b"\xff\xd8", None])
def test_a_bad_vector_fails_alone(wrong, tmp_path):
    with rbir.Index(tmp_path / "db", create=True, descriptor=rbir.Vectors(3)) as index:
        report = index.add({"bad": wrong, "good": [1, 2, 3]})
        assert (list(report.failed), list(index)) == (["bad"], ["good"])


def test_any_index_exports_a_row_per_image(index):
    ids, matrix = index.vectors(where={"kind": "beach"})
    assert (ids, matrix.shape, matrix.dtype) == (sorted(ids), (10, 256), np.float32)
