"""Results that can be looked at."""

import io

from PIL import Image

from rbir_fast.errors import ArgumentError
from rbir_fast.pixels.decoding import PathLike


class Drawable:
    """Gives a class that can `draw` itself a `plot` method, and a picture in notebooks."""

    def draw(self) -> Image.Image:
        raise NotImplementedError

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        picture = self.draw()
        try:
            picture.save(path)
        except (OSError, ValueError) as error:
            raise ArgumentError(f"cannot save a picture as {path}: {error}") from error

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.draw().save(buffer, "PNG")
        return buffer.getvalue()
