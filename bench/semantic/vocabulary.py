"""The texts on which constants are fitted. None of them comes from a collection that is scored.

The nouns are WordNet 3.0's (Princeton University): `apt install wordnet-base`, or name its folder
in WNSEARCHDIR.
"""

import os
import random
from pathlib import Path

from rbir_fast.encoders.networks import siglip

# WordNet's files of animals, artefacts, body parts, food, natural objects, people and plants.
_VISIBLE = {"05", "06", "08", "13", "17", "18", "20"}
_PEOPLE, _MOST_PEOPLE = "18", 120
_QUALITIES = (
    "red", "blue", "green", "yellow", "white", "black", "small", "large", "old", "new", "wooden",
    "shiny", "wet", "broken",
)  # fmt: skip
_PLACES = (
    "on a table", "in a field", "at night", "in the snow", "on a street", "in a shop", "by the sea",
    "in a room", "on a shelf", "under a tree", "in the rain", "against a white background",
)  # fmt: skip
_LINKS = "next to", "holding", "in front of", "looking at", "on top of", "with", "and"
_OTHER_LANGUAGES = [
    "ein altes Haus am Fluss", "zwei Kinder spielen im Garten", "Fahrrad", "une robe rouge",
    "un coucher de soleil sur la montagne", "una niña con un paraguas", "mercado de pescado",
    "un piatto di pasta", "красная машина на дороге", "снег", "海边的灯塔", "一碗面条",
    "桜の木の下で昼寝をする", "밤의 도시", "قارب في البحر", "पहाड़ पर मंदिर", "ดอกบัว",
    "kapının önünde bir sandalye", "scan of an invoice, no. 20417", "logo", "🎂",  # noqa: RUF001
]  # fmt: skip


def nouns(count: int) -> list[str]:
    """Return names of things that can be seen, the commonest first by the tokeniser's order."""
    folder, tokeniser = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet")), siglip.tokeniser
    kinds = {row[0]: row[1] for row in _rows(folder / "data.noun")}
    others = {
        row[0]: int(row[2]) for part in ("verb", "adj") for row in _rows(folder / f"index.{part}")
    }
    ranked = []
    for row in _rows(folder / "index.noun"):
        word, senses = row[0], int(row[2])
        tokens, kind = tokeniser(None).encode(f" {word}"), kinds[row[-senses]]
        is_plain = word.isalpha() and len(word) > 2 and len(tokens) == 1
        if is_plain and kind in _VISIBLE and senses >= others.get(word, 0):
            ranked.append((tokens[0], word, kind))
    people = [entry for entry in sorted(ranked) if entry[2] == _PEOPLE][:_MOST_PEOPLE]
    things = [entry for entry in ranked if entry[2] != _PEOPLE]
    return [word for _, word, _ in sorted(people + things)[:count]]


def sentences(count: int) -> list[str]:
    """Return sentences of many lengths, put together at random, and some in other languages."""
    choose, things = random.Random(0), nouns(1500)

    def phrase() -> str:
        quality = choose.choice([*_QUALITIES, *[""] * len(_QUALITIES)])
        return " ".join(filter(None, [choose.choice(["a", "the"]), quality, choose.choice(things)]))

    def sentence() -> str:
        more = [
            f"{choose.choice(_LINKS)} {phrase()}" for _ in range(choose.choice([0, 1, 1, 2, 4]))
        ]
        return " ".join([phrase(), *more, choose.choice(_PLACES)]) + choose.choice(["", "."])

    return _OTHER_LANGUAGES + [sentence() for _ in range(count - len(_OTHER_LANGUAGES))]


def _rows(file: Path) -> list[list[str]]:
    return [line.split() for line in file.read_text().splitlines() if not line.startswith(" ")]
