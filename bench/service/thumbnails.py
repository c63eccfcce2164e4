"""How long the page's first screen of 12 MP photographs takes, the first time and after that.

python -m bench.service.thumbnails [--rounds 3] [--folder PHOTOGRAPHS]. It needs Chromium.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageOps

import rbir_fast as rbir
from bench.service.browser import chromium
from bench.service.common import serving
from bench.timing import print_table

TARGET_RATIO = 10
PHOTOGRAPHS, SIZE = 40, (4000, 3000)
SCREEN = {"width": 1920, "height": 1080}
FIRST, AGAIN, OTHER = "The first time", "Again, in the same browser", "Again, in another browser"
# Gives the tiles on the screen, and the ms until all show: since they were laid out, and in all.
WATCH = """window.firstScreen = new Promise((resolve) => {
    let start;
    const check = () => {
        const tiles = [...document.querySelectorAll(".tile")];
        if (tiles.length) start ??= performance.now();
        const shown = tiles.filter((tile) => tile.getBoundingClientRect().top < innerHeight);
        if (shown.length && shown.every((tile) => tile.querySelector("img")?.naturalWidth)) {
            resolve([shown.length, performance.now() - start, performance.now()]);
        }
    };
    new MutationObserver(check).observe(document, { childList: true, subtree: true });
    document.addEventListener("load", check, true);
})"""


def write_photographs(folder):
    """Enlarged samples, with grain so that the files are as large as a phone's."""
    grain = np.random.default_rng(0).integers(-5, 6, (*SIZE[::-1], 1), np.int16)
    for number, name in enumerate(("astronaut", "chelsea", "coffee", "rocket")):
        picture = ImageOps.fit(Image.fromarray(getattr(skimage.data, name)()), SIZE)
        file = folder / f"{number}.jpg"
        Image.fromarray((picture + grain).clip(0, 255).astype(np.uint8)).save(file, quality=92)
        for copy in range(1, PHOTOGRAPHS // 4):
            (folder / f"{copy}{number}.jpg").write_bytes(file.read_bytes() + bytes(copy))
    return folder


def visit(context, url):
    with context.new_page() as page:
        page.add_init_script(WATCH)
        page.goto(url)
        timing = page.evaluate("window.firstScreen")
        page.wait_for_load_state("networkidle")
    return timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of which the median counts")
    parser.add_argument("--folder", type=Path, help="of photographs; otherwise some are made")
    arguments, runs = parser.parse_args(), {FIRST: [], AGAIN: [], OTHER: []}
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        with rbir.Index(Path(scratch, "bench.rbir"), create=True) as index:
            index.add(arguments.folder or write_photographs(Path(scratch)))
            megabytes = statistics.mean(Path(id).stat().st_size for id in index) / 1e6
        for _ in range(arguments.rounds):
            own, other = (browser.new_context(viewport=SCREEN) for _ in range(2))
            with serving(index.path) as url, own, other:
                for name, context in {FIRST: own, AGAIN: own, OTHER: other}.items():
                    runs[name].append(visit(context, url))
    medians = {name: np.median(timings, axis=0) for name, timings in runs.items()}
    print_table(
        f"{medians[FIRST][0]:.0f} photographs of {megabytes:.1f} MB on the screen",
        ["Visit", "Thumbnails, ms", "Whole page, ms"],
        [[name, f"{own:.0f}", f"{whole:.0f}"] for name, (_, own, whole) in medians.items()],
    )
    ratio = medians[FIRST][1] / medians[AGAIN][1]
    print(f"{ratio:.1f}x, target {TARGET_RATIO}x: {'met' if ratio >= TARGET_RATIO else 'missed'}")


if __name__ == "__main__":
    main()
