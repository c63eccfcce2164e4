"""Gathering copies around keepers.

Links only say whom to try. A member joins by its own verdict against the keeper, so a chain of
near pairs joins nothing; and only members' links are followed, so the work is linear in the links.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rbir_fast.search.duplicates.values import Kind, Verdict

Star = dict[int, Verdict]  # Each member's verdict against the keeper, which comes first.
Links = Mapping[int, set[int]]


def components(links: Links, seeds: Iterable[int]) -> Iterator[set[int]]:
    """Yield the sets of linked images that hold the seeds."""
    seen: set[int] = set()
    for seed in seeds:
        if seed not in seen:
            component = wave = {seed}
            while wave := {other for one in wave for other in links[one]} - component:
                component |= wave
            seen |= component
            yield component


def _advantages(verdict: Verdict) -> tuple[int, ...]:
    return verdict.whole, verdict.colour, verdict.source


@dataclass(frozen=True)
class Grouper:
    """Splits one component into stars.

    Attributes:
        judge: Returns the verdicts of one image against several.
        merit: Orders images by what needs no comparing. The greater is the better keeper.
    """

    links: Links
    judge: Callable[[int, Sequence[int]], Iterable[Verdict]]
    merit: Callable[[int], tuple[float, ...]]
    least: Kind

    def stars(self, component: set[int]) -> Iterator[Star]:
        """Yield every image once, if only as a star of its own."""
        free = set(component)
        for seed in sorted(component, key=self.merit, reverse=True):
            while seed in free:
                star = self._best_star(seed, free)
                free.difference_update(star)
                yield star

    def _best_star(self, keeper: int, free: set[int]) -> Star:
        """Only comparing shows which is whole, so the keeper may have to give way to a member."""
        tried, star = set(), Star()
        while keeper not in tried:
            tried.add(keeper)
            star = self._gather(keeper, self.links[keeper] | star.keys(), free)
            keeper = max(star, key=lambda one: (*_advantages(star[one]), self.merit(one)))
        # A grey or a small keeper cannot tell apart members that differ in colour or in detail.
        richer = [one for one, verdict in star.items() if max(verdict.colour, verdict.detail) > 0]
        richer.sort(key=lambda one: (star[one].colour, self.merit(one)), reverse=True)
        if richer:
            for other, verdict in zip(richer[1:], self.judge(richer[0], richer[1:]), strict=True):
                if verdict.kind < self.least:
                    del star[other]
        return star

    def _gather(self, keeper: int, wave: set[int], free: set[int]) -> Star:
        star, asked = {keeper: Verdict(Kind.IDENTICAL)}, {keeper}
        while others := sorted(one for one in wave if one in free and one not in asked):
            asked.update(others)
            verdicts = zip(others, self.judge(keeper, others), strict=True)
            joined = {other: verdict for other, verdict in verdicts if verdict.kind >= self.least}
            star |= joined
            wave = {other for member in joined for other in self.links[member]}
        return star
