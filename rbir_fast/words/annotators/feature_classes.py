"""The classes of colour features that the "rules" annotator reasons with."""

import colorsys
import itertools

import numpy as np

from rbir_fast.kernels.arrays import U8, Bool
from rbir_fast.kernels.layout import SLOT
from rbir_fast.kernels.planes import HSV_BINS, HUES, SATURATIONS, VALUES, hsv_planes

_HUE_NAMES = ("red", "orange", "lime", "green", "jade", "cyan", "azure", "blue", "purple", "pink")
_SHARES = (0.05, 0.25, 0.5)
_COHERENCIES = (0.6, 0.7, 0.8, 0.9)
_FEW_COLOURS = (2, 4, 6)

_hue, _saturation, _value = np.unravel_index(np.arange(HSV_BINS), (HUES, SATURATIONS, VALUES))
# The hue of a grey or nearly black colour is noise, so such bins fold into those of hue 0.
_is_grey = (_saturation == 0) | (_value == 0)
_FOLDED = np.where(_is_grey, _value, np.arange(HSV_BINS))
_COLOUR_BINS = np.unique(_FOLDED)
_BLOCKS = {name: ~_is_grey & (_hue == hue) for hue, name in enumerate(_HUE_NAMES)}
_BLOCKS |= {"grey": _is_grey & (_value > 0), "vivid": ~_is_grey & (_saturation >= 2)}
_BLOCKS |= {name: _value == value for value, name in enumerate(("black", "dark", "mid", "bright"))}
_IN_BLOCK = np.array(list(_BLOCKS.values())).T


def _centre(bin: int) -> str:
    saturation = (_saturation[bin] + 0.5) / SATURATIONS if _saturation[bin] else 0
    rgb = colorsys.hsv_to_rgb(_hue[bin] / HUES, saturation, (_value[bin] + 0.5) / VALUES)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


NAMES = (
    *(f"a colour like {_centre(bin)}" for bin in _COLOUR_BINS),
    *(f"{block} {share:.0%}+" for block, share in itertools.product(_BLOCKS, _SHARES)),
    *(f"coherency {level}+" for level in _COHERENCIES),
    *(f"coherency under {level}" for level in _COHERENCIES),
    *(f"at most {count} colours" for count in _FEW_COLOURS),
)


def classes_of(palettes: U8) -> Bool:
    """Return which of the classes in NAMES each of n palettes belongs to."""
    slots = palettes[:, :-1].reshape(len(palettes), -1, SLOT)
    _, bins = hsv_planes(np.ascontiguousarray(slots[..., 1:4].transpose(2, 0, 1)))
    shares, coherency = slots[..., 0] / 255, palettes[:, -1:] / 255
    histogram = np.zeros((len(palettes), HSV_BINS), np.float32)
    np.add.at(histogram, (np.arange(len(palettes))[:, None], _FOLDED[bins]), shares)
    blocks = np.einsum("ic,icb->ib", shares, _IN_BLOCK[bins])
    return np.hstack(
        [
            histogram[:, _COLOUR_BINS] >= _SHARES[0],
            (blocks[..., None] >= _SHARES).reshape(len(palettes), -1),
            coherency >= _COHERENCIES,
            coherency < _COHERENCIES,
            np.count_nonzero(shares, axis=1, keepdims=True) <= _FEW_COLOURS,
        ]
    )
