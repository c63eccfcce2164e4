"""Verdicts and merits of distinct pictures, worked out once and with few decodes."""

import functools
from collections.abc import Callable, MutableMapping, Sequence

from PIL import Image

from rbir_fast.kernels.arrays import U8
from rbir_fast.search.duplicates.unseen import judge_unseen
from rbir_fast.search.duplicates.values import Encoding, Stored, Verdict
from rbir_fast.search.duplicates.verification import FIRST_SIDE, Subject, UnseenError, verify

Look = Callable[[int, int], U8 | None]
_SMALL_VIEWS, _LARGE_VIEWS = 256, 4


class Evidence:
    """Images with one digest are one picture, which goes by the first of their numbers.

    Args:
        images: What the index holds. An image's number is its place here.
        look: Given a number and a length, returns upright (height, width, 3) sRGB pixels, no
            longer than that and never enlarged; or None if they are gone or have changed.
        encoding: Returns how an image was saved, or None if its file is gone.
        verdicts: Earlier verdicts by the pair of digests, the lower first. New ones are added.

    The last three are used from several threads at once.
    """

    def __init__(
        self,
        images: Sequence[Stored],
        look: Look,
        encoding: Callable[[int], Encoding | None],
        verdicts: MutableMapping[tuple[bytes, bytes], Verdict],
    ) -> None:
        self.images, self._verdicts, self._encoding = images, verdicts, functools.cache(encoding)
        twins: dict[bytes | int, list[int]] = {}
        for number, image in enumerate(images):
            twins.setdefault(image.digest or number, []).append(number)
        self.twins = {numbers[0]: numbers for numbers in twins.values()}
        self._judged: dict[tuple[int, int], Verdict] = {}
        decode = functools.partial(_decode, look, self.twins)
        self._small = functools.lru_cache(_SMALL_VIEWS)(decode)
        self._large = functools.lru_cache(_LARGE_VIEWS)(decode)

    def verdict(self, first: int, second: int) -> Verdict:
        """A pair is always judged in the order of its digests, which outlasts their numbers."""
        one, other = ((self.images[number].digest or b"", number) for number in (first, second))
        if one > other:
            return self.verdict(second, first).reversed()
        if (first, second) not in self._judged:
            self._judged[first, second] = self._judge(first, second)
        return self._judged[first, second]

    def best_twin(self, picture: int) -> int:
        """Return the first of a picture's images that still has its file, if any has."""
        return next(filter(self._encoding, self.twins[picture]), picture)

    def merit(self, picture: int) -> tuple[float, ...]:
        """Prefer the largest, then the least compressed, then the earliest."""
        image, encoding = self.images[picture], self._encoding_of(picture)
        area = image.size[0] * image.size[1]
        return not image.missing, area, -encoding.step, encoding.weight, -picture

    def _encoding_of(self, picture: int) -> Encoding:
        return self._encoding(self.best_twin(picture)) or Encoding(float("inf"))

    def _judge(self, first: int, second: int) -> Verdict:
        one, other = self._subject(first), self._subject(second)
        digests = one.stored.digest or b"", other.stored.digest or b""
        if known := self._verdicts.get(digests):
            return known
        try:
            verdict = verify(one, other)
        except UnseenError as error:
            # This is not kept, as the files may come back. One that is gone could be the better.
            comparable = one.stored.missing == other.stored.missing and not error.is_graphic
            return judge_unseen(one.stored, other.stored, comparable)
        if all(digests):
            self._verdicts[digests] = verdict
        return verdict

    def _subject(self, picture: int) -> Subject:
        def view(side: int) -> Image.Image:
            small = side == FIRST_SIDE or max(self.images[picture].size) <= min(side, FIRST_SIDE)
            return self._small(picture, FIRST_SIDE) if small else self._large(picture, side)

        return Subject(self.images[picture], view, lambda: self._encoding_of(picture))


def _decode(look: Look, twins: dict[int, list[int]], picture: int, side: int) -> Image.Image:
    for number in twins[picture]:
        if (pixels := look(number, side)) is not None:
            return Image.fromarray(pixels)
    raise UnseenError
