"""Search by text, with a small encoder that knows the names of colours."""

import numpy as np
import pytest
from PIL import ImageColor

import rbir_fast as rbir
from bench.metrics import recall

WIDTH, HEIGHT = 96, 64


def direction(colours):
    return np.asarray(colours, float) - 127.5


class ColourNames(rbir.Encoder):
    name, context_size, region_size = "colour names", 3, 3

    def encode(self, scenes):
        for scene in scenes:
            colours = direction(np.moveaxis(scene.rgb, 0, -1))
            regions = [colours[scene.labels == n].mean(axis=0) for n in range(len(scene.boxes))]
            yield rbir.Encoding(colours.mean(axis=(0, 1)), regions)

    def encode_text(self, texts):
        return [direction(ImageColor.getrgb(text)) for text in texts]


def card(ground, spot, left=8):
    pixels = np.full((HEIGHT, WIDTH, 3), ImageColor.getrgb(ground), np.uint8)
    pixels[16:40, left : left + 32] = ImageColor.getrgb(spot)
    return pixels


CARDS = {
    "red on white": card("white", "red"),
    "red on black": card("black", "red", 56),
    "blue on white": card("white", "blue"),
    "lime on black": card("black", "lime"),
}


@pytest.fixture
def cards(tmp_path):
    with rbir.Index(tmp_path / "cards", create=True, descriptor=ColourNames()) as index:
        index.add(rbir.Item(id, image, {"ground": id.split()[-1]}) for id, image in CARDS.items())
        yield index


def ids(hits):
    return [hit.id for hit in hits]


def test_a_text_finds_a_region_and_says_where(cards):
    hits = cards.search(text="red")
    assert ids(hits)[:2] == ["red on black", "red on white"]
    assert hits[0].box == pytest.approx((56, 16, 32, 24), abs=2)
    assert 1 > hits[0].score > hits[1].score > hits[2].score > 0
    assert hits[0].distance is None
    assert [match.box for match in hits[0].matches] == [hits[0].box]
    assert hits.draw().width > 0


def test_scores_do_not_depend_on_the_collection(cards):
    before = cards.search(text="red")[0].score
    cards.remove(list(CARDS)[2:])
    assert cards.search(text="red")[0].score == before


def test_filters_and_pages_apply(cards):
    hits = cards.search(text="red", where={"ground": "white"})
    assert ids(hits) == ["red on white", "blue on white"]
    assert ids(cards.search(text="red", k=2, offset=1)) == ids(cards.search(text="red"))[1:3]


def test_examples_steer_a_text(cards):
    assert cards.search(id="blue on white", text="red")[0].id == "red on white"
    assert cards.search(card("black", "blue"), text="red")[0].id == "red on black"
    plain, steered = (
        {hit.id: hit.score for hit in cards.search(text="red", unlike=away)}
        for away in ([], ["lime on black"])
    )
    assert steered["red on black"] < plain["red on black"]
    assert steered["red on white"] > plain["red on white"]


def test_words_are_scored_as_a_search_would(cards):
    tags, hit = (
        cards.annotate(CARDS["red on black"], words=["blue", "red"]),
        cards.search(text="red")[0],
    )
    assert [tag.word for tag in tags] == ["red", "blue"]
    assert (tags[0].score, tags[0].box) == (pytest.approx(hit.score, abs=1e-5), hit.box)


def test_what_cannot_be_read_is_named(cards, empty):
    with pytest.raises(rbir.ArgumentError, match="non-empty"):
        cards.search(text=" ")
    with pytest.raises(rbir.ModelError, match=r"rbir convert .* --descriptor semantic"):
        empty.search(text="red")
    with rbir.Index(cards.path) as bare, pytest.raises(rbir.ModelError, match="its encoder"):
        bare.search(text="red")


def test_the_shortlist_covers_the_snapshot_and_the_tail(cards):
    random = np.random.default_rng(0)

    def add(numbers):
        colours = [f"#{value:06x}" for value in random.integers(2**24, size=2 * len(numbers))]
        cards.add(rbir.Item(str(n), card(colours.pop(), colours.pop()), {"n": n}) for n in numbers)

    add(range(1500))
    cards.optimise()
    add(range(1500, 1600))
    for where in (None, {"n": {"gt": 1400}}):
        for text in ("red", "teal", "gold"):
            exact = cards.search(text=text, where=where, exact=True)
            assert recall(cards.search(text=text, where=where, shortlist="hnsw"), exact) == 1
