"""Dask, with a real scheduler and worker processes on the loopback interface."""

import io
import os
import signal

import pytest
from PIL import Image

import rbir_fast as rbir
from bench.variants import variant
from rbir_fast import cluster

distributed = pytest.importorskip("distributed", reason='needs Dask: pip install ".[dask]"')


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as local, local.get_client() as made:
        yield made


def ranking(index, **query):
    return [(hit.id, hit.distance, hit.score) for hit in index.search(**query)]


def test_indexing_gives_what_local_indexing_does(client, empty, photos, tmp_path):
    (photos / "broken.jpg").write_bytes(b"not a picture")
    report = cluster.add(empty, photos, client)
    assert (report.added, list(report.failed)) == (12, [str(photos / "broken.jpg")])
    with rbir.Index(tmp_path / "local", create=True) as local:
        local.add(photos)
        for id in local:
            assert ranking(empty, id=id, exact=True) == ranking(local, id=id, exact=True)


def test_shards_merge_exactly(client, index, scenes, tmp_path):
    paths = [tmp_path / f"shard-{n}" for n in range(3)]
    for number, path in enumerate(paths):
        with rbir.Index(path, create=True) as shard:
            shard.add({id: scenes[id] for id in sorted(scenes)[number::3]})
            if "beach-0" in shard:
                shard.tag({"beach-0": ["holiday"]})
    index.tag({"beach-0": ["holiday"]})
    shards = cluster.Shards(paths, client)
    assert len(shards) == len(scenes)
    for query in (
        {"id": "beach-6", "k": 15, "offset": 4, "exact": True},
        {"image": scenes["night-5"], "box": (0, 0, 200, 120), "exact": True, "k": 3},
        {"id": "beach-6", "exclude": ["holiday"], "exact": True},
        {"keywords": ["Holiday"]},
    ):
        assert ranking(shards, **query) == ranking(index, **query) != []
    for query in ({"id": "absent"}, {"keywords": ["absent"]}):
        with pytest.raises(rbir.NotFoundError, match="absent"):
            shards.search(**query)


def test_a_killed_worker_loses_no_image(client, empty, scenes):
    pictures = [Image.open(io.BytesIO(content)).reduce(2) for content in scenes.values()]
    victim = next(iter(client.run(os.getpid).values()))

    def items():
        for number in range(600):
            if number == 300:
                os.kill(victim, signal.SIGKILL)
            yield rbir.Item(str(number), variant(pictures, number))

    assert cluster.add(empty, items(), client).added == len(empty) == 600
    assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert empty.search(variant(pictures, 299))[0].id == "299"


def test_shards_group_by_the_least_of_several_numbers(client, empty, scenes):
    sizes = {"beach-0": [10, 9], "beach-6": 9.0, "night-5": 11}
    empty.add(rbir.Item(id, scenes[id], {"size": size}) for id, size in sizes.items())
    query = {"image": scenes["beach-0"], "group_by": "size"}
    found = ranking(cluster.Shards([empty.path], client), **query)
    assert [id for id, *_ in found] == ["beach-0", "night-5"]
    assert found == ranking(empty, **query)
