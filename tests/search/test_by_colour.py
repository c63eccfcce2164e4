import dataclasses

import numpy as np
import pytest

import rbir_fast as rbir
from tests.imaging.drawing import BLUE, GREEN, RED, SAND, bands, random_palette
from tests.kernels.twins import palettes as twins


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture
def flags(empty):
    """Blue over sand, named by the percentage of blue; and two pictures of other colours."""
    empty.add({str(n): bands((BLUE, n), (SAND, 100 - n)) for n in (10, 36, 60, 70, 100)}, workers=1)
    others = {"poppy": bands((RED, 30), (GREEN, 70)), "speck": bands((RED, 10), (SAND, 90))}
    empty.add(others, workers=1)
    return empty


def test_named_colours_rank_scenes_by_their_make_up(flags):
    hits = flags.search_colours("60% #1e90ff, 40% #f4e3b2")
    assert ids(hits)[:5] == ["60", "70", "36", "100", "10"]
    assert hits[0].distance < 2


def test_an_open_rest_matches_anything(flags):
    hits = flags.search_colours("25% red", k=2)
    assert ids(hits) == ["poppy", "speck"]
    assert hits[0].distance < 1 < hits[1].distance


@pytest.mark.parametrize("metric", ["emd", "mpeg7"])
def test_by_example(flags, metric):
    assert ids(flags.search_colours(image=bands((SAND, 30), (BLUE, 70)), k=1, metric=metric)) == [
        "70"
    ]
    assert ids(flags.search_colours(id="70", k=1, metric=metric)) == ["60"]


@pytest.mark.parametrize("rest", [0, 102 / 255])
def test_pruning_loses_nothing(empty, scenes, rest):
    random, signature = np.random.default_rng(0), rbir.describe(scenes["beach-0"])
    palettes = {str(number): random_palette(random) for number in range(80)}
    empty.add({id: dataclasses.replace(signature, palette=p.pack()) for id, p in palettes.items()})
    for _ in range(3):
        query = dataclasses.replace(random_palette(random), rest=rest)
        truth = sorted((twins.emd(query, palette), id) for id, palette in palettes.items())[:5]
        hits = empty.search_colours(query, k=5)
        assert ids(hits) == [id for _, id in truth]
        assert [hit.distance for hit in hits] == pytest.approx([d for d, _ in truth], abs=0.1)


@pytest.mark.parametrize("metric", ["emd", "mpeg7"])
def test_pages_limits_and_filters(index, metric):
    def search(**options):
        return index.search_colours(id="beach-0", metric=metric, **options)

    everything = search(k=100)
    assert len(everything) == 59
    assert ids(search(k=7, offset=7)) == ids(everything[7:14])
    limit = (everything[3].distance + everything[4].distance) / 2
    assert ids(search(max_distance=limit)) == ids(everything[:4])
    assert {hit.metadata["kind"] for hit in search(where={"kind": "night"})} == {"night"}


def test_it_follows_additions_removals_and_compaction(flags):
    assert ids(flags.search_colours("forestgreen", k=1)) == ["poppy"]
    flags.add({"lawn": bands((GREEN, 100))})
    assert ids(flags.search_colours("forestgreen", k=1)) == ["lawn"]
    flags.remove(["10", "lawn"])
    flags.add({"a": bands((RED, 100)), "b": bands((SAND, 100))})
    flags.optimise()
    assert ids(flags.search_colours("forestgreen", k=1)) == ["poppy"]
    assert ids(flags.search_colours("red", k=1)) == ["a"]


def test_an_empty_index_has_no_hits(empty):
    assert empty.search_colours("red") == empty.search_colours("red", metric="mpeg7") == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"colours": "red", "id": "60"},
        {"colours": "red", "metric": "other"},
        {"colours": "30% red", "metric": "mpeg7"},
        {"colours": rbir.Palette(())},
    ],
)
def test_bad_requests(flags, options):
    with pytest.raises(rbir.ArgumentError):
        flags.search_colours(**options)
