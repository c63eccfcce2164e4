"""The page's flows, in headless Chromium against a real server."""

import os
import shutil
from pathlib import Path

import pytest

import rbir_fast as rbir
from tests.service.conftest import HOSTILE_METADATA, HOSTILE_NAME, HOSTILE_TAG, TOKEN

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright and Chromium")
expect = playwright.expect
expect.set_options(timeout=20_000)

CHROMIUM = shutil.which(os.environ.get("RBIR_CHROMIUM", "chromium"))
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or RBIR_CHROMIUM")
PAGE = 36


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser, server):
    """Return a function that opens the page. Any script error, pop-up or outside request fails."""
    faults, pages = [], []

    def open_page(url=server, routes=(), **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        for pattern, handler in routes:
            page.route(pattern, handler)
        page.goto(url)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def stored(collection):
    with rbir.Index(collection) as index:
        yield index


def card(page, name):
    return page.locator(".card button").filter(has_text=name)


def expect_grid(page, hits):
    """Wait until the grid shows these hits or ids, in order."""
    names = [Path(getattr(hit, "id", hit)).name for hit in hits]
    assert names
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".card .name")).to_have_text(names)


def upload(page, content, name="query.jpg"):
    page.set_input_files("#file", {"name": name, "mimeType": "image/jpeg", "buffer": content})


def type_keyword(page, text):
    page.fill("#keyword", text)
    page.keyboard.press("Enter")


def screen_point(page, across, down):
    area = page.locator("#canvas").bounding_box()
    return area["x"] + across * area["width"], area["y"] + down * area["height"]


def test_browse_click_a_picture_and_go_back(visit, stored):
    page, ids = visit(), list(stored)
    expect_grid(page, ids[:PAGE])
    page.get_by_role("button", name="Show more").click()
    expect_grid(page, ids)
    expect(page.locator("#more")).to_be_hidden()
    page.locator(".card button").nth(40).click()
    expect_grid(page, stored.search(id=ids[40], k=PAGE))
    words = [tag.word for tag in stored.annotate(id=ids[40])]
    expect(page.locator("#predicted .chip")).to_have_text(words)
    page.go_back()
    expect_grid(page, ids[:PAGE])


