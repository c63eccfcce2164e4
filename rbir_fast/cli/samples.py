"""A small library for the demo, made of the free photographs that scikit-image ships."""

import importlib.util
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

import rbir_fast as rbir


class Sample(NamedTuple):
    file: str
    credit: str
    tags: tuple[str, ...]


_TEXTURE = "CC0Textures, CC0"
SAMPLES = {
    "astronaut": Sample("astronaut.png", "NASA, public domain", ("person", "space")),
    "bricks": Sample("brick.png", _TEXTURE, ("texture",)),
    "cat": Sample("chelsea.png", "Stefan van der Walt, CC0", ("cat",)),
    "clock": Sample("clock_motion.png", "Stefan van der Walt, public domain", ("clock",)),
    "coffee": Sample("coffee.png", "Rachel Michetti, CC0", ("coffee", "cup")),
    "coins": Sample("coins.png", "Brooklyn Museum, no known restrictions", ("coins",)),
    "galaxies": Sample("hubble_deep_field.jpg", "NASA, public domain", ("space",)),
    "grass": Sample("grass.png", "linolafett, CC0", ("texture",)),
    "gravel": Sample("gravel.png", _TEXTURE, ("texture",)),
    "photographer": Sample("camera.png", "Lav Varshney, CC0", ("person", "camera")),
    "retina": Sample("retina.jpg", "Wikimedia Commons, CC0", ("medicine",)),
    "rocket": Sample("rocket.jpg", "SpaceX, public domain", ("rocket", "space")),
    "tissue": Sample("ihc.png", "CMMI, no known restrictions", ("medicine",)),
}
# Left, top, right and bottom, as shares of the photograph.
_DETAILS: dict[str, list[tuple[float, ...]]] = {
    "astronaut": [(0.2, 0, 0.68, 0.62), (0.5, 0.6, 1, 1)],
    "cat": [(0.25, 0.2, 0.85, 0.65), (0.4, 0.3, 0.85, 1)],
    "coffee": [(0.26, 0.02, 0.72, 0.6), (0.4, 0.5, 0.9, 1)],
    "galaxies": [(0, 0.4, 0.5, 0.8), (0.55, 0.3, 0.9, 0.9)],
    "photographer": [(0.25, 0.08, 0.7, 0.48)],
    "rocket": [(0.3, 0.1, 0.7, 1), (0, 0.55, 0.6, 1)],
}


def write_samples(folder: Path) -> dict[Path, Sample]:
    """Write the photographs, with details to find and copies to review, and their credits."""
    package = importlib.util.find_spec("skimage")
    if package is None or package.origin is None:
        raise rbir.RbirError('the sample photographs need the extra, "rbir_fast[demo]"')
    written = {}
    for name, sample in SAMPLES.items():
        with Image.open(Path(package.origin).with_name("data") / sample.file) as opened:
            versions = _versions(name, opened.convert("RGB"))
        for relative, picture in versions.items():
            (file := folder / f"{relative}.jpg").parent.mkdir(parents=True, exist_ok=True)
            picture.save(file, quality=92)
            written[file] = sample
    credits = (f"{name}: {sample.credit}\n" for name, sample in SAMPLES.items())
    (folder / "CREDITS.txt").write_text("".join(["As shipped with scikit-image.\n\n", *credits]))
    return written


def _versions(name: str, picture: Image.Image) -> dict[str, Image.Image]:
    versions = {f"album/{name}": picture}
    for number, shares in enumerate(_DETAILS.get(name, ()), 1):
        left, top, right, bottom = (s * n for s, n in zip(shares, 2 * picture.size, strict=True))
        versions[f"details/{name}-{number}"] = picture.crop((left, top, right, bottom))
    if name in {"coffee", "rocket"}:
        versions[f"shared/{name}-small"] = picture.reduce(2)
    if name in {"cat", "coffee"}:
        versions[f"shared/{name}-mirrored"] = ImageOps.mirror(picture)
    if name == "astronaut":
        versions[f"shared/{name}-grey"] = picture.convert("L")
    return versions
