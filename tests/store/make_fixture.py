"""Write indexes in the running release's format, and what they hold, for later releases to open.

    python -m tests.store.make_fixture FORMAT DESCRIPTOR...

Run it once for each new format. The fixtures of released formats must never be made again.
It uses only what release 0.1.0 has too.
"""

import json
import sys
import tempfile
from pathlib import Path

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene

FIXTURES = Path(__file__).with_name("fixtures")
FILED = 19  # The scene that is added as a file.


def contents(index):
    """Return all that a user put into an index, and what searching it gives, as plain values."""

    def of_image(id):
        record = index.get(id)
        return {
            "size": record.size,
            "metadata": record.metadata,
            "tags": record.tags,
            "thumbnail": None if record.path else index.preview(id).size,
            "regions": [region.box for region in index.segment(id=id).regions],
            "palette": str(rbir.palette(record.signature)),
            "nearest": [hit.id for hit in index.search(id=id, k=2, shortlist="hnsw")],
            "annotation": index.annotate(id=id, n=1)[0].word,
        }

    searches = {
        "predicted": index.search(keywords="beach", source="predicted"),
        "taught": index.search(keywords="night sky", k=1),
        "filtered": index.search(id="beach-0", where={"trip.day": {"gte": 15}}),
    }
    found = {name: sorted(hit.id for hit in hits) for name, hits in searches.items()}
    plain = {"images": {id: of_image(id) for id in index}, "taught": index.taught(), "found": found}
    return json.loads(json.dumps(plain))


def people_and_rules(index):
    with tempfile.TemporaryDirectory() as folder:
        index.export_tags(file := Path(folder, "tags.jsonl"))
        tags = sorted(file.read_text().splitlines())
    rules = [str(tag.rule) for tag in index.annotate(id="beach-0", method="rules")]
    return {"tags": tags, "rules": rules}


def scene(number):
    kind, picture = draw_scene(number)
    return rbir.Item(f"{kind}-{number}", picture.reduce(4), {"trip": {"day": number}})


def make(folder, descriptor):
    with rbir.Index(folder, create=True, descriptor=descriptor) as index:
        index.add(map(scene, range(16)), thumbnails=True)
        index.tag({scene(number).id: [draw_scene(number)[0]] for number in range(12)}, person="Ann")
        index.tag({"beach-0": ["beach", "holiday"]}, person="Bo")
        # Rules need more examples than are worth keeping.
        spare = [scene(number) for number in range(60, 180)]
        index.add(spare)
        index.tag({item.id: [item.id.split("-")[0]] for item in spare})
        index.train("rules")
        index.remove([item.id for item in spare])
        index.train()
        index.teach(rbir.Example("night sky", id="night-5", point=(48, 4)))
        index.optimise()
        # A tail and a removal after the snapshot, an id that is not valid text, and a file.
        index.add([scene(16), scene(17)._replace(id="caf\udce9")], thumbnails=True)
        index.remove("meadow-13")
        with tempfile.TemporaryDirectory(prefix="photos") as photos:
            scene(FILED).image.save(file := Path(photos, "filed.png"))
            index.add(rbir.Item("filed", file, {"trip": {"day": 0}}))
        index.tag({"filed": ["filed"]})
        index.annotate_all()
        held = contents(index) | {"more": people_and_rules(index)}
        folder.with_suffix(".json").write_text(json.dumps(held) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        make(FIXTURES / f"format-{sys.argv[1]}-{name}", name)
