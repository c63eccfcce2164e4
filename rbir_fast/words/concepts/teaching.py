"""Changing what an index has been taught, and which model names its regions."""

import collections
import dataclasses
import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rbir_fast.encoders.describer import Describer
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError, ModelError, NotFoundError, RbirError
from rbir_fast.model.signature import Signature, boxes_of
from rbir_fast.store import records
from rbir_fast.store.assets import CONCEPTS, delete_asset, get_asset, put_asset
from rbir_fast.store.collection import Collection
from rbir_fast.words.concepts.examples import (
    Example,
    Marked,
    check_concept_count,
    labelled_regions,
)
from rbir_fast.words.concepts.labellers import labeller_of
from rbir_fast.words.concepts.lessons import NO_CONCEPT, Lessons
from rbir_fast.words.concepts.shipped import shipped_arrays
from rbir_fast.words.concepts.taught import Regions
from rbir_fast.words.concepts.tree import ConceptTree, learn_tree, shipped_tree

Taught = dict[str | None, int]


@dataclasses.dataclass(frozen=True)
class Teacher:
    collection: Collection
    describer: Describer

    def lessons(self) -> Lessons:
        with self.collection.database.read() as connection:
            return Lessons.parse(get_asset(connection, CONCEPTS), self.collection.spec)

    def taught(self) -> Taught:
        words = self.lessons().current().words.tolist()
        return dict(collections.Counter(word or None for word in words))

    def teach(self, examples: Any) -> Taught:
        marked = self._marked(examples)
        return self._revise(lambda lessons: lessons.extended(marked))

    def undo(self) -> Taught:
        def undo(lessons: Lessons) -> Lessons:
            if not len(lessons.calls):
                raise NotFoundError("nothing has been taught, so there is nothing to undo")
            return lessons.only(lessons.calls < lessons.calls.max())

        return self._revise(undo)

    def forget(self, concepts: str | Iterable[str | None]) -> Taught:
        if concepts is None:
            raise ArgumentError("name the concepts to forget; [None] stands for counter-examples")
        given = arguments.several(concepts)
        words = {NO_CONCEPT if concept is None else arguments.word(concept) for concept in given}

        def drop(lessons: Lessons) -> Lessons:
            if unknown := words - set(lessons.words.tolist()):
                raise NotFoundError(f"no example of {min(unknown) or None!r} has been taught")
            return lessons.only(~np.isin(lessons.words, list(words)))

        return self._revise(drop)

    def use_tree(self, examples: Any) -> ConceptTree:
        file = self.describer.concepts
        tree = shipped_tree(file) if examples is None else learn_tree(self._marked(examples), file)
        self.set_tree(json.dumps(tree.as_dict()))
        return tree

    def set_tree(self, tree: str) -> None:
        self._revise(lambda lessons: dataclasses.replace(lessons, tree=tree))

    def reset(self) -> None:
        with self.collection.database.write() as connection:
            delete_asset(connection, CONCEPTS)
        self._save_labels()

    def take_over(self, other: "Teacher") -> dict[str, str]:
        """Learn what another index was taught. Return why any example could not be carried over.

        Vectors of another descriptor mean nothing here, so then each example is marked again.
        """
        theirs, failed = other.lessons(), {}
        if other.collection.spec != self.collection.spec and len(theirs.calls):
            before, theirs = (
                theirs,
                dataclasses.replace(Lessons.empty(self.collection.spec), tree=theirs.tree),
            )
            for call in np.unique(before.calls):
                marked = []
                for number in np.flatnonzero(before.calls == call).tolist():
                    try:
                        marked += self._marked(other._example(before, number))
                    except RbirError as error:
                        failed[f"example {number + 1} of {before.words[number] or None}"] = str(
                            error
                        )
                theirs = theirs.extended(marked) if marked else theirs
        if "tree" not in shipped_arrays(self.describer.concepts):
            theirs = dataclasses.replace(theirs, tree="")
        if len(theirs.calls) or theirs.tree:
            self._revise(lambda lessons: lessons.joined(theirs))
        return failed

    def _example(self, lessons: Lessons, number: int) -> Example:
        """Find a lesson's picture by its key: in this index, or else in the file it came from."""
        key, _, geometry = (column[number] for column in lessons.regions)
        view, source = self.collection.view(), dict[str, Any]()
        alike = np.flatnonzero(view.alive & (view.table.keys[:, :8] == key[:8]).all(axis=1))
        rows = view.table.rows[alike[(view.table.keys[alike] == key).all(axis=1)]].tolist()
        with self.collection.database.read() as connection:
            ids = list(records.ids_of(connection, rows[:1]).values())
        if ids:
            signature, source["id"] = self._stored(ids[0])[0], ids[0]
        elif file := str(lessons.files[number]):
            signature, source["image"] = self.describer.describe(file), file
        if not source or np.abs(signature.key.astype(int) - key).max() > 2:
            raise NotFoundError(
                "its picture is neither in the index nor in its file: teach it again"
            )
        box = boxes_of(geometry[None], signature.size)[0]
        return Example(str(lessons.words[number]) or None, box=box, **source)

    def _marked(self, examples: Any) -> list[Marked]:
        if not self.collection.spec.region_size:
            raise ModelError("concepts name regions, and this descriptor has no vectors for them")
        return list(labelled_regions(examples, self.describer, self._stored))

    def _stored(self, id: str) -> tuple[Signature, bytes | str | None]:
        with self.collection.database.read() as connection:
            signature = records.signature_of(connection, self.collection.spec, id)
            return signature, records.picture_of(connection, id)

    def _revise(self, change: Callable[[Lessons], Lessons]) -> Taught:
        """Fit outside any transaction, and start again if another teacher wrote meanwhile."""
        database, file = self.collection.database, self.describer.concepts
        while True:
            stored, view = self.collection.read(lambda c, view: (get_asset(c, CONCEPTS), view))
            before = Lessons.parse(stored, self.collection.spec)
            lessons = change(before)
            if lessons.regions is not before.regions:
                check_concept_count(len(set(lessons.words.tolist())))
                background = Regions.drawn_from(view.table, np.flatnonzero(view.alive))
                lessons = lessons.refitted(background, file)
            labeller_of(file, lessons)  # What cannot be loaded must not be stored.
            with database.write() as connection:
                if get_asset(connection, CONCEPTS) != stored:
                    continue
                if lessons.network or lessons.tree:
                    put_asset(connection, CONCEPTS, lessons.dump())
                else:
                    delete_asset(connection, CONCEPTS)
            self._save_labels()
            return self.taught()

    def _save_labels(self) -> None:
        """Otherwise every process that opens a large index would relabel it."""
        if self.collection.saver.exists():
            self.collection.saver.save(workers=1)
