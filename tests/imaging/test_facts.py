"""What photographs say of themselves, and the sidecars beside them."""

import json
import shutil
import subprocess

import pytest
from PIL import ExifTags, Image

import rbir_fast as rbir
from rbir_fast.imaging import xmp

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- kept -->
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/"
 xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmp:Rating="4" crs:Exposure2012="+0.35">
<dc:subject><rdf:Bag><rdf:li>Oslo</rdf:li><rdf:li>Boat</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>Places|Oslo</rdf:li><rdf:li>Things|Boat</rdf:li></rdf:Bag>
</lr:hierarchicalSubject>
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">Fjord på kvelden</rdf:li></rdf:Alt>
</dc:description></rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""
ENTITIES = '<!DOCTYPE x [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]><x>&b;</x>'
SHOT = {"camera": "Acme Z1", "taken": "2021-06-05T14:03:09+02:00"}
TOLD = SHOT | {"rating": 4, "caption": "Fjord på kvelden"}


def exiftool(*words):
    return subprocess.run(["exiftool", *map(str, words)], check=True, capture_output=True).stdout


def save(path, moment="2021:06:05 14:03:09", **options):
    exif, tags = Image.Exif(), ExifTags.Base
    exif.update({tags.Make: "Acme", tags.Model: "Z1\0"})
    exif[ExifTags.IFD.Exif] = {tags.DateTimeOriginal: moment, tags.OffsetTimeOriginal: "+02:00"}
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    Image.radial_gradient("L").save(path, exif=exif.tobytes(), **options)
    return path


@pytest.fixture
def photo(tmp_path):
    return save(tmp_path / "a.jpg")


@pytest.fixture
def read(empty):
    def run(path, **options):
        assert not empty.add(path, **options).failed
        return empty.get(path).metadata.get("photo"), empty.get(path).tags

    return run


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_exif_and_xmp(read, empty, tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", xmp=PACKET.encode())
    assert read(path) == (TOLD, ["boat", "oslo"])
    where = {"photo.taken": {"gte": "2021-06", "lt": "2021-07"}, "photo.rating": {"gte": 4}}
    assert empty.ids(where=where, keywords="oslo") == [str(path)]


@needs_exiftool
@pytest.mark.parametrize(
    ("suffix", "words"),
    [
        ("jpg", "-IPTC:Keywords=Tromsø -IPTC:Caption-Abstract=Blå"),
        ("jpg", "-IPTC:CodedCharacterSet=UTF8 -IPTC:Keywords=Tromsø -IPTC:Caption-Abstract=Blå"),
        ("jpg", "-XPKeywords=Tromsø -EXIF:ImageDescription=Blå"),
        ("tif", "-IPTC:Keywords=Tromsø -IPTC:Caption-Abstract=Blå"),
        *((suffix, "-XMP:Subject=Tromsø -XMP:Description=Blå") for suffix in ("png", "tif")),
    ],
)
def test_what_exiftool_writes(read, tmp_path, suffix, words):
    Image.radial_gradient("L").save(path := tmp_path / f"a.{suffix}")
    exiftool(*words.split(), path)
    assert read(path) == ({"caption": "Blå"}, ["tromsø"])


def test_a_clock_that_was_never_set(read, tmp_path):
    assert read(save(tmp_path / "a.jpg", "0000:00:00 00:00:00"))[0] == {"camera": "Acme Z1"}


def test_a_position_is_read_only_on_request(read, photo):
    assert read(photo)[0] == SHOT
    assert read(photo, positions=True)[0]["position"] == {"latitude": -33.5, "longitude": 151.25}


def test_what_a_person_gave_stands_and_an_edited_sidecar_is_noticed(read, empty, photo):
    read(photo)
    (sidecar := photo.with_suffix(".xmp")).write_text(PACKET)
    assert read(photo) == (TOLD, ["boat", "oslo"])
    empty.set_metadata(photo, {"photo": TOLD | {"caption": "Mine"}})
    empty.tag({photo: ["holiday"]})
    empty.untag(photo, "oslo")
    sidecar.write_text(PACKET.replace('"4"', '"2"').replace("Boat", "Ferry"))
    assert read(photo) == (SHOT | {"rating": 2, "caption": "Mine"}, ["ferry", "holiday"])
    assert empty.add(photo).unchanged == 1


def test_a_sidecar_that_is_left_behind_gives_nothing_to_the_next_picture(empty, photos):
    first, second, *_ = sorted(photos.iterdir())
    first.with_suffix(".xmp").write_text(PACKET)
    empty.add(photos)
    empty.tag({second: ["wedding"]})
    assert empty.export_sidecars().written == 1
    moved = first.rename(photos / "moved.jpg")
    second.rename(first)
    save(second)
    for _ in range(2):  # The second time, the files are read again.
        empty.add(photos)
        tags = [empty.get(file).tags for file in (moved, first, second)]
        assert tags == [["boat", "oslo"], ["wedding"], []]
        assert empty.get(moved).metadata["photo"]["rating"] == 4
        for file in (moved, first, second):
            file.touch()


def test_converting_keeps_a_position_and_what_was_untagged(empty, photo, tmp_path):
    photo.with_suffix(".xmp").write_text(PACKET)
    empty.add(photo, positions=True)
    empty.untag(photo, "boat")
    empty.convert(tmp_path / "new", "paper")
    with rbir.Index(tmp_path / "new") as new:
        assert (new.get(photo).tags, new.get(photo).metadata) == (
            ["oslo"],
            empty.get(photo).metadata,
        )


def test_a_tag_that_a_person_gave_outlives_the_same_keyword(read, empty, photo):
    read(photo)
    empty.tag({photo: ["boat"]})
    (sidecar := photo.with_suffix(".xmp")).write_text(PACKET)
    read(photo)
    sidecar.write_text(xmp.EMPTY.decode())
    assert read(photo)[1] == ["boat"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(ENTITIES, "XML"), ("<x>", "XML"), (" " * (xmp.LONGEST_PACKET + 1), "limit")],
    ids=["entities", "cut short", "oversized"],
)
def test_a_bad_sidecar_is_reported_and_left_alone(empty, photo, text, cause):
    (sidecar := photo.with_suffix(".xmp")).write_text(text)
    report = empty.add(photo)
    assert report.added == 1
    assert cause in report.failed[str(sidecar)]
    empty.tag({photo: ["sea"]})
    assert cause in empty.export_sidecars().failed[str(sidecar)]
    assert sidecar.read_text() == text