def test_drop_a_picture_and_click_a_region(visit, stored, scenes):
    page, image = visit(), scenes["meadow-7"]
    dropped = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
            return transfer;
        }""",
        list(image),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect_grid(page, stored.search(image, k=PAGE))
    found = stored.segment(image)
    captions = [f"{region.label + 1}{region.concept or ''}" for region in found.regions]
    expect(page.locator("#regions .chip")).to_contain_text(captions)

    page.mouse.click(*screen_point(page, 0.5, 0.08))
    sky = int(found.labels[20, 192])
    expect(page.locator("#regions .chip").nth(sky)).to_have_attribute("aria-pressed", "true")
    expect_grid(page, stored.search(image, k=PAGE, regions=[sky]))


def test_drag_a_box(visit, stored, scenes):
    page, image = visit(), scenes["sunset-2"]
    upload(page, image)
    expect_grid(page, stored.search(image, k=PAGE))
    page.mouse.move(*screen_point(page, 0.75, 0.5))
    page.mouse.down()
    page.mouse.move(*screen_point(page, 0.25, 0.125), steps=3)
    page.mouse.up()
    selection = page.locator(".selection")
    box = [int(selection.get_attribute(name)) for name in ("x", "y", "width", "height")]
    assert box == pytest.approx([96, 32, 192, 96], abs=3)
    expect_grid(page, stored.search(image, k=PAGE, box=box))
    page.locator(".card button").first.hover()
    expect(page.locator("#canvas .lit").first).to_be_visible()
    page.get_by_role("button", name="Use the whole picture").click()
    expect_grid(page, stored.search(image, k=PAGE))


def test_hovering_shows_which_region_matched_which(visit, stored, scenes):
    page, hits = visit(), stored.search(scenes["desert-4"], k=PAGE)
    upload(page, scenes["desert-4"])
    expect_grid(page, hits)
    hovered = page.locator(".card button").nth(1)
    hovered.hover()
    sources = {}
    for match in hits[1].matches:
        if match.mass >= 0.04:
            sources.setdefault(match.region, []).append(str(match.query_region + 1))
    expect(hovered.locator("svg > g")).to_have_text(["".join(row) for row in sources.values()])
    expect(hovered.locator("svg")).to_have_css("opacity", "1")
    numbers = sorted({number for row in sources.values() for number in row}, key=int)
    expect(page.locator("#canvas .lit")).to_have_text(numbers)
    page.mouse.move(0, 0)
    expect(page.locator("#canvas .lit")).to_have_count(0)


def test_keywords_and_the_keyboard_alone(visit, stored):
    page = visit()
    expect_grid(page, list(stored)[:PAGE])
    keys = page.keyboard
    keys.press("Tab")
    keys.press("Tab")
    keys.type("t scen")
    expect(page.get_by_role("option")).to_have_text(["desert scene", "night scene", "sunset scene"])
    keys.press("ArrowDown")
    keys.press("Enter")
    hits = stored.search(keywords="night scene", k=PAGE)
    expect_grid(page, hits)

    def tab_to(target, key):
        for _ in range(20):
            keys.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"{target} cannot be reached")

    tab_to(page.locator(".card button").first, "Tab")
    keys.press("Enter")
    expect_grid(page, stored.search(id=hits[0].id, keywords="night scene", k=PAGE))
    tab_to(page.locator("#regions .chip").first, "Shift+Tab")
    keys.press("Space")
    tab_to(page.locator("#keyword"), "Shift+Tab")
    keys.press("Backspace")
    type_keyword(page, "-night scene")
    expect_grid(page, stored.search(id=hits[0].id, regions=[0], exclude="night scene", k=PAGE))


def test_colours(visit, stored):
    page = visit()
    page.fill("#colour", "#eb782d")
    hits = stored.search_colours("#eb782d", k=PAGE)
    expect_grid(page, hits)
    page.locator(".card button").first.click()
    page.get_by_label("Match its colours only").check()
    expect_grid(page, stored.search_colours(id=hits[0].id, k=PAGE))


def test_hostile_text_stays_text(visit, stored, scenes):
    # The page must be safe by itself, without the policy that the server adds.
    page = visit(bypass_csp=True)
    card(page, HOSTILE_NAME).hover()
    for text in (HOSTILE_NAME, HOSTILE_TAG, *HOSTILE_METADATA, *HOSTILE_METADATA.values()):
        expect(page.locator("#details")).to_contain_text(text)
    card(page, HOSTILE_NAME).click()
    expect(page.locator("#example-name")).to_have_text(HOSTILE_NAME)
    page.fill("#keyword", "<img")
    page.get_by_role("option", name=HOSTILE_TAG).click()
    expect(page.locator("#terms")).to_have_text(HOSTILE_TAG)
    expect(page.locator("#notice")).to_contain_text("Nothing matches")
    upload(page, scenes["beach-0"], "<b>upload.jpg")
    expect(page.locator("#example-name")).to_have_text("<b>upload.jpg")
    expect(page.locator(".card .name")).to_have_text([HOSTILE_NAME])
    type_keyword(page, "<b>unknown")
    expect(page.locator("#notice")).to_contain_text("unknown keyword '<b>unknown'")
    expect(page.locator("img[src=x], b, body script")).to_have_count(0)


def test_a_name_that_is_not_utf8(visit, stored):
    page, id = visit(), next(id for id in stored if "\udce9" in id)
    card(page, "caf").click()
    expect_grid(page, stored.search(id=id, k=PAGE))
    expect(page.locator("#example-image")).to_have_js_property("naturalWidth", 384)


def test_loading_error_and_empty_states(visit, stored):
    held = []
    page = visit(routes=[("**/images?*", lambda route: held.append(route))])

    def next_request():
        expect(page.locator("#count")).to_have_text("Loading…")
        while not held:
            page.wait_for_timeout(20)
        return held.pop()

    next_request().abort()
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached")
    page.get_by_role("button", name="Try again").click()
    next_request().fulfill(status=503)
    next_request().fulfill(json={"ids": []})
    expect(page.locator("#notice")).to_contain_text("This collection is empty")
    page.unroute("**/images?*")
    upload(page, b"not a picture")
    expect(page.locator("#notice")).to_contain_text("not an image")
    page.get_by_role("button", name="Start over").click()
    expect_grid(page, list(stored)[:PAGE])


def test_phone_width(visit, stored):
    page = visit(viewport={"width": 340, "height": 700}, has_touch=True)
    card(page, HOSTILE_NAME).tap()
    expect_grid(page, stored.search(id=next(iter(stored)), k=PAGE))
    page.get_by_label("Show matches").tap()
    expect(page.locator(".card").nth(2).locator("svg .lit").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_page_asks_for_a_token(visit, protected_server):
    page = visit(protected_server)
    page.get_by_label("Token", exact=True).fill("not-the-right-token")
    page.keyboard.press("Enter")
    expect(page.locator("#login-error")).to_be_visible()
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    expect(card(page, HOSTILE_NAME).locator("img")).to_have_js_property("naturalWidth", 384)
    upload(page, bytes(1_000_001))
    expect(page.locator("#notice")).to_contain_text("limit of 1,000,000 bytes")
