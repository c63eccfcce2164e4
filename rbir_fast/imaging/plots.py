"""Saving what a result draws of itself."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from rbir_fast.imaging.files import is_same_file, replacing
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError


def save_plot(picture: Image.Image, path: PathLike, originals: Iterable[Any] = ()) -> None:
    """Save in the format that the extension names, unless the file is one of the originals."""
    target = arguments.absolute(path)
    if any(isinstance(one, str | os.PathLike) and is_same_file(one, target) for one in originals):
        raise ArgumentError(f"{path} is an input or an indexed image: plot to another file")
    if Image.registered_extensions().get(Path(target).suffix.lower()) not in Image.SAVE:
        raise ArgumentError(f"cannot save a picture as {path}: use an extension such as .png")
    with replacing(path) as draft:
        picture.save(draft)


def encode_picture(picture: Image.Image, format: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()
