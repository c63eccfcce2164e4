"""The main flows in the system's Firefox, which Playwright cannot drive."""

import os
import shutil
import time
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium")
FIREFOX = shutil.which(os.environ.get("RBIR_FIREFOX", "firefox-esr")) or shutil.which("firefox")
DRIVER = shutil.which(os.environ.get("RBIR_GECKODRIVER", "geckodriver"))
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver")
TEXTS = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent.trim())"


class Firefox(webdriver.Firefox):
    def find(self, selector):
        return self.find_element("css selector", selector)

    def press(self, name):
        button = f"button[@aria-label='{name}' or normalize-space()='{name}']"
        scope = "//dialog" if self.execute_script(TEXTS, "dialog") else ""
        self.find_element("xpath", f"{scope}//{button}").click()

    def shows(self, selector, expected):
        deadline = time.monotonic() + 30
        while (texts := self.execute_script(TEXTS, selector)[: len(expected)]) != expected:
            assert time.monotonic() < deadline, (texts, expected)
            time.sleep(0.05)

    def sees(self, hits):
        self.shows(".tile .name", [Path(hit.id).name for hit in hits[:6]])


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    with Firefox(options, webdriver.FirefoxService(DRIVER)) as browser:
        browser.implicitly_wait(30)
        browser.set_window_size(1280, 900)
        yield browser


def test_words_the_large_view_tags_and_feedback(firefox, stored, serve):
    firefox.get(serve(stored))
    firefox.find(".tile img")
    firefox.find("[role=combobox]").send_keys("night scene", webdriver.Keys.ENTER)
    firefox.sees(hits := stored.search(keywords="night scene"))
    firefox.find(".tile a").click()
    firefox.press("Next")
    firefox.shows(".details dd:has(wbr)", [id := hits[1].id])
    firefox.find("[aria-label='Add a tag']").send_keys("moon", webdriver.Keys.ENTER)
    firefox.shows(".chip.tag", ["moon", "night scene"])
    firefox.press("Find similar")
    firefox.sees(hits := stored.search(id=id))
    firefox.find(".tile a").click()
    firefox.find(".flows li")
    firefox.press("Less like this")
    firefox.sees(stored.search(id=id, unlike=[hits[0].id]))


def test_an_upload_a_box_and_the_history(firefox, stored, serve, photos):
    firefox.get(serve(stored))
    firefox.find(".tile img")
    firefox.find("[type=file]").send_keys(str(file := photos / "meadow-7.jpg"))
    firefox.sees(hits := stored.search(file))
    drag = webdriver.ActionChains(firefox).click_and_hold(firefox.find(".canvas"))
    drag.move_by_offset(80, 60).release().perform()
    firefox.shows(".chip.part", ["Like meadow-7.jpg", "The box"])
    box = [int(number) for number in firefox.current_url.split("box=")[1].split(",")]
    firefox.refresh()
    firefox.sees(stored.search(file, box=box))
    firefox.back()
    firefox.sees(hits)


def test_sentences_colours_and_duplicates(firefox, stored, by_sentences, serve):
    firefox.get(serve(by_sentences))
    firefox.find("[role=combobox]").send_keys("a blue thing", webdriver.Keys.ENTER)
    firefox.sees(by_sentences.search(text="a blue thing"))
    firefox.find(".tile .box rect")
    firefox.get(serve(stored))
    for name in ("Colours", "Orange", "Search"):
        firefox.press(name)
    firefox.sees(stored.search_colours("#f07f24"))
    firefox.find("a[href*=duplicates]").click()
    keepers = [Path(group[0]).name for group in stored.duplicates()]
    firefox.shows(".copy.kept strong + span", keepers)
