"""Asking: by words, sentences, examples, parts, colours and filters."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

import rbir_fast as rbir
from tests.service.page.conftest import desktop_only, phone_only
from tests.service.page.user import expect, names


def box_in_address(user):
    expect(user.chips.last).to_have_text("The box")
    return [int(n) for n in parse_qs(urlsplit(user.page.url).fragment)["box"][0].split(",")]


def test_several_words_and_help_with_an_unknown_one(visit, stored):
    user = visit()
    user.search("sunset scene -woman")
    expect(user.chips).to_have_text(["sunset scene", "Without woman"])
    user.sees(stored.search(keywords="sunset scene", exclude="woman"))
    user.search("womann")
    help = user.page.locator(".unknown-words")
    expect(help).to_contain_text("No picture has the word “womann”")
    expect(help).to_contain_text("--descriptor semantic")
    user.press("woman")
    user.sees(stored.search(keywords="woman"))


def test_enter_searches_for_what_was_typed_unless_a_completion_was_chosen(visit, stored):
    user = visit()
    user.box.fill("man")
    expect(user.page.get_by_role("option")).to_have_text(["man", "mango", "woman"])
    user.box.press("Enter")
    user.sees(stored.search(keywords="man"))
    user.search("oman")  # Its one completion is not taken.
    expect(user.chips).to_have_text(["oman"])
    user.box.fill("man")
    user.press(user.page.get_by_role("option", name="woman"))
    user.sees(stored.search(keywords="woman"))


def test_a_sentence_finds_pictures_and_marks_where(visit, by_sentences):
    user, text = visit(by_sentences), "something very blue"
    user.search(text)
    user.sees(hits := by_sentences.search(text=text))
    user.press(user.tile(hits[1]))
    expect(user.viewer).to_contain_text(f"It fits “{text}” best inside the box")
    for mark in (user.tile(hits[1]).locator(".box rect"), user.viewer.locator(".box rect")):
        drawn = [int(mark.get_attribute(name)) for name in ("x", "y", "width", "height")]
        assert drawn == list(hits[1].box)
    user.press("More like this")
    user.sees(by_sentences.search(id=hits[1].id, text=text))


def test_more_and_less_like_this(visit, stored, id_of):
    first = id_of("sunset-2")
    user = visit(like=first)
    user.press(user.tile(second := stored.search(id=first)[2].id))
    user.press("More like this")
    user.sees(hits := stored.search(id=[first, second]))
    user.press(user.tile(unwanted := hits[1].id))
    user.press("Less like this")
    user.sees(stored.search(id=[first, second], unlike=[unwanted]))
    user.press(f"Remove: Like {names([first])[0]}")
    user.sees(stored.search(id=second, unlike=[unwanted]))
    user.press(f"Remove: Unlike {names([unwanted])[0]}")
    user.sees(stored.search(id=second))


def test_colours_with_shares(visit, stored, id_of):
    user = visit()
    for name in ("Colours", "Orange", "Blue"):
        user.press(name)
    user.page.get_by_label("Share of Orange").fill("70")
    user.press("Search")
    expect(user.chips).to_have_text(["Orange 70%", "Blue 30%"])
    user.sees(stored.search_colours("70% #f07f24, 30% #2453b3"))
    user.press("Remove: Orange 70%")
    user.sees(stored.search_colours("30% #2453b3"))
    user.go(like=id_of("desert-4"))
    user.press("Colours only")
    user.sees(stored.search_colours(id=id_of("desert-4")))


def test_filters_by_folder_date_and_metadata(visit, stored, album):
    user, folder = visit(), album.parent / "2021"
    user.press("Filters")
    field = user.page.get_by_role("dialog").get_by_label
    expect(user.page.locator(f"#folders [value='{folder}']")).to_be_attached()
    field("Folder").fill(str(folder))
    field("Until").fill("2021-05-05")
    field(re.compile("^Metadata")).select_option("price")
    field("Condition").select_option("is at least")
    field(re.compile("^Value")).fill("32")
    user.press("Apply")
    expect(user.chips).to_have_text(["In 2021", "Until May 5, 2021", "price is at least 32"])
    user.sees(stored.ids(where={"price": {"in": [32, 33, 34]}}))
    user.press("Remove: price is at least 32")
    user.sees(stored.ids(where={"price": {"in": [30, 31, 32, 33, 34]}}))
    user.press("Remove: Until May 5, 2021")
    expect(user.page.locator(".summary")).to_have_text("30 pictures")
    user.press("Remove: In 2021")
    user.sees(stored)


def test_regions_can_be_picked_after_a_box(visit, stored, id_of):
    user = visit(like=(id := id_of("sunset-2")))
    user.sees_example()
    if user.touch:
        user.press("Draw a box")
    user.drag(user.point(".canvas", 0.75, 0.5), user.point(".canvas", 0.25, 0.125))
    box = box_in_address(user)
    assert box == pytest.approx([96, 32, 192, 96], abs=3)
    user.sees(stored.search(id=id, box=box))
    labels = stored.segment(id=id).labels
    sky = int(labels[len(labels) // 12, labels.shape[1] // 2])
    user.press_at(user.point(".canvas", 1 / 2, 1 / 12))
    expect(user.chips.last).to_have_text(f"Region {sky + 1}")
    user.sees(stored.search(id=id, regions=[sky]))


@phone_only
def test_a_swipe_over_the_example_scrolls(visit, stored, id_of):
    user = visit(like=id_of("sunset-2"))
    user.sees(stored.search(id=id_of("sunset-2")))
    user.sees_example()
    user.drag(user.point(".canvas", 0.4, 0.9), user.point(".canvas", 0.5, 0.1))
    user.until("scrollY > 50")
    expect(user.chips).to_have_count(1)


@desktop_only
def test_a_double_click_searches_by_that_picture(visit, stored, id_of):
    user = visit()
    user.tile(id := id_of("desert-10")).dblclick(delay=100)
    expect(user.chips).to_have_text(["Like desert-10.jpg"])
    user.sees(hits := stored.search(id=id))
    tile = user.tile(hits[3]).locator("..")
    tile.hover()
    tile.get_by_label("Find similar").dblclick(delay=100)
    user.sees(stored.search(id=hits[3].id))
    expect(user.chips).to_have_text([f"Like {names(hits)[3]}"])
    expect(user.viewer).to_have_count(0)


@phone_only
def test_a_double_tap_stays_with_that_picture(visit, id_of):
    user = visit()
    area = user.tile(id_of("beach-12")).bounding_box()
    for _ in range(2):
        user.press_at((area["x"] + 30, area["y"] + 30))
    expect(user.page).to_have_url(re.compile(r"#(like|open)=[^&]*/beach-12\.jpg$"))


@desktop_only
def test_a_file_can_be_dropped_but_not_a_folder(visit, stored, photos):
    user = visit()
    user.sees(stored)
    user.drop(photos)
    expect(user.message).to_contain_text("“photos” is a folder")
    user.drop(photos / "meadow-7.jpg")
    user.sees(stored.search(photos / "meadow-7.jpg"))


def test_a_bad_upload_is_explained_and_breaks_nothing(visit, stored, scenes, serve):
    user = visit(url=serve(stored, max_upload_bytes=100_000))
    user.sees(stored)
    for name, content in {"notes.txt": b"Dear diary", "cut.jpg": scenes["beach-0"][:400]}.items():
        user.upload(content, name)
        expect(user.message).to_contain_text(f"“{name}” is not a picture, or it is damaged")
    user.upload(bytes(100_001))
    expect(user.message).to_contain_text("limit of 100 kB")
    user.search("night scene")
    user.sees(stored.search(keywords="night scene"))


def test_an_example_that_was_removed_is_dropped(visit, stored, id_of):
    user = visit(like=(id := id_of("sunset-2")))
    user.sees(stored.search(id=id))
    stored.remove(id)
    user.search("night scene")
    expect(user.message).to_contain_text("dropped from the search: “sunset-2.jpg”")
    user.sees(stored.search(keywords="night scene"))


def test_the_count_and_completions_follow_other_writers(visit, stored, scenes, cli, tmp_path):
    user = visit()
    expect(summary := user.page.locator(".summary p")).to_have_text("63 pictures")
    (file := tmp_path / "new.jpg").write_bytes(scenes["night-59"])
    assert cli("index", stored.path, file)[0] == 0
    expect(summary).to_have_text("64 pictures")
    with rbir.Index(stored.path) as other:
        other.tag({str(file): ["zebra"]})
    user.box.fill("zeb")
    expect(user.page.get_by_role("option")).to_have_text(["zebra"])
