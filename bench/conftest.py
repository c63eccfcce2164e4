"""Inputs for the pytest-benchmark suites: `pytest bench`."""

import pytest

import rbir_fast as rbir
from bench import datasets
from rbir_fast.imaging.scene import find_regions, load_picture

SAMPLE = 100  # A round covers this many images, so that no one image's branches are learned.


@pytest.fixture(scope="session")
def all_paths():
    if not (datasets.data_folder() / "corel5k").is_dir():
        pytest.skip("needs Corel-5K: set RBIR_DATA (see docs/benchmarks/README.md)")
    return [photograph.path for photograph in datasets.corel()]


@pytest.fixture(scope="session")
def paths(all_paths):
    return all_paths[:: len(all_paths) // SAMPLE]


@pytest.fixture(scope="session")
def scenes(paths):
    return [find_regions(load_picture(path)) for path in paths]


@pytest.fixture(scope="session")
def index(all_paths, tmp_path_factory):
    with rbir.Index(tmp_path_factory.mktemp("corel"), create=True) as opened:
        opened.add(all_paths)
        yield opened


@pytest.fixture
def over(benchmark):
    """Time `work` over a list of argument tuples, after a pass that compiles it."""

    def run(work, calls):
        def one_round():
            for arguments in calls:
                work(*arguments)

        one_round()
        benchmark(one_round)

    return run
