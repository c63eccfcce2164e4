"""Teaching an index its own concepts, and choosing the model that names its regions."""

import collections
import dataclasses
import json
from collections.abc import Callable, Iterable

import numpy as np

from rbir_fast import arguments
from rbir_fast.api.base import IndexBase
from rbir_fast.concepts.examples import Example, check_concept_count, labelled_regions
from rbir_fast.concepts.lessons import NO_CONCEPT, Lessons
from rbir_fast.concepts.models import labeller_of
from rbir_fast.concepts.taught import Regions
from rbir_fast.concepts.tree import ConceptTree, learn_tree, shipped_tree
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError, NotFoundError
from rbir_fast.store import records, snapshot
from rbir_fast.store.assets import delete_asset, get_asset, put_asset
from rbir_fast.store.catalogue import CONCEPTS_ASSET

Taught = dict[str | None, int]


class Teaching(IndexBase):
    def teach(self, examples: Example | Iterable[Example]) -> Taught:
        """Learn concepts from parts of images, relabel every stored region, and return `taught`.

        Calls add up, and the built-in concepts stay. A region that is taught twice keeps its last
        word. If any example is bad, none is learned.
        """
        marked = list(labelled_regions(examples, self._signature_of))
        return self._revise(lambda lessons: lessons.extended(marked))

    def taught(self) -> Taught:
        """Return how many regions have been taught for each concept, and for None."""
        with self._database.read() as connection:
            return _counts(self._lessons(get_asset(connection, CONCEPTS_ASSET)))

    def undo_teaching(self) -> Taught:
        """Take back the latest call of `teach` that still stands, and return `taught`."""

        def undo(lessons: Lessons) -> Lessons:
            if not len(lessons.calls):
                raise NotFoundError("nothing has been taught, so there is nothing to undo")
            return lessons.only(lessons.calls < lessons.calls.max())

        return self._revise(undo)

    def forget(self, concepts: str | Iterable[str | None]) -> Taught:
        """Drop every example of some concepts, and return `taught`. Built-in ones stay."""
        if concepts is None:
            raise ArgumentError("name the concepts to forget; [None] stands for counter-examples")
        words = {
            NO_CONCEPT if c is None else arguments.word(c) for c in arguments.several(concepts)
        }

        def drop(lessons: Lessons) -> Lessons:
            if unknown := words - set(lessons.words.tolist()):
                raise NotFoundError(f"no example of {min(unknown) or None!r} has been taught")
            return lessons.only(~np.isin(lessons.words, list(words)))

        return self._revise(drop)

    def use_tree(self, examples: Iterable[Example] | None = None) -> ConceptTree:
        """Name regions with the built-in fuzzy-ID3 tree, or one learned from examples. Return it.

        Taught concepts stay. Unless the descriptor is "paper", the tree works on estimates of the
        paper's colour and texture, which are made from the stored vectors.
        """
        if examples is None:
            tree = shipped_tree(self.descriptor)
        else:
            tree = learn_tree(labelled_regions(examples, self._signature_of), self.descriptor)
        self._revise(lambda lessons: dataclasses.replace(lessons, tree=json.dumps(tree.as_dict())))
        return tree

    def drop_tree(self) -> None:
        """Undo `use_tree`: go back to the descriptor's own model."""
        self._revise(lambda lessons: dataclasses.replace(lessons, tree=""))

    def reset_concepts(self) -> None:
        """Drop all that was taught, and any chosen tree."""
        with self._database.write() as connection:
            delete_asset(connection, CONCEPTS_ASSET)
        self._save_labels()

    def _signature_of(self, example: Example) -> Signature:
        if example.image is not None:
            return self.describe(example.image)
        with self._database.read() as connection:
            return records.get(connection, self._spec, arguments.image_id(example.id)).signature

    def _lessons(self, stored: bytes | None) -> Lessons:
        return Lessons.empty(self._spec) if stored is None else Lessons.parse(stored)

    def _revise(self, change: Callable[[Lessons], Lessons]) -> Taught:
        """Fit outside any transaction, and start again if another teacher wrote meanwhile."""
        while True:
            with self._catalogue.read() as (connection, view):
                stored = get_asset(connection, CONCEPTS_ASSET)
            before = self._lessons(stored)
            lessons = change(before)
            if lessons.regions is not before.regions:
                check_concept_count(len(set(lessons.words.tolist())))
                background = Regions.drawn_from(view.table, np.flatnonzero(view.alive))
                lessons = lessons.refitted(background, self.descriptor)
            labeller_of(self._spec, lessons)  # What cannot be loaded must not be stored.
            with self._database.write() as connection:
                if get_asset(connection, CONCEPTS_ASSET) != stored:
                    continue
                if lessons.network or lessons.tree:
                    put_asset(connection, CONCEPTS_ASSET, lessons.dump())
                else:
                    delete_asset(connection, CONCEPTS_ASSET)
            self._save_labels()
            return _counts(lessons)

    def _save_labels(self) -> None:
        """Otherwise every process that opens a large index would relabel it."""
        with self._database.read() as connection:
            has_snapshot = get_asset(connection, snapshot.ASSET) is not None
        if has_snapshot:
            self._catalogue.save_snapshot(workers=1)


def _counts(lessons: Lessons) -> Taught:
    return dict(collections.Counter(word or None for word in lessons.current().words.tolist()))
