"""Rules of the design that import-linter cannot see."""

import ast
import re
from pathlib import Path

import rbir_fast as rbir

PACKAGE = Path(rbir.__file__).parent


def nodes_outside(folder, kind):
    """Yield the nodes of a kind, with their files' names. Docstrings are left out."""
    for file in PACKAGE.rglob("*.py"):
        if file.relative_to(PACKAGE).parts[0] != folder:
            nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
            docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
            own = (node for node in nodes if isinstance(node, kind) and id(node) not in docstrings)
            yield from ((file.name, node) for node in own)


def test_only_the_store_holds_sql():
    sql = re.compile(r"\b(SELECT|INSERT INTO|DELETE FROM|PRAGMA|UPDATE \w+ SET)\b")
    constants = nodes_outside("store", ast.Constant)
    assert [name for name, node in constants if sql.search(str(node.value))] == []


def test_only_the_encoders_know_a_descriptors_name():
    constants = nodes_outside("encoders", ast.Constant)
    assert [name for name, node in constants if node.value in rbir.DESCRIPTORS] == []


def test_there_are_no_mixins():
    classes = nodes_outside("", ast.ClassDef)
    assert {name for name, node in classes if len(node.bases) > 1} <= {"errors.py"}