def test_a_sidecar_that_breaks_takes_nothing_away(read, empty, photo):
    (sidecar := photo.with_suffix(".xmp")).write_text(PACKET)
    read(photo)
    sidecar.write_text(PACKET[:300])
    assert empty.add(photo).failed
    assert (empty.get(photo).metadata["photo"], empty.get(photo).tags) == (TOLD, ["boat", "oslo"])


def test_a_bad_packet_within_a_file_is_passed_over(read, tmp_path):
    assert read(save(tmp_path / "a.jpg", xmp=ENTITIES.encode())) == (SHOT, [])


def test_exporting_keeps_all_else_and_never_writes_to_the_photograph(read, empty, photo):
    (sidecar := photo.with_suffix(".xmp")).write_text(PACKET)
    read(photo)
    before = photo.read_bytes()
    empty.tag({photo: ["r&b <live>"]})
    empty.untag(photo, "boat")
    sidecar.write_text(PACKET.replace("<rdf:li>Oslo", "<rdf:li>Since</rdf:li><rdf:li>Oslo"))
    assert [empty.export_sidecars().written for _ in range(2)] == [1, 0]
    found = xmp.read_properties(sidecar.read_bytes())
    assert found["dc:subject"] == ["Since", "Oslo", "r&b <live>"]
    assert found["lr:hierarchicalSubject"] == ["Places|Oslo", "r&b <live>"]
    for kept in ('crs:Exposure2012="+0.35"', "<!-- kept -->", '<?xpacket end="w"?>'):
        assert kept in sidecar.read_text()
    assert read(photo) == (TOLD, ["oslo", "r&b <live>", "since"])
    assert photo.read_bytes() == before


def test_a_tag_that_was_exported_can_be_taken_back(read, empty, photo):
    read(photo)
    empty.tag({photo: ["sea", "typo"]})
    empty.export_sidecars()
    empty.untag(photo, "typo")
    assert empty.export_sidecars().written == 1
    assert read(photo)[1] == ["sea"]


def test_a_sidecar_that_links_to_the_photograph_is_refused(read, empty, photo):
    read(photo)
    empty.tag({photo: ["sea"]})
    photo.with_suffix(".xmp").symlink_to(photo)
    assert "link" in empty.export_sidecars().failed[str(photo.with_suffix(".xmp"))]


@needs_exiftool
@pytest.mark.parametrize(("flags", "name"), [([], "a.jpg.xmp"), (["--short-names"], "a.xmp")])
def test_exiftool_reads_a_new_sidecar(cli, read, empty, photo, flags, name):
    read(photo)
    empty.tag({photo: ["tromsø", "r&b <live>"]})
    assert cli("export-tags", empty.path, "--sidecars", *flags)[1].startswith("1 sidecars")
    (found,) = json.loads(exiftool("-json", "-Subject", "-validate", photo.with_name(name)))
    assert (found["Subject"], found["Validate"]) == (["r&b <live>", "tromsø"], "OK")


def test_bytes_have_facts_too(empty, photo):
    empty.add(rbir.Item("upload", photo.read_bytes(), {"album": 1}))
    assert empty.get("upload").metadata == {"album": 1, "photo": SHOT}
