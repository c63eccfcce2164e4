"""Each stage, and the whole, beside the baseline. A round is 100 images or 100 queries."""

import itertools

import pytest

import rbir_fast as rbir
from bench import baseline
from bench.internals import describer, scene_of
from rbir_fast.imaging.scene import load_picture


@pytest.fixture(scope="module", autouse=True)
def one_thread(paths):
    """The baseline's own timer makes OpenCV single-threaded, and warms the allocator."""
    baseline.seconds_each(baseline.decode, paths)


@pytest.mark.benchmark(group="decode")
@pytest.mark.parametrize("decode", [load_picture, baseline.decode], ids=["rbir_fast", "baseline"])
def test_decode(over, paths, decode):
    over(decode, [(path,) for path in paths])


@pytest.mark.benchmark(group="stages")
def test_segment(over, scenes):
    over(scene_of, [(scene.pixels,) for scene in scenes])


@pytest.mark.benchmark(group="stages")
@pytest.mark.parametrize("descriptor", ["fast", "paper"])
def test_features(over, scenes, descriptor):
    over(describer(descriptor).encoder.encode, [(scenes,)])


@pytest.mark.benchmark(group="stages")
def test_store(over, index, paths, tmp_path):
    signatures, numbers = [index.get(path).signature for path in paths], itertools.count()
    with rbir.Index(tmp_path, create=True) as growing:
        over(lambda: growing.add({str(next(numbers)): s for s in signatures}, workers=1), [()])


@pytest.mark.benchmark(group="from files")
@pytest.mark.parametrize("engine", ["fast", "paper", "baseline"])
def test_index(over, paths, tmp_path_factory, engine):
    def build():
        with rbir.Index(tmp_path_factory.mktemp("new"), create=True, descriptor=engine) as new:
            new.add(paths, workers=1)

    if engine == "baseline":
        over(baseline.describe, [(path,) for path in paths])
    else:
        over(build, [()])


@pytest.mark.benchmark(group="search 5,000")
@pytest.mark.parametrize("options", [{}, {"shortlist": "hnsw"}, {"exact": True}], ids=str)
def test_search(over, index, paths, options):
    over(lambda id: index.search(id=id, **options), [(path,) for path in paths])


@pytest.mark.benchmark(group="search 5,000")
def test_baseline_scan(over, paths, all_paths):
    described = baseline.normalise([baseline.describe(path) for path in paths])
    stored = described * (len(all_paths) // len(paths))
    over(baseline.scan, [(query, stored) for query in described])
