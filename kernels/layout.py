"""How signatures are laid out in arrays. Nothing here needs the compiler."""

from .arrays import I8, I64, U16

MAX_REGIONS = 33
WHOLE = 65535  # Geometry is stored in fractions of this.
AREA, LEFT, TOP, RIGHT, BOTTOM, CENTRE_X, CENTRE_Y = range(7)
GEOMETRY_SIZE = 7
MAX_COLOURS = 8
SLOT = 5  # Bytes per colour of a palette: share, red, green, blue and variance bits.
PALETTE_SIZE = SLOT * MAX_COLOURS + 1
SKETCH_SIDE = 16

# Images side by side: their keys (n, context + region size), where each one's regions start
# (n + 1), the regions' vectors (m, region size) and their geometry (m, 7).
Block = tuple[I8, I64, I8, U16]
