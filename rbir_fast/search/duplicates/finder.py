"""Groups of copies that one can delete from: candidates, then verdicts, then groups."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

from rbir_fast.search.duplicates.candidates import candidates
from rbir_fast.search.duplicates.evidence import Evidence
from rbir_fast.search.duplicates.grouping import Grouper, Links, Star, components
from rbir_fast.search.duplicates.values import Group, Kind, Verdict

_CROWD = 32  # A larger component is shared among the workers. A smaller one is a task.


def find_duplicates(
    evidence: Evidence, least: Kind, workers: int, progress: Callable[[int, int], None]
) -> list[Group]:
    """`progress(done, total)` is called from this thread, and its total grows as work is found."""
    stars = {picture: {picture: Verdict(Kind.IDENTICAL)} for picture in evidence.twins}
    links: defaultdict[int, set[int]] = defaultdict(set)
    asking, asked_with, done = set(stars), dict.fromkeys(stars, 1), 0
    pool = ThreadPoolExecutor(workers, "rbir")
    try:
        # An image has few candidates, and its nearest copies may hide the others. So a keeper
        # whose group has grown asks again, among keepers only.
        while asking:
            linked, total = set(), done + len(asking)
            for one, others in candidates(evidence.images, sorted(stars), asking, least, pool):
                for other in set(others).difference(links.get(one, ())):
                    links[one].add(other)
                    links[other].add(one)
                    linked.add(one)
                progress(done := done + 1, total)
            changed = list(components(links, sorted(linked)))
            asking, total = set(), done + sum(map(len, changed))
            for star in _stars(changed, links, evidence, least, pool):
                for member in star:
                    stars.pop(member, None)
                stars[keeper := next(iter(star))] = star
                if len(star) > asked_with[keeper]:
                    asking.add(keeper)
                    asked_with[keeper] = len(star)
                progress(done := done + len(star), total)
    finally:
        pool.shutdown(cancel_futures=True)  # So that an interruption is prompt.
    shared = (star for one, star in stars.items() if len(star) > 1 or len(evidence.twins[one]) > 1)
    return [_group(star, evidence) for star in shared]


def _stars(
    parts: list[set[int]], links: Links, evidence: Evidence, least: Kind, pool: Executor
) -> Iterator[Star]:
    def alone(keeper: int, others: Sequence[int]) -> Iterable[Verdict]:
        return map(functools.partial(evidence.verdict, keeper), others)

    def together(keeper: int, others: Sequence[int]) -> Iterable[Verdict]:
        return pool.map(functools.partial(evidence.verdict, keeper), others)

    grouper = Grouper(links, alone, evidence.merit, least)
    small = [part for part in parts if len(part) <= _CROWD]
    for stars in pool.map(lambda part: list(grouper.stars(part)), small):
        yield from stars
    for part in parts:
        if len(part) > _CROWD:
            yield from replace(grouper, judge=together).stars(part)


def _group(star: Star, evidence: Evidence) -> Group:
    """After the keeper come the nearer kinds."""
    keeper = evidence.best_twin(next(iter(star)))
    kinds = {number: star[one].kind for one in star for number in evidence.twins[one]}
    numbers = sorted(kinds, key=lambda number: (number != keeper, -kinds[number], number))
    return Group(numbers, [Kind(kinds[number]).name.lower() for number in numbers])
