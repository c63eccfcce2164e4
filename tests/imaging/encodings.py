"""Writers for the kinds of file that Pillow cannot save."""

import io
import struct

import numpy as np
import tifffile

_SRGB_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
_XYZ_TO_SRGB = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057]
PQ, HLG = 16, 18


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, metadata=None, **options)
    return buffer.getvalue()


def linear(picture):
    coded = np.asarray(picture) / 255
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def hdr_signal(picture, transfer):
    """Return BT.2100's signal, from 0 to 1, with the picture's white at 203 cd/m2."""
    light = 203 * linear(picture) @ np.transpose(_SRGB_TO_BT2020)
    if transfer == PQ:
        power = (light / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    luminance = (light @ [0.2627, 0.678, 0.0593])[..., None].clip(1e-6) / 1000
    scene = light / 1000 * luminance ** (-1 / 6)
    high = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def hdr_avif(picture, transfer):
    import imagecodecs

    samples = np.rint(1023 * hdr_signal(picture, transfer)).astype(np.uint16)
    coding = {"primaries": 9, "transfer": transfer, "matrix": 9}
    return bytes(imagecodecs.avif_encode(samples, 90, speed=10, bitspersample=10, **coding))


def hdr_heic(picture, transfer):
    import pillow_heif

    samples, buffer = np.rint(65535 * hdr_signal(picture, transfer)), io.BytesIO()
    coding = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    pillow_heif.from_bytes("RGB;16", picture.size, samples.astype(np.uint16).tobytes()).save(
        buffer, quality=90, enc_params={"preset": "ultrafast"}, **coding
    )
    return buffer.getvalue()


def dng(sensed, preview=None, orientation=1, jpeg=False):
    """Return a camera's file with a Bayer mosaic of one picture, and a preview of another."""
    rows, columns = np.indices(sensed.size[::-1])
    mosaic = np.rint(65535 * linear(sensed)[rows, columns, rows % 2 + columns % 2])
    matrix = [number for value in _XYZ_TO_SRGB for number in (round(value * 10_000), 10_000)]
    camera = [
        (271, "s", 0, "Acme"),
        (272, "s", 0, "One"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, matrix),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 65535)]
    buffer, plain = io.BytesIO(), {"metadata": None, "rowsperstrip": 10_000}
    with tifffile.TiffWriter(buffer) as file:
        if preview:
            options = plain | {"subifds": 1, "subfiletype": 1, "extratags": camera}
            file.write(np.asarray(preview), compression="jpeg" if jpeg else None, **options)
        tags = sensor if preview else camera + sensor
        file.write(mosaic.astype(np.uint16), photometric="cfa", extratags=tags, **plain)
    return buffer.getvalue()


def psd(samples, mode=3):
    """Return (height, width, channels) as a document without layers. 1 is grey, and 4 CMYK."""
    height, width, channels = samples.shape
    shape = struct.pack(">HIIHH", channels, height, width, 8 * samples.itemsize, mode)
    planes = np.moveaxis(samples, 2, 0).astype(samples.dtype.newbyteorder(">"))
    return b"8BPS\0\1" + bytes(6) + shape + bytes(14) + planes.tobytes()
