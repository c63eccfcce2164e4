"""A picture of a decision tree, in the colours of the first paper's figure 3."""

import textwrap
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

_ROW, _COLUMN, _NODE_WIDTH, _NODE_HEIGHT, _MARGIN = 56, 330, 130, 32, 20
_TEST, _CONCEPT, _INK = (253, 222, 218), (212, 240, 214), (40, 40, 45)


class Node(NamedTuple):
    """A test with its labelled branches, or a leaf with none."""

    text: str
    branches: list[tuple[str, "Node"]]


def draw_tree(root: Node) -> Image.Image:
    """Give each leaf a row, and put each test level with the middle of its branches."""
    rows, depth = _extent(root)
    size = depth * _COLUMN + _NODE_WIDTH + 2 * _MARGIN, rows * _ROW + 2 * _MARGIN
    picture = Image.new("RGB", size, "white")
    pen, large, small = ImageDraw.Draw(picture), *map(ImageFont.load_default, (16, 13))

    def draw(node: Node, left: int, top: int) -> int:
        middle, right = top + _extent(node)[0] * _ROW // 2, left + _NODE_WIDTH
        for label, child in node.branches:
            level, bend = draw(child, left + _COLUMN, top), right + _MARGIN
            pen.line(
                [(right, middle), (bend, middle), (bend, level), (left + _COLUMN, level)], _INK
            )
            lines = textwrap.wrap(label, 26, max_lines=3)
            pen.multiline_text((bend + 6, level - 3), "\n".join(lines), _INK, small, "ld", 1)
            top += _extent(child)[0] * _ROW
        box = left, middle - _NODE_HEIGHT // 2, right, middle + _NODE_HEIGHT // 2
        radius, fill = (_NODE_HEIGHT // 2, _TEST) if node.branches else (0, _CONCEPT)
        pen.rounded_rectangle(box, radius, fill, _INK)
        pen.text((left + _NODE_WIDTH // 2, middle), node.text[:15], _INK, large, "mm")
        return middle

    draw(root, _MARGIN, _MARGIN)
    return picture


def _extent(node: Node) -> tuple[int, int]:
    """Return the number of leaves under a node, and its depth."""
    if not node.branches:
        return 1, 0
    leaves, depths = zip(*(_extent(child) for _, child in node.branches), strict=True)
    return sum(leaves), 1 + max(depths)
