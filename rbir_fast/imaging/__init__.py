"""From files, bytes and arrays to pixels, regions, palettes and embedded facts."""
