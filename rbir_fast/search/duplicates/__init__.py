"""Finding groups of copies, from stored sketches and then from pixels."""

from rbir_fast.search.duplicates.evidence import Evidence
from rbir_fast.search.duplicates.finder import DEFAULT_LIKENESS, find_duplicates
from rbir_fast.search.duplicates.values import Encoding, Group, Stored, Verdict

__all__ = [
    "DEFAULT_LIKENESS",
    "Encoding",
    "Evidence",
    "Group",
    "Stored",
    "Verdict",
    "find_duplicates",
]
