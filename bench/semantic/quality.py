"""Scores on everyday pictures, through the public API. `bench.semantic.peers` scores the script.

python -m bench.semantic.quality [DESCRIPTOR...]

The weights of "semantic" were chosen on every other word, caption and product. The held-out
column has the rest.
"""

import copy
import functools
import sys
import tempfile

import rbir_fast as rbir
from bench import datasets
from bench.semantic import tasks
from bench.timing import print_table


def held_out(objects, products):
    objects, products = copy.copy(objects), copy.copy(products)
    objects.holders = dict(list(objects.holders.items())[1::2])
    kinds = {file.parent.name for file in list(products.catalogue.values())[1::2]}
    products.queries = {n: f for n, f in products.queries.items() if f.parent.name in kinds}
    return objects, products


def scores(descriptor, folder):
    data = datasets.data_folder()
    objects, products = tasks.Objects(data / "coco"), tasks.Products(data / "grocery")
    coco, shop = (rbir.Index(f"{folder}/{n}", create=True, descriptor=descriptor) for n in "ab")
    coco.add(objects.files)
    shop.add(products.catalogue)

    @functools.cache
    def ranked(index, image=None, **query):
        return [hit.id for hit in index.search(image, k=len(index), **query)]

    def locate(word, name):
        return coco.search(text=word, ids=[name])[0].box

    rows = {}
    for half, (things, goods) in enumerate([held_out(objects, products), (objects, products)]):
        found = {
            "By box, mAP": things.by_box(lambda file, box: ranked(coco, file, box=box)),
            "Product from the catalogue": goods.top_one(lambda file: ranked(shop, file)),
        }
        if coco.info()["text"]:
            captioned = copy.copy(objects)
            captioned.labels = {
                n: objects.labels[n] for n in list(objects.files)[1 - half :: 2 - half]
            }
            found["By word, mAP"] = things.by_word(lambda word: ranked(coco, text=word))
            found["By caption"] = captioned.by_caption(lambda text: ranked(coco, text=text))
            found["Pointing"] = things.pointing(locate)
        rows = {task: [*rows.get(task, [task]), score] for task, score in found.items()}
    return rows.values()


if __name__ == "__main__":
    for name in sys.argv[1:] or ["semantic"]:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(name, ["Task", "Held out", "All"], scores(name, scratch))
