"""What a person does with the page, by mouse or by finger, and what they then expect to see."""

import itertools
from pathlib import Path
from urllib.parse import urlencode

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
expect.set_options(timeout=15_000)
FIRST = 6  # Only the tiles near the screen exist.


def names(hits):
    return [Path(getattr(hit, "id", hit)).name for hit in hits]


class User:
    def __init__(self, page, url, touch):
        self.page, self.url, self.touch = page, url, touch
        self.box = page.get_by_role("combobox", name="Search")
        self.chips = page.locator(".chip.part")
        self.viewer = page.get_by_role("dialog", name="Large view")
        self.message = page.locator(".messages")
        self._devtools = page.context.new_cdp_session(page)

    def go(self, **state):
        self.page.goto(f"{self.url}#{urlencode(state, doseq=True)}")

    def button(self, name):
        scope = self.viewer if self.viewer.count() else self.page
        return scope.get_by_role("button", name=name, exact=True)

    def tile(self, hit):
        return self.page.locator(".tile a").filter(has_text=names([hit])[0])

    def press(self, target):
        """Click or tap an element, or the button of that name."""
        target = self.button(target) if isinstance(target, str) else target
        target.tap() if self.touch else target.click()

    def search(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def upload(self, content, name="query.jpg"):
        with self.page.expect_file_chooser() as chooser:
            self.press("Search by a picture of yours")
        chooser.value.set_files({"name": name, "mimeType": "image/jpeg", "buffer": content})

    def drop(self, path):
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for type in ("dragEnter", "dragOver", "drop"):
            event = {"type": type, "x": 150, "y": 300, "data": data}
            self._devtools.send("Input.dispatchDragEvent", event)

    def point(self, selector, across, down):
        area = self.page.locator(selector).bounding_box()
        return area["x"] + across * area["width"], area["y"] + down * area["height"]

    def press_at(self, point):
        (self.page.touchscreen.tap if self.touch else self.page.mouse.click)(*point)

    def drag(self, start, end):
        if not self.touch:
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=3)
            self.page.mouse.up()
            return
        # It rests at the end, or the page would glide on.
        for step, share in enumerate([0, 0.25, 0.5, 0.75, 1, 1]):
            x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
            event = {
                "type": "touchMove" if step else "touchStart",
                "touchPoints": [{"x": x, "y": y}],
            }
            self._devtools.send("Input.dispatchTouchEvent", event)
            self.page.wait_for_timeout(120 if share == 1 else 0)
        self._devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def tab_to(self, target, key="Tab"):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press(key)
        pytest.fail(f"{target} cannot be reached")

    def scroll_to(self, place):
        self.page.evaluate("place => scrollTo(0, place)", place)
        self.sees_place(place)

    def until(self, condition, argument=None):
        """Playwright's own `wait_for_function` needs eval, which the page's policy forbids."""
        for _ in range(300):
            if self.page.evaluate(condition, argument):
                return
            self.page.wait_for_timeout(50)
        pytest.fail(f"it never held that {condition}, given {argument}")

    def sees_place(self, place):
        self.until("place => Math.abs(scrollY - place) < 2", place)

    def sees(self, hits):
        """Wait until the grid starts with these hits or ids, in order."""
        expected = names(itertools.islice(hits, FIRST))
        assert expected
        first = self.page.locator(f".tile:nth-child(-n + {FIRST}) .name")
        expect(first).to_have_text(expected)

    def sees_example(self):
        expect(self.page.locator(".canvas img")).to_be_visible()
