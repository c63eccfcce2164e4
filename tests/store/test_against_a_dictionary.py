"""Any sequence of changes leaves an index equal to a dictionary."""

import functools
import shutil
import tempfile
from unittest import mock

import hypothesis.strategies as st
from hypothesis import settings
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import rbir_fast as rbir
from bench.safety import pictures
from rbir_fast.store import snapshot, writing

ids = st.sampled_from([*"abcdefghij", "é", "\udcff"])
numbers = st.integers(0, 7)
metadata = st.none() | st.fixed_dictionaries({"group": st.integers(0, 1)})


class IndexAgainstDictionary(RuleBasedStateMachine):
    """The second handle only reads, and falls behind by any number of changes."""

    def __init__(self):
        super().__init__()
        self.folder, self.model = tempfile.mkdtemp(), {}
        self.handles = [rbir.Index(self.folder, create=True), rbir.Index(self.folder)]
        self.patches = [
            mock.patch.object(snapshot, "TAIL_LIMIT", 8),
            mock.patch.object(writing, "REMOVALS_KEPT", 3),
        ]
        for patch in self.patches:
            patch.start()

    def teardown(self):
        for handle in self.handles:
            handle.close()
        for patch in self.patches:
            patch.stop()
        shutil.rmtree(self.folder)

    @rule(items=st.lists(st.tuples(ids, numbers, metadata), max_size=8))
    def add_or_replace(self, items):
        expected = rbir.AddReport()
        for id, number, given in items:
            before, kept = self.model.get(id, (None, {}))
            self.model[id] = number, kept if given is None else given
            same = "unchanged" if self.model[id][1] == kept else "updated"
            vars(expected)["added" if before != number else same] += 1
        images = [rbir.Item(id, pictures.jpeg(number), given) for id, number, given in items]
        assert self.handles[0].add(images, workers=1) == expected

    @rule(some=st.lists(ids, max_size=6))
    def remove(self, some):
        assert self.handles[0].remove(some) == sum(bool(self.model.pop(id, 0)) for id in some)

    @rule()
    def optimise(self):
        self.handles[0].optimise(workers=1)

    @rule(which=st.integers(0, 1))
    def reopen(self, which):
        self.handles[which].close()
        self.handles[which] = rbir.Index(self.folder)

    @rule(
        which=st.integers(0, 1),
        query=numbers,
        k=st.integers(1, 14),
        where=metadata,
        how=st.sampled_from([{"exact": True}, {"shortlist": "scan"}, {"shortlist": "hnsw"}]),
    )
    def search(self, which, query, k, where, how):
        hits = self.handles[which].search(
            pictures.signature(query), k, where=where, lenient=True, **how
        )
        expected = {
            id: distance(query, number)
            for id, (number, stored) in self.model.items()
            if where in (None, stored)
        }
        assert len({hit.id for hit in hits}) == len(hits)
        assert [hit.distance for hit in hits] == sorted(expected.values())[:k]
        for hit in hits:
            assert (hit.distance, hit.metadata) == (expected[hit.id], self.model[hit.id][1])

    @invariant()
    def holds_the_same_ids(self):
        assert sorted(self.handles[1]) == sorted(self.model)
        assert len(self.handles[0]) == len(self.model)


@functools.cache
def distance(query, number):
    """Measure in an index that holds that one picture and has no history."""
    with tempfile.TemporaryDirectory() as folder, rbir.Index(folder, create=True) as index:
        index.add({"only": pictures.signature(number)}, workers=1)
        return index.search(pictures.signature(query), exact=True)[0].distance


TestAgainstDictionary = IndexAgainstDictionary.TestCase
TestAgainstDictionary.settings = settings(max_examples=12, stateful_step_count=25)
