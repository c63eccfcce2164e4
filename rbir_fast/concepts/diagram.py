"""A picture of a fuzzy-ID3 tree, in the colours of the paper's figure 3."""

import textwrap
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw, ImageFont

from rbir_fast.concepts.id3 import Leaf, Split

if TYPE_CHECKING:
    from rbir_fast.concepts.tree import ConceptTree

_ROW, _COLUMN, _NODE_WIDTH, _NODE_HEIGHT, _MARGIN = 56, 330, 130, 32, 20
_TEST, _CONCEPT, _INK = (253, 222, 218), (212, 240, 214), (40, 40, 45)


def draw_tree(tree: "ConceptTree") -> Image.Image:
    """Give each leaf a row, and put each test level with the middle of its branches."""
    rows, depth = _extent(tree.root)
    size = depth * _COLUMN + _NODE_WIDTH + 2 * _MARGIN, rows * _ROW + 2 * _MARGIN
    picture = Image.new("RGB", size, "white")
    pen, large, small = ImageDraw.Draw(picture), *map(ImageFont.load_default, (16, 13))

    def draw(node: Split | Leaf, left: int, top: int) -> int:
        middle, right = top + _extent(node)[0] * _ROW // 2, left + _NODE_WIDTH
        if isinstance(node, Split):
            for numbers, child in node.branches:
                level, bend = draw(child, left + _COLUMN, top), right + _MARGIN
                pen.line(
                    [(right, middle), (bend, middle), (bend, level), (left + _COLUMN, level)], _INK
                )
                lines = textwrap.wrap(", ".join(tree.outcomes(node, numbers)), 26, max_lines=3)
                pen.multiline_text((bend + 6, level - 3), "\n".join(lines), _INK, small, "ld", 1)
                top += _extent(child)[0] * _ROW
        text, fill = (
            (f"{node.attribute}?", _TEST)
            if isinstance(node, Split)
            else (tree.words[node.label], _CONCEPT)
        )
        box = left, middle - _NODE_HEIGHT // 2, right, middle + _NODE_HEIGHT // 2
        pen.rounded_rectangle(box, _NODE_HEIGHT // 2 if isinstance(node, Split) else 0, fill, _INK)
        pen.text((left + _NODE_WIDTH // 2, middle), text[:15], _INK, large, "mm")
        return middle

    draw(tree.root, _MARGIN, _MARGIN)
    return picture


def _extent(node: Split | Leaf) -> tuple[int, int]:
    """Return the number of leaves under a node, and its depth."""
    if isinstance(node, Leaf):
        return 1, 0
    leaves, depths = zip(*(_extent(child) for _, child in node.branches), strict=True)
    return sum(leaves), 1 + max(depths)
