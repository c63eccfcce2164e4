"""Draw the README's two pictures, from real searches of the demo's photographs.

python -m bench.figures
"""

import io
import tempfile
from pathlib import Path

from PIL import Image

import rbir_fast as rbir
from bench.service.browser import chromium
from bench.service.common import serving
from rbir_fast.cli.samples import write_samples
from rbir_fast.display.sheets import Tile, draw_sheet

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def save(picture, name):
    picture.convert("RGB").save(FIGURES / name, quality=90, subsampling=0)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(samples := Path(scratch, "samples"))
        with rbir.Index(f"{scratch}/db", create=True, descriptor="semantic") as index:
            index.add([samples / "album", samples / "details"])
            tiles = []
            for text in ("spoon", "rocket", "flag", "eye of a cat"):
                (hit,) = index.search(text=text, k=1, folder=samples / "album")
                tiles.append(Tile(hit.path, hit.size, boxes=[(hit.box, 0)], caption=f'"{text}"'))
            save(draw_sheet([tiles], side=220), "search.jpg")
        with serving(index.path) as url, chromium() as browser:
            page = browser.new_page(viewport={"width": 1100, "height": 560})
            page.goto(f"{url}/#text=eye")
            page.wait_for_selector(".tile .box")
            page.wait_for_timeout(2000)
            save(Image.open(io.BytesIO(page.screenshot())), "page.jpg")


if __name__ == "__main__":
    main()
