"""Whatever a caller passes, the only errors are `RbirError`s."""

import dataclasses
import decimal
import inspect
import pathlib

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir

WRONG = [
    *(None, True, 0, -1, 2**70, 1.5, float("nan"), float("inf"), 1j, decimal.Decimal(2)),
    *("", " ", "\0", "\ud800", "nonsense", "x" * 5000, b"", b"\xff\xd8", pathlib.Path("no/such")),
    *([], [None], [[]], [1.5, "a"], ["\ud800"], (1, 2), (2**70,) * 4, {1}, {}, {None: None}),
    *({"a": object()}, {"beach-0": 1}, {"kind": {"lt": []}}, {"\ud800": "\ud800"}, range(3)),
    *(object(), object, np.zeros(3), np.zeros((2, 2)), np.array("a"), np.zeros((0, 0, 3), "B")),
]
PICTURE = Image.effect_noise((48, 32), 60).convert("RGB")
EXAMPLE = rbir.Example("mine", id="beach-0", regions=[0])


def names(kind):
    return [field.name for field in dataclasses.fields(kind)]


FILTERS, REQUEST, ADDING = names(rbir.Filters), names(rbir.Request), names(rbir.AddOptions)
# A call that works, and the keyword arguments that the signature does not name.
ON_AN_INDEX = {
    "add": ({"images": {"new": PICTURE}}, ADDING),
    "annotate": ({"id": "beach-0"}, []),
    "annotate_all": ({}, FILTERS),
    "clusters": ({"n": 2}, FILTERS),
    "convert": ({"path": "converted", "descriptor": "fast"}, []),
    "create_like": ({"path": "like"}, []),
    "describe": ({"image": PICTURE}, []),
    "duplicates": ({}, FILTERS),
    "export_sidecars": ({}, []),
    "export_tags": ({"path": "tags.csv"}, []),
    "forget": ({"concepts": "mine"}, []),
    "get": ({"id": "beach-0"}, []),
    "ids": ({}, FILTERS),
    "merge": ({"other": "like"}, []),
    "optimise": ({}, []),
    "preview": ({"id": "beach-0"}, []),
    "prune": ({"folder": "."}, []),
    "purge": ({}, []),
    "reject": ({"id": "beach-0", "words": "sky"}, []),
    "relocate": ({"old": "old", "new": "."}, []),
    "remove": ({"ids": "nothing"}, FILTERS),
    "restore": ({"number": 1, "id": "beach-0"}, []),
    "run": ({"request": rbir.Request(id="beach-0")}, []),
    "search": ({"image": PICTURE}, REQUEST),
    "search_colours": ({"colours": "red"}, REQUEST),
    "search_many": ({"id": ["beach-0"]}, REQUEST),
    "segment": ({"id": "beach-0"}, []),
    "set_metadata": ({"id": "beach-0", "metadata": {}}, []),
    "sync": ({"source": {"a": PICTURE}, "dry_run": True}, ADDING + names(rbir.ManifestOptions)),
    "tag": ({"tags": {"beach-0": ["sea"]}}, names(rbir.TagFileOptions)),
    "teach": ({"examples": EXAMPLE}, []),
    "to_frame": ({}, FILTERS),
    "train": ({}, []),
    "untag": ({"ids": "beach-0"}, []),
    "use_tree": ({}, []),
    "vectors": ({}, FILTERS),
}
OF_THE_PACKAGE = {
    "Index": {"path": "made", "create": True},
    "Limits": {},
    "Vectors": {"size": 4},
    "concept_tree": {},
    "describe": {"image": PICTURE},
    "palette": {"image": PICTURE},
    "preview": {"image": PICTURE},
    "segment": {"image": PICTURE},
}


@pytest.fixture
def small(empty, scenes, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    items = [rbir.Item(id, scenes[id], {"kind": 1}) for id in list(scenes)[:8]]
    empty.add(items, workers=1, thumbnails=True)
    empty.tag({item.id: [item.id.split("-")[0]] for item in items})
    empty.train(workers=1)
    return empty


def escapes(function, good, more=()):
    """Return the calls, each with one wrong argument, that raise another kind of error."""
    parameters = inspect.signature(function).parameters.values()
    named = [one.name for one in parameters if one.kind is not one.VAR_KEYWORD]
    found = []
    for name in dict.fromkeys([*named, *more]):
        for value in WRONG:
            try:
                result = function(**good | {name: value})
                if isinstance(result, rbir.Index):
                    result.close()
            except rbir.RbirError:
                pass
            except Exception as error:
                found.append(f"{name}={value!r:.40}: {error!r:.150}")
    return found


def test_every_method_with_arguments_is_listed():
    methods = inspect.getmembers(rbir.Index, inspect.isfunction)
    public = {name: method for name, method in methods if not name.startswith("_")}
    assert {n for n, m in public.items() if len(inspect.signature(m).parameters) > 1} == {
        *ON_AN_INDEX
    }


@pytest.mark.case
@pytest.mark.parametrize("name", ON_AN_INDEX)
def test_methods(name, small):
    assert escapes(getattr(small, name), *ON_AN_INDEX[name]) == []
    assert small.check() == []


@pytest.mark.case
@pytest.mark.parametrize("name", OF_THE_PACKAGE)
def test_functions(name, small):
    assert escapes(getattr(rbir, name), OF_THE_PACKAGE[name]) == []


def test_values_and_results(small):
    def add(id="a", image=PICTURE, metadata=None):
        small.add(rbir.Item(id, image, metadata), workers=1)

    def teach(**given):
        small.teach(rbir.Example(**given))

    def find_images(path):
        list(rbir.find_images(path))

    def by_id(**options):
        small.search(**{"id": "beach-0"} | options)

    drawn = small.search(id="beach-0", k=1), small.segment(id="beach-0"), rbir.palette(PICTURE)
    example = {"concept": "mine", "image": PICTURE}
    assert escapes(add, {}) + escapes(find_images, {}) + escapes(by_id, {}, REQUEST) == []
    assert escapes(teach, example, inspect.signature(rbir.Example).parameters) == []
    assert escapes(rbir.Palette.parse, {}) == []
    assert [escapes(result.plot, {}) for result in (*drawn, small.clusters(1))] == [[]] * 4
