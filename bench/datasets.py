"""The research photographs. docs/benchmarks/README.md says where to get them."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path


def data_folder() -> Path:
    """Return the folder named by RBIR_DATA, or else `shared/data` beside the checkout."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    return Path(os.environ.get("RBIR_DATA", default))


@dataclass(frozen=True)
class Photograph:
    """`odd` says that its folder is the 1st, 3rd, ... by name: those are fitted on."""

    path: str
    category: str
    odd: bool
    split: str
    words260: tuple[str, ...]
    words374: tuple[str, ...]

    @property
    def for_fitting(self) -> bool:
        return self.odd and self.split == "train"


def corel(folder: Path | None = None) -> list[Photograph]:
    """List Corel-5K. Without an index.tsv, each folder of JPEGs is a category with no keywords."""
    folder = (folder or data_folder() / "corel5k").resolve()
    if (folder / "index.tsv").exists():
        with (folder / "index.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
    else:
        files = sorted(p for p in folder.rglob("*") if p.suffix.lower() in {".jpg", ".jpeg"})
        rows = [{"path": str(file), "cd": file.parent.name} for file in files]
    if not rows:
        raise SystemExit(f"no photographs in {folder}: see docs/benchmarks/README.md")
    odd = set(sorted({row["cd"] for row in rows})[::2])
    return [
        Photograph(
            str(folder / row["path"]),
            row["cd"],
            row["cd"] in odd,
            row.get("split", "none"),
            tuple(row.get("words260", "").split()),
            tuple(row.get("words374", "").split()),
        )
        for row in rows
    ]
