"""Distinct pictures for the trials, drawn so that no photographs are needed."""

import functools
import io

import rbir_fast as rbir
from rbir_fast.cli.scenes import draw_scene

COUNT = 120


@functools.cache
def jpeg(number):
    buffer = io.BytesIO()
    draw_scene(number)[1].resize((192, 128)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


@functools.cache
def signature(number):
    return rbir.describe(jpeg(number))
