"""From files, bytes and arrays to upright sRGB pixels at the working size."""
