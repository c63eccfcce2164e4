"""Write an index of this release's format, and what it holds, for later releases to open.

    python -m tests.store.make_fixture

Run it once for each new format. The fixtures of released formats must never be made again.
"""

import json
from pathlib import Path

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene
from rbir_fast.store.formats import FORMAT_VERSION

FIXTURES = Path(__file__).with_name("fixtures")


def contents(index):
    """Return all that a user put into an index, and what searching it gives, as plain values."""

    def of_image(id):
        record = index.get(id)
        return {
            "size": record.size,
            "metadata": record.metadata,
            "tags": record.tags,
            "thumbnail": index.preview(id).size,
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


def scene(number):
    kind, picture = draw_scene(number)
    return rbir.Item(f"{kind}-{number}", picture.reduce(4), {"trip": {"day": number}})


def main():
    folder = FIXTURES / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    with rbir.Index(folder, create=True) as index:
        index.add(map(scene, range(16)), thumbnails=True)
        index.tag({scene(number).id: [draw_scene(number)[0]] for number in range(12)})
        index.train()
        index.teach(rbir.Example("night sky", id="night-5", point=(48, 4)))
        index.optimise()
        # A tail and a removal after the snapshot, and an id that is not valid text.
        index.add([scene(16), scene(17)._replace(id="caf\udce9")], thumbnails=True)
        index.remove("meadow-13")
        index.annotate_all()
        folder.with_suffix(".json").write_text(json.dumps(contents(index)) + "\n")
    (folder / "derived.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
