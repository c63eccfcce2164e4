"""Everyone can use it: by axe-core's rules, in both themes, and by the keyboard alone."""

import pytest

from tests.service.conftest import TOKEN
from tests.service.page.conftest import desktop_only
from tests.service.page.user import expect, names

Axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="needs axe-core").Axe
BACKGROUND = "getComputedStyle(document.body).backgroundColor"


def test_axe_finds_no_serious_fault_in_either_theme(visit, stored, serve, id_of):
    user, faults = visit(), []
    page, like = user.page, id_of("sunset-56")

    def check(state, ready):
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        for theme, options in {"light": {}, "dark": {"runOnly": ["color-contrast"]}}.items():
            page.emulate_media(color_scheme=theme)
            found = Axe().run(page, options={"resultTypes": ["violations"]} | options).response
            faults.extend(
                (state, theme, fault["id"], fault["nodes"][0]["html"])
                for fault in found["violations"]
                if fault["impact"] in {"serious", "critical"}
            )

    user.box.fill("man")
    check("completions", "[role=option]")
    user.go(like=like, region=0, unlike=id_of("night-5"), word="womann")
    check("example", ".canvas img")
    user.press("Filters")
    check("filters", ".sheet")
    user.press("Cancel")
    user.press("Colours")
    user.press("Orange")
    check("colours", ".shares li")
    user.press("Cancel")
    user.go(like=like, open=id_of("sunset-50"))
    check("large view", ".flows li")
    user.go(view="duplicates")
    check("duplicates", ".copy")
    user.go(like="gone.jpg", word=["man", "woman"])
    check("nothing found", ".notice:has-text('Nothing matches')")
    page = visit(url=serve(stored, token=TOKEN)).page
    check("token", ".sheet")
    assert faults == []


@desktop_only
def test_the_theme_follows_the_system_until_it_is_switched(visit, stored):
    user = visit(context={"color_scheme": "dark"})
    user.sees(stored)
    assert user.page.evaluate(BACKGROUND) == "rgb(19, 20, 23)"
    user.press("Switch between light and dark")
    user.page.reload()
    user.until(f"{BACKGROUND} === 'rgb(255, 255, 255)'")


@desktop_only
def test_everything_works_by_keyboard(visit, stored):
    user = visit()
    page, keys = user.page, user.page.keyboard

    def use(target, key="Tab"):
        user.tab_to(user.button(target) if isinstance(target, str) else target, key)
        keys.press("Enter")

    def type(*names):
        for name in names:
            keys.press(name)

    user.sees(stored)
    keys.type("/nig")
    expect(page.get_by_role("option")).to_have_text(["night scene"])
    type("ArrowDown", "Enter")
    user.sees(hits := stored.search(keywords="night scene"))
    user.tab_to(user.tile(hits[0]))
    type("ArrowRight", "Enter")
    expect(user.viewer).to_contain_text(names(hits)[1])
    type("ArrowRight")
    expect(user.viewer).to_contain_text(id := hits[2].id)
    user.tab_to(page.get_by_label("Add a tag"))
    keys.type("moon\n")
    expect(user.button("Remove the tag moon")).to_be_visible()
    type("Escape")
    expect(user.tile(id)).to_be_focused()

    use(user.tile(id).locator("..").get_by_label("Find similar"))
    user.sees_example()
    use(page.locator(".regions .chip").first, "Shift+Tab")
    user.sees(stored.search(id=id, regions=[0]))
    use("Draw a box", "Shift+Tab")
    expect(page.locator(".canvas .box")).to_be_visible()
    type("ArrowLeft", "Shift+ArrowUp", "Enter")
    user.sees(stored.search(id=id, box=(76, 64, 192, 115)))
    use("Remove: The box", "Shift+Tab")
    user.sees(stored.search(id=id))

    for name in ("Colours", "Orange", "Search"):
        use(name)
    user.sees(stored.search_colours("#f07f24"))
    use("Filters", "Shift+Tab")
    user.tab_to(page.get_by_label("Taken from"))
    keys.type("01012021\n")
    expect(user.chips).to_have_text(["Orange 100%", "From Jan 1, 2021"])
    use("Clear all")
    use(page.get_by_role("link", name="Duplicates"), "Shift+Tab")
    expect(user.button("Export the others")).to_be_enabled()
    with page.expect_download():
        use("Export the others")
