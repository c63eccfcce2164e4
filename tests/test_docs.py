"""The manual's examples run, and its links lead somewhere. test_guides.py runs the guides."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, *marks):
    found = re.findall(r"^```python ?(\S*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for mark, code in found if mark in marks]


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def with_blocks(mark):
    return named([page for page in PAGES if blocks(page, mark) and page.parent.name != "guides"])


@pytest.fixture
def run(photos, scenes, monkeypatch):
    """Run code in a folder that holds photos/ and query.jpg."""
    (photos.parent / "query.jpg").write_bytes(scenes["beach-12"])
    monkeypatch.chdir(photos.parent)

    def run(codes):
        names = {"__name__": "example"}
        for code in codes:
            exec(code, names)

    return run


@with_blocks("")
def test_the_examples_run(page, run):
    run(blocks(page, ""))


@pytest.mark.model
@with_blocks("model")
def test_the_examples_with_a_model_run(page, run):
    for package in ("onnxruntime", "transformers"):
        pytest.importorskip(package)
    run(blocks(page, "", "model"))


@named(PAGES)
def test_the_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_is_what_the_docstrings_say():
    subprocess.run([sys.executable, ROOT / "scripts" / "reference", "--check"], check=True)
