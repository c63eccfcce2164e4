"""What a descriptor has to be. The built-in ones have no other way in than yours."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import U8
from rbir_fast.model.signature import Size


class Encoding(NamedTuple):
    """What an encoder makes of one scene.

    Attributes:
        context: A vector for the whole picture.
        regions: A row for each region, if `region_size` is above 0.
        labels: The encoder's own label map, in place of the scene's. It has sides of at most 255,
            and numbers up to 33 regions from 0 by falling area.
    """

    context: Any
    regions: Any = None
    labels: U8 | None = None


class Probe(NamedTuple):
    """Something to look for, as weights on an image's vectors. Each has length 1 unless `in_steps`.

    An image's fit is `offset`, plus the product of `context` with its context, plus the largest
    product of `region` with one of its regions. Its score is the logistic function of that.
    """

    context: Any
    region: Any = None
    offset: float = 0


class Encoder(Protocol):
    """A way to describe pictures. Set `name` and `context_size`, and write `encode`.

    Threads call `encode` at once. For worker processes, the encoder has to pickle.

    These methods are optional:

    - `load()` prepares a model ahead of its first use.
    - `encode_text(texts)` lets the index be searched by text. It returns a `Probe` for each text;
      or a vector, to be compared by cosine with the context and with regions of the same size.
    - `probe_like(context, region)` returns the `Probe` for an example, whose best fit is about 1.
      `region` is None for a whole image, and `context` for regions picked from one. With this
      method, a part is matched to an image's best region and not by the Earth Mover's Distance.

    Attributes:
        name: Recorded in the index, which then refuses encoders of another name.
        context_size: The length of the vector for the whole picture.
        region_size: The length of a region's vector. With 0, pictures are compared by cosine.
        version: Raise it whenever the same picture would get other vectors.
        input_size: The (width, height) of `scene.image`. None leaves it 192 px long.
        in_steps: Whether the vectors are to be stored as they are, rounded to whole numbers from
            -127 to 127. Their sizes are then multiples of 4. Otherwise only their direction counts.
        views: With `in_steps`, the sizes of the context's named parts, for annotators to weigh.
        concepts: A file of models that name regions, as `bench.concepts.train` writes it.
    """

    name: str
    context_size: int
    region_size: int = 0
    version: int = 1
    input_size: Size | None = None
    in_steps: bool = False
    views: Mapping[str, int] | None = None
    concepts: Path | None = None

    def encode(self, scenes: Sequence[Scene]) -> Iterable[Encoding | Any]:
        """Return an `Encoding` for each scene, or just its context vector."""


def trait(encoder: Encoder | None, name: str) -> Any:
    """Read an optional attribute. An encoder need not inherit from `Encoder` to get its default."""
    return getattr(encoder, name, getattr(Encoder, name))
