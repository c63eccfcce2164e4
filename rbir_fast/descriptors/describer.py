"""Running a descriptor, chosen by name."""

from collections.abc import Sequence
from dataclasses import dataclass

from rbir_fast import arguments
from rbir_fast.descriptors.signature import SPECS, Signature, Spec
from rbir_fast.kernels.arrays import F32
from rbir_fast.kernels.projection import pack_vectors
from rbir_fast.kernels.sketch import sketch_of
from rbir_fast.limits import DEFAULT_LIMITS, Limits
from rbir_fast.pixels.decoding import ImageLike, PathLike, Picture, Size, load_picture
from rbir_fast.segmentation.scene import Scene, find_regions

DEFAULT_DESCRIPTOR = "fast"


@dataclass(frozen=True)
class Describer:
    """A descriptor and its settings. It can be pickled and shared between threads."""

    name: str = DEFAULT_DESCRIPTOR
    model: PathLike | None = None
    device: str = "cpu"
    limits: Limits = DEFAULT_LIMITS

    def __post_init__(self) -> None:
        arguments.one_of("descriptor", self.name, SPECS)

    @property
    def spec(self) -> Spec:
        return SPECS[self.name]

    def describe(self, image: ImageLike | Signature) -> Signature:
        if isinstance(image, Signature):
            image.check(self.spec)
            return image
        return self.describe_pictures([load_picture(image, self.limits)])[0]

    def describe_pictures(self, pictures: Sequence[Picture]) -> list[Signature]:
        """Each stage runs over the whole batch, which keeps its code and constants in cache."""
        scenes = [find_regions(picture.pixels) for picture in pictures]
        return self.describe_scenes(scenes, [picture.size for picture in pictures])

    def describe_scenes(self, scenes: Sequence[Scene], sizes: Sequence[Size]) -> list[Signature]:
        """Describe a batch of segmented pictures, given their full sizes."""
        signatures = []
        for scene, size, (context, regions) in zip(scenes, sizes, self._run(scenes), strict=True):
            key, vectors = pack_vectors(context, regions, scene.geometry)
            maps = scene.outline.tobytes() + sketch_of(scene.grey).tobytes()
            parts = key, vectors, scene.geometry, scene.palette, maps
            signatures.append(Signature(self.name, self.spec.version, size, *parts))
        return signatures

    def _run(self, scenes: Sequence[Scene]) -> list[tuple[F32, F32]]:
        # Imported here, so that a search by id or keyword never waits for FFTW or PyTorch to load.
        if self.name == "deep":
            from rbir_fast.descriptors import deep

            model = str(self.model or deep.DEFAULT_MODEL)
            return deep.describe(scenes, model, self.device) if scenes else []
        from rbir_fast.descriptors import fast, paper

        return fast.describe(scenes) if self.name == "fast" else paper.describe(scenes)
