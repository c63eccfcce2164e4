"""The address, the history, long lists, and a server that fails."""

import io
import re

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from tests.service.page.user import expect

# Scrolls on until a tile of that rank shows. Returns each tile's name and every place that it had,
# by rank, and the most elements that the page held.
SCROLL = """async (last) => {
    const [seen, frame] = [new Map(), () => new Promise(requestAnimationFrame)];
    let most = 0;
    for (const deadline = Date.now() + 120_000; !seen.has(last) && Date.now() < deadline; ) {
        await frame().then(frame);
        most = Math.max(most, document.querySelectorAll("*").length);
        for (const name of document.querySelectorAll(".tile .name")) {
            const { ariaPosInSet, style } = name.closest(".tile");
            const own = seen.get(+ariaPosInSet) ?? new Set();
            seen.set(+ariaPosInSet, own.add(`${name.textContent} ${style.cssText}`));
        }
        scrollBy(0, 1.5 * innerHeight);
    }
    return [Array.from({ length: last }, (_, at) => [...(seen.get(at + 1) ?? [])]), most];
}"""


def vectors_with_a_picture(path, count, scenes):
    """Vectors are quick to add. They have no pictures, so one stands in for all."""
    index = rbir.Index(path, create=True, descriptor=rbir.Vectors(8))
    vectors = np.random.default_rng(0).normal(size=(count, 8))
    index.add({f"{n:06}": vector for n, vector in enumerate(vectors)}, workers=1)
    picture = Image.open(io.BytesIO(scenes["beach-0"])).reduce(8)
    index.preview = lambda *_: picture.copy()
    return index


@pytest.fixture(scope="module")
def large(tmp_path_factory, scenes):
    with vectors_with_a_picture(tmp_path_factory.mktemp("large") / "db", 100_000, scenes) as index:
        yield index


@pytest.fixture
def long(tmp_path, scenes):
    with vectors_with_a_picture(tmp_path / "long.rbir", 600, scenes) as index:
        yield index


def scroll_through(user, count):
    """Return the names in order, once sure that no tile moved, and the most elements at a time."""
    seen, most = user.page.evaluate(SCROLL, count)
    assert [len(places) for places in seen] == [1] * count
    return [places[0].split()[0] for places in seen], most


def test_a_search_survives_reloading_and_copying(visit, stored, id_of):
    user = visit(like=(id := id_of("sunset-2")))
    user.press(user.page.get_by_role("group", name="Regions").get_by_role("button").first)
    user.search("-sunset scene")
    user.sees(hits := stored.search(id=id, regions=[0], exclude="sunset scene"))
    user.page.reload()
    user.sees(hits)
    other = visit(url=user.url)
    other.page.goto(user.page.url)
    other.sees(hits)
    expect(other.box).to_have_value("-sunset scene")


def test_an_upload_survives_back_forward_and_reloading(visit, stored, scenes):
    user = visit()
    user.upload(image := scenes["meadow-7"])
    user.sees(hits := stored.search(image))
    user.page.go_back()
    user.sees(stored)
    user.page.go_forward()
    user.sees(hits)
    user.page.reload()
    user.sees(hits)
    other = visit(url=user.url)
    other.page.goto(user.page.url)
    expect(other.message).to_contain_text("it stays only in the browser that sent it")
    other.sees(stored)


def test_back_restores_the_place_and_a_new_search_starts_at_the_top(visit, stored):
    user = visit()
    user.sees(stored)
    user.scroll_to(900)
    user.box.focus()
    user.page.keyboard.type("-woman\n")
    expect(user.chips).to_have_count(1)
    user.sees(stored.ids(exclude="woman"))
    user.sees_place(0)
    user.page.go_back()
    user.sees_place(900)
    user.page.reload()
    user.sees_place(900)


@pytest.mark.parametrize("state", [{}, {"like": "000007"}], ids=["listing", "search"])
def test_no_picture_is_skipped_or_repeated_after_a_removal(visit, long, state):
    expected = [hit.id for hit in long.search(id="000007", k=400)] if state else list(long)[:400]
    user = visit(long, **state)
    user.sees(expected)
    long.remove(expected[1:25])
    assert scroll_through(user, 400)[0] == expected


def test_pictures_of_all_shapes_stay_put_as_they_load(visit, empty, scenes):
    for number, (id, image) in enumerate(list(scenes.items())[:20]):
        picture = Image.open(io.BytesIO(image)).resize((60 + 47 * (number % 7), 200))
        empty.add({id: picture}, thumbnails=True)
    held = []
    user = visit(empty, prepare=lambda page: page.route("**/thumbnail?*", lambda r: held.append(r)))
    user.sees(empty)
    places = (
        "[...document.querySelectorAll('.tile')].map((t) => t.getBoundingClientRect().toJSON())"
    )
    before = user.page.evaluate(places)
    user.page.unroute("**/thumbnail?*")
    expect(user.page.locator(".tile img")).to_have_count(len(before))
    assert user.page.evaluate(places) == before


def test_elements_stay_bounded_through_5000_of_100000(visit, large):
    user = visit(large)
    expect(user.page.locator(".summary")).to_have_text("100,000 pictures")
    shown, most = scroll_through(user, 5000)
    assert shown == large.ids(limit=5000)
    assert most < 800
    expect(user.page.locator(".tile img").last).to_be_attached()


def test_try_again_goes_on_from_the_same_place(visit, long):
    user = visit(long)
    user.sees(long)
    user.page.route("**/images?*", lambda route: route.abort())
    user.until("(scrollTo(0, 1e6), document.querySelector('.notice'))")
    expect(user.page.locator(".notice")).to_contain_text("The server cannot be reached")
    user.page.unroute("**/images?*")
    user.button("Try again").scroll_into_view_if_needed()
    place = user.page.evaluate("scrollY")
    user.press("Try again")
    expect(user.tile("000251")).to_be_attached()
    user.sees_place(place)


def test_a_thumbnail_is_tried_again(visit, stored):
    tries = []

    def fail_once(page):
        page.route(
            re.compile("thumbnail.*beach-0"), lambda route: tries.append(route.abort()), times=1
        )
        page.route(re.compile("thumbnail.*beach-12"), lambda route: route.fulfill(status=500))

    user = visit(prepare=fail_once)
    expect(user.tile("beach-0.jpg").locator("img")).to_be_visible()
    assert len(tries) == 1
    expect(user.tile("beach-12.jpg")).to_contain_text("Did not load")
    user.page.unroute(re.compile("thumbnail.*beach-12"))
    user.press("Load this picture again")
    expect(user.tile("beach-12.jpg").locator("img")).to_be_visible()


def test_a_server_that_hangs_times_out(visit, stored):
    user = visit(prepare=lambda page: page.clock.install())
    user.sees(stored)
    user.page.route("**/search?*", lambda _: None)
    with user.page.expect_request("**/search?*"):
        user.search("woman")
    user.page.clock.fast_forward(31_000)
    expect(user.page.locator(".notice")).to_contain_text("did not answer within 30 seconds")
    user.page.unroute("**/search?*")
    user.press("Try again")
    user.sees(stored.search(keywords="woman"))


def test_a_thumbnail_is_fresh_after_its_file_changes(visit, empty, photos):
    user = visit(empty)
    expect(user.page.locator(".notice")).to_contain_text("This collection is empty")
    empty.add(file := photos / "beach-0.jpg")
    user.box.focus()
    expect(picture := user.page.locator(".tile img")).to_have_js_property("naturalWidth", 384)
    Image.new("RGB", (300, 200), "red").save(file)
    user.page.reload()
    expect(picture).to_have_js_property("naturalWidth", 300)
