"""The large view, and the review of duplicates."""

import pytest

import rbir_fast as rbir
from tests.service.conftest import HOSTILE_METADATA, HOSTILE_NAME, HOSTILE_TAG, RAW_NAME, TOKEN
from tests.service.page.conftest import desktop_only
from tests.service.page.user import expect, names

FITS = "element => element.scrollWidth <= element.clientWidth"


def test_the_large_view_tells_everything_and_moves_on(visit, stored, id_of):
    user, hits = visit(like=id_of("sunset-2")), stored.search(id=id_of("sunset-2"))
    user.press(user.tile(hits[1]))
    record, details = stored.get(hits[1].id), user.viewer.locator(".details")
    day = int(record.metadata["photo"]["taken"][8:10])
    for text in (record.path, "384 × 256", f"May {day}, 202", f"price{record.metadata['price']}"):  # noqa: RUF001
        expect(details).to_contain_text(text)
    details.locator("dl").scroll_into_view_if_needed()
    assert all(details.locator("dd").evaluate_all(f"all => all.map({FITS})"))
    expect(details.locator(".regions .chip")).to_have_count(
        len(stored.segment(id=record.id).regions)
    )
    weighty = [match for match in hits[1].matches if match.mass >= 0.04][:6]
    expect(details.locator(".flows .badge")).to_have_text(
        [f"{m.query_region + 1}" for m in weighty]
    )
    expect(user.viewer.locator(".stage .lit")).to_have_count(len({m.region for m in weighty}))

    title = user.viewer.get_by_role("heading", level=2)
    user.press("Next")
    expect(title).to_have_text(names(hits)[2])
    if user.touch:
        user.drag(user.point(".stage .holder", 0.8, 0.3), user.point(".stage .holder", 0.2, 0.3))
    else:
        user.page.keyboard.press("ArrowRight")
    expect(title).to_have_text(names(hits)[3])
    user.press("Previous")
    expect(title).to_have_text(names(hits)[2])
    user.page.go_back()
    expect(user.viewer).to_have_count(0)
    user.sees(hits)


def test_tags_are_edited_and_predictions_accepted_or_rejected(visit, stored, id_of):
    id, other = id_of("night-59"), id_of("desert-58")
    stored.teach(rbir.Example("darkness", id=id, regions=[0]))
    user = visit(open=id)
    assert min(stored.get(id).predicted.values()) < 0.01
    predictions, tags = (user.viewer.locator(f".chip.{kind} a") for kind in ("predicted", "tag"))
    expect(predictions).to_have_text(["night scene"])
    user.page.get_by_label("Add a tag").fill("stars, Åre")
    user.press("Add")
    expect(tags).to_have_count(2)
    kinds = [
        user.viewer.locator(f".words .{kind}").first for kind in ("tag", "concept", "predicted")
    ]
    look = "chip => { const s = getComputedStyle(chip); return s.border + s.backgroundColor }"
    assert len({kind.evaluate(look) for kind in kinds}) == 3
    user.press("Accept night scene")
    user.press("Remove the tag stars")
    expect(tags).to_have_text(["night scene", "åre"])
    assert set(stored.get(id).tags) == {"night scene", "åre"}

    user.go(open=other)
    user.press("Reject desert scene")
    expect(predictions.filter(has_text="desert")).to_have_count(0)
    assert "desert scene" not in [tag.word for tag in stored.annotate(id=other)]


@desktop_only
def test_a_read_only_server_offers_no_editing(visit, stored, serve, id_of):
    user = visit(url=serve(stored, writable=False), open=id_of("night-59"))
    expect(user.viewer.locator(".predicted")).to_have_count(1)
    expect(user.viewer.locator(".words :is(button, input)")).to_have_count(0)


def test_duplicates_are_reviewed_and_exported(visit, stored):
    user, groups = visit(), stored.duplicates()
    assert sorted(map(len, groups)) == [2, 3]
    user.press(user.page.get_by_role("link", name="Duplicates"))
    expect(user.page.locator(".copy")).to_contain_text(names(id for g in groups for id in g))
    expect(user.page.locator(".copy.kept")).to_contain_text(names(group[0] for group in groups))
    expect(user.page.locator(".copy.kept")).to_have_count(2)
    first, second = (user.page.locator(".copy").nth(n).bounding_box() for n in (0, 1))
    assert first["y"] == second["y"]

    def exported():
        with user.page.expect_download() as download:
            user.press("Export the others")
        return download.value.path().read_text().splitlines()

    others = [id for group in groups for id in group[1:]]
    assert exported() == others
    user.press(user.page.get_by_label(f"Keep {names(others)[0]}"))
    assert exported() == others[1:]
    assert len(stored) == 63


@pytest.fixture
def hostile(collection):
    with rbir.Index(collection) as index:
        yield index


def test_hostile_text_stays_text(visit, hostile, scenes):
    # The page must be safe by itself, without the policy that the server adds.
    user = visit(hostile, context={"bypass_csp": True})
    user.press(user.tile(HOSTILE_NAME))
    for text in (HOSTILE_NAME, HOSTILE_TAG, *HOSTILE_METADATA, *HOSTILE_METADATA.values()):
        expect(user.viewer).to_contain_text(text)
    elements = user.page.locator("img[src=x], b, body script")
    expect(elements).to_have_count(0)
    user.press("Close")
    user.upload(scenes["beach-0"], "<b>upload.jpg")
    expect(user.chips).to_have_text(["Like <b>upload.jpg"])
    user.box.fill("<img")
    user.press(user.page.get_by_role("option", name=HOSTILE_TAG))
    user.sees([HOSTILE_NAME])
    user.search("<b>unknown")
    expect(user.page.locator(".unknown-words")).to_contain_text("<b>unknown")
    expect(elements).to_have_count(0)
    assert user.page.locator("html").evaluate(FITS)


@desktop_only
def test_a_name_that_is_not_utf8(visit, hostile):
    user = visit(hostile)
    user.press(user.tile("caf"))
    user.press("Find similar")
    user.page.reload()
    user.sees(hostile.search(id=str(hostile.path.with_name(RAW_NAME))))
    user.sees_example()


def test_the_token_comes_from_the_link_or_is_asked_for(visit, stored, serve):
    linked = visit(url=(url := serve(stored, token=TOKEN)), token=TOKEN)
    expect(linked.tile("beach-0.jpg").locator("img")).to_be_visible()
    assert TOKEN not in linked.page.url
    user = visit(url=url)
    field = user.page.get_by_label("Token", exact=True)
    field.fill("not-the-right-token")
    user.press("Open")
    expect(user.page.get_by_role("alert")).to_have_text("The last token was not accepted.")
    field.fill(TOKEN)
    user.press("Open")
    user.sees(stored)
