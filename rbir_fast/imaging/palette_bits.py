"""The binary syntax of the MPEG-7 dominant colour descriptor. docs/colours.md gives the layout.

It is that of `DominantColorCS::StartEncode` in the standard's reference software, the XM.
"""

import numpy as np

from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import PALETTE_SIZE, SLOT
from rbir_fast.kernels.palettes import COHERENT_FROM, coherency_code, share_code
from rbir_fast.model.errors import ArgumentError

_HEADER_BITS, _FIELD_BITS = 11, 5


def encode(packed: U8, variances: bool) -> bytes:
    """Quantise a packed palette. Colours under 1/32 of the image are dropped."""
    colours = [slot for slot in packed[:-1].reshape(-1, SLOT).tolist() if share_code(slot[0])]
    if not colours:
        raise ArgumentError("the binary form needs a colour with a share of 1/32 or more")
    bits = f"{len(colours) - 1:03b}00{variances:b}{coherency_code(int(packed[-1])):05b}"
    for share, *rgb, varied in colours:
        bits += "".join(f"{code:05b}" for code in (share_code(share), *(c >> 3 for c in rgb)))
        bits += f"{varied:03b}" * variances
    return np.packbits([int(bit) for bit in bits]).tobytes()


def decode(content: bytes) -> U8:
    """Return the packed palette that encodes to the same bytes."""
    if not isinstance(content, bytes | bytearray | memoryview) or not 4 <= len(content) <= 25:
        raise ArgumentError("a binary dominant colour descriptor is 4 to 25 bytes")
    bits = "".join(f"{byte:08b}" for byte in content)
    count, variances, code = int(bits[:3], 2) + 1, int(bits[5]), int(bits[6:_HEADER_BITS], 2)
    if "1" in bits[3:5]:
        raise ArgumentError("the descriptor has a colour space or a quantisation of its own")
    colour_bits = 4 * _FIELD_BITS + 3 * variances
    end = _HEADER_BITS + count * colour_bits
    if len(content) != -(-end // 8):
        raise ArgumentError(f"{count} colours take {-(-end // 8)} bytes, not {len(content)}")
    slots = []
    for start in range(_HEADER_BITS, end, colour_bits):
        *fields, last = range(start, start + 5 * _FIELD_BITS, _FIELD_BITS)
        share, *rgb = (int(bits[first : first + _FIELD_BITS], 2) for first in fields)
        varied = int(bits[last : start + colour_bits] or "0", 2)
        slots += [round(255 * (share + 0.5) / 32), *(8 * channel for channel in rgb), varied]
    packed = np.zeros(PALETTE_SIZE, np.uint8)
    packed[: len(slots)] = slots
    if code >= 2:
        packed[-1] = int(255 * (COHERENT_FROM + (1 - COHERENT_FROM) * (code - 2) / 29) + 0.51)
    else:
        packed[-1] = code * int(255 * COHERENT_FROM / 2)
    return packed
